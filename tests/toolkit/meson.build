if not toolkit_dep.found()
  error('The tests need cereal: install libcereal-dev.')
endif

unit_tests += {
  'name': 'pack',
  'exe': executable('pack-test', 'pack_test.cpp', dependencies: [unit_test_dep, toolkit_dep]),
}
