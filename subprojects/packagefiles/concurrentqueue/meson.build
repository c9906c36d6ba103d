# Used through its headers alone.
project('concurrentqueue', 'cpp', version: '1.0.5')

meson.override_dependency(
  'concurrentqueue',
  declare_dependency(include_directories: include_directories('.', is_system: true)),
)
