text_dep = declare_dependency(
  link_with: static_library('text', 'text.cpp', dependencies: dependency('iconv')),
  include_directories: '..',
)
