rlo_test = {'exe': executable('rlo-test', 'rlo_test.c', dependencies: rlo_dep)}
job_tests += [
  rlo_test + {
    'name': 'an RLO program',
    'ranks': [1, 4],
    # The library sets this only if it is unset, so its MPI_Init must do the work here.
    'env': {'MPIR_CVAR_DEFAULT_THREAD_LEVEL': 'MPI_THREAD_SINGLE'},
    'output': ['^all passed', 'RLO_msg_new_bc: 32769 bytes are more than .* 32768'],
  },
  rlo_test + {
    'name': 'an RLO program whose MPI_Init is MPI\'s own',
    'args': ['bypass'],
    'ranks': [2],
    'output': ['^all passed'],
  },
  {
    'name': 'an RLO program that needs frames',
    'exe': executable('rlo-modes-test', 'modes_test.c', dependencies: rlo_dep),
    'ranks': [3],
    'output': ['^all passed', 'matches PBuf 7', 'pbuf_deserialize: the buffer is no serialized PBuf'],
  },
]
