# Used through its headers alone.
project('spdlog', 'cpp', version: '1.10.0')

meson.override_dependency(
  'spdlog',
  declare_dependency(include_directories: include_directories('include', is_system: true)),
)
