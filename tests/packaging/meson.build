# The programs in this folder are built against an installed Skipring, by the script `run`.

if get_option('default_library') == 'shared'
  job_tests += {
    'name': 'the shared library exports only the public interface',
    'exe': files('exports-test'),
    'args': [skipring_lib, 'skipring::Service::broadcast', meson.project_source_root() / 'include'],
  }
endif
