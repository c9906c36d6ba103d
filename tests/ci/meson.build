job_tests += {
  'name': 'the check of layers can fail',
  'exe': files('layers-test'),
  'args': [meson.project_source_root() / '.ci/layers'],
  'output': ['^all faults were found'],
  'suites': ['serial'],
}
