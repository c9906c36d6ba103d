logic_sources += files('topology.cpp')
