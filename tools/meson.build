subdir('text')
if toolkit_dep.found()
  subdir('demo')
endif
subdir('sat')
subdir('bench')
subdir('sim')
subdir('launch')
subdir('examples')
