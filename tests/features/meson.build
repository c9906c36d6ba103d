subdir('steps')
