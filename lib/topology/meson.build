logic_sources += files('spawn_plan.cpp', 'topology.cpp')
