# For ThreadSanitizer above all.
unit_tests += {
  'name': 'queues, signal, lock and pool',
  'exe': executable(
    'threads-test',
    'callback_pool_test.cpp',
    'outbox_test.cpp',
    'queue_test.cpp',
    'signal_test.cpp',
    'spin_lock_test.cpp',
    dependencies: [unit_test_dep, internals_dep],
  ),
  'timeout': 60,
}

if get_option('b_sanitize') == 'none'
  # It measures the C library's heap, which a sanitizer replaces.
  unit_tests += {
    'name': 'queue',
    'exe': executable(
      'queue-memory-test',
      'queue_memory_test.cpp',
      dependencies: [unit_test_dep, logic_dep, concurrentqueue_dep],
    ),
  }
endif
mpi_tests += {
  'name': 'cores',
  'exe': executable('cores-test', 'cores_test.cpp', dependencies: [mpi_test_dep, internals_dep]),
  'ranks': [2],
}
