# Used through its headers alone.
project('doctest', 'cpp', version: '2.4.9')

meson.override_dependency(
  'doctest',
  declare_dependency(include_directories: include_directories('.', is_system: true)),
)
