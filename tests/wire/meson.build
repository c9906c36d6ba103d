unit_tests += {
  'name': 'wire',
  'exe': executable('wire-test', 'wire_test.cpp', dependencies: [unit_test_dep, logic_dep]),
  'suites': ['serial'],
}

# Built only on request, and only by a compiler that has libFuzzer.
if cxx.get_id() == 'clang'
  executable(
    'wire-fuzz',
    'fuzz.cpp',
    dependencies: logic_dep,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endif
