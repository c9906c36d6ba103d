unit_tests += {
  'name': 'solver and reader',
  'exe': executable('tsp-test', 'solver_test.cpp', dependencies: [unit_test_dep, tsp_logic_dep]),
}
