# The bookmark layer is a library of its own, and compiles these again.
loader_sources = files('image.cpp', 'objects.cpp')
service_sources += [loader_sources, files('plugins.cpp')]
