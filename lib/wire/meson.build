logic_sources += files('buffer.cpp', 'codec.cpp', 'frame.cpp')
