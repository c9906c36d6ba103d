logic_sources += files(
  'attempt.cpp',
  'clerk.cpp',
  'letters.cpp',
  'record.cpp',
  'recovery.cpp',
  'reductions.cpp',
)
