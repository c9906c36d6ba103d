unit_tests += {
  'name': 'wire',
  'exe': executable('wire-test', 'wire_test.cpp', dependencies: [unit_test_dep, logic_dep]),
  'suites': ['serial'],
}
