service_sources += files(
  'json.cpp',
  'log.cpp',
  'trace.cpp',
  'trace_file.cpp',
  'trace_records.cpp',
  'trace_writer.cpp',
)
