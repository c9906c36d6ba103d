# Defines concurrentqueue_dep. The library installs no pkg-config file, and packagers put it in
# various folders.

concurrentqueue_dirs = []
foreach root : [get_option('prefix'), '/usr/local', '/usr']
  foreach folder : ['concurrentqueue', 'concurrentqueue/moodycamel', 'moodycamel']
    if fs.is_file(root / 'include' / folder / 'concurrentqueue.h')
      concurrentqueue_dirs += root / 'include' / folder
    endif
  endforeach
endforeach

concurrentqueue_is_forced = (
  get_option('wrap_mode') == 'forcefallback' or 'concurrentqueue' in get_option('force_fallback_for')
)
if concurrentqueue_dirs.length() == 0 or concurrentqueue_is_forced
  concurrentqueue_dep = dependency('concurrentqueue', include_type: 'system')
  subdir_done()
endif
concurrentqueue_dep = declare_dependency(compile_args: '-isystem' + concurrentqueue_dirs[0])

# The header has no version number.
if host_machine.cpu_family() not in ['x86', 'x86_64'] and not fs.read(
  concurrentqueue_dirs[0] / 'concurrentqueue.h',
).contains('elementsCompletelyDequeued.fetch_add(1, std::memory_order_acq_rel)')
  warning(
    'The ConcurrentQueue in', concurrentqueue_dirs[0], 'is older than 1.0.5. On this processor it',
    'may reuse a block that is still being read: add --force-fallback-for=concurrentqueue.',
  )
endif
