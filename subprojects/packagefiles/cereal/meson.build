# Used through its headers alone.
project('cereal', 'cpp', version: '1.3.2')

meson.override_dependency(
  'cereal',
  declare_dependency(include_directories: include_directories('include', is_system: true)),
)
