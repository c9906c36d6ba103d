logic_sources += files('placement.cpp', 'spawn_plan.cpp', 'topology.cpp')
