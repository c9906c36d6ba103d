logic_sources += files(
  'docket.cpp',
  'endings.cpp',
  'links.cpp',
  'node.cpp',
  'receiver.cpp',
  'roster.cpp',
  'sender.cpp',
  'voting.cpp',
  'watchdog.cpp',
  'wave.cpp',
)
