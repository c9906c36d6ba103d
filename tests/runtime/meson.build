unit_tests += {
  'name': 'settings and log',
  'exe': executable(
    'settings-log-test',
    'log_test.cpp',
    'settings_test.cpp',
    cpp_args: '-DTUNING_MANUAL="@0@"'.format(meson.project_source_root() / 'docs/tuning.md'),
    dependencies: [unit_test_dep, internals_dep],
  ),
}
