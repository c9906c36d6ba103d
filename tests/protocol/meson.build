unit_tests += {
  'name': 'protocol',
  'exe': executable(
    'protocol-test',
    'entries_test.cpp',
    'stories_test.cpp',
    dependencies: [unit_test_dep, logic_dep],
  ),
  'suites': ['serial'],
}
