logic_sources += files('buffer.cpp', 'checksum.cpp', 'codec.cpp', 'frame.cpp')

avx2_lib = static_library(
  'skipring-avx2',
  'checksum_avx2.cpp',
  cpp_args: host_machine.cpu_family() == 'x86_64' ? ['-mavx2'] : [],
  include_directories: private_include,
  dependencies: xxhash_dep,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
