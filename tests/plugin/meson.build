# Skipring as a guest in a program that knows nothing of it.

job_tests += {
  'name': 'the library shares no symbol of spdlog or fmt',
  'exe': files('private-spdlog-test')[0],
  'args': [skipring_lib],
}
