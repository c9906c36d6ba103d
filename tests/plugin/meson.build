# Skipring as a guest in a program that knows nothing of it.

job_tests += {
  'name': 'the library shares no symbol of spdlog or fmt',
  'exe': files('private-spdlog-test')[0],
  'args': [skipring_lib],
}

# clang puts a sanitizer's runtime into the program, and its part for C++ only if that links as C++.
host = {'dependencies': [mpi_dep, dependency('dl')]}
host += get_option('b_sanitize') == 'none' ? {} : {'link_language': 'cpp'}
# Calls are bound at the first use in one host, and at its start, in read-only memory, in the other.
lazy_host = executable('lazy-host', 'host.c', link_args: '-Wl,-z,lazy', kwargs: host)
bound_host = executable('bound-host', 'host.c', link_args: '-Wl,-z,now,-z,relro', kwargs: host)
finalizer = shared_module('finalizer', 'finalizer.c', dependencies: mpi_dep)
plugin = shared_module('plugin', 'plugin.c', dependencies: skipring_dep)
static_plugin = shared_module('static-plugin', 'plugin.c', dependencies: internals_dep)

# A plugin that holds the static library stays loaded with it.
gone = get_option('default_library') == 'static' ? [] : ['expect-gone']
busy = ['start', plugin, 'watch']
foreach name, steps : {
  'a plugin is stopped, unloaded and loaded again': [
    ['start', plugin, 'stop', 'unload', gone],
    ['start', plugin, 'stop', 'unload', 'finalize'],
  ],
  'a plugin with the static library is unloaded': [
    ['start', static_plugin, 'stop', 'unload', 'finalize'],
  ],
  'a busy plugin is unloaded': ['start', plugin, 'unload', 'expect-kept', 'finalize'],
  'an unloaded plugin stops its service at exit': [
    ['finalize-at-exit', 'start', plugin, 'stop-at-exit', 'unload'],
  ],
  'a tool finalizes under a busy plugin': [busy, 'finalize-as-a-tool'],
  'an interpreter finalizes under a busy plugin': [busy, 'finalize-by-name'],
  'a later library finalizes under a busy plugin': [busy, 'finalize-in', finalizer],
}
  job_tests += {'name': name, 'exe': bound_host, 'ranks': [2], 'args': steps}
endforeach
# ThreadSanitizer deadlocks here: to match a suppression it stops all threads and lists the loaded
# objects, while the second copy's constructor holds the loader's lock to list them too.
if get_option('b_sanitize') != 'thread'
  job_tests += {
    'name': 'two copies of the library are busy',
    'exe': bound_host,
    'ranks': [2],
    'args': [busy, 'start', static_plugin, 'watch', 'finalize'],
  }
endif
job_tests += {
  'name': 'a lazily bound host finalizes under a busy plugin',
  'exe': lazy_host,
  'ranks': [2],
  'args': [busy, 'finalize'],
}
