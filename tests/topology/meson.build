unit_tests += {
  'name': 'topology',
  'exe': executable(
    'topology-test',
    'placement_test.cpp',
    'spawn_plan_test.cpp',
    'topology_test.cpp',
    dependencies: [unit_test_dep, logic_dep],
  ),
}
