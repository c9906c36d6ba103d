service_sources += files('content.cpp', 'environment.cpp', 'future.cpp', 'inbox.cpp', 'service.cpp')
