c_test = {
  'exe': executable(
    'c-test',
    'main.c',
    'bad_use_test.c',
    'collectives_test.c',
    'delivery_test.c',
    'objects_test.c',
    'pool_test.c',
    'resize_test.c',
    'service_test.c',
    c_args: ['-pedantic-errors', '-D_XOPEN_SOURCE=700'],  # for mkdtemp and nftw
    dependencies: skipring_dep,
  ),
  'output': ['^all passed'],
}
job_tests += [
  c_test + {'name': 'the C interface', 'ranks': [1, 3]},
  c_test + {'name': 'resizing from C', 'args': ['resize'], 'ranks': [3]},
]
