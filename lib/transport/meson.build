service_sources += files('launcher.cpp')
