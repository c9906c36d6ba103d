# Quick runs: they show that each case works and checks its results, and say nothing of speed.
job_tests += [
  {
    'name': 'the cases of two ranks run in one job',
    'exe': skipring_bench,
    'ranks': [2],
    'args': ['--quick', '--json', 'flood-small', 'flood-large', 'proposal', 'idle', 'latency-one'],
    'alone': true,
    'output': [
      '"case": "flood-large"',
      '"case": "proposal-latency"',
      '"case": "idle-cpu"',
      '"baseline_value": [0-9]',
    ],
  },
  {
    'name': 'it starts jobs of its own',
    'exe': skipring_bench,
    'args': ['--quick', 'scale'],
    'output': ['^100,000 open proposals, time +2 +[0-9.]+ ms', '^memory after 10,000'],
    'suites': ['slow'],
  },
  {
    'name': 'it measures offers to a Best',
    'exe': skipring_bench,
    'ranks': [2],
    'args': ['--quick', 'best'],
    'output': ['^the last of 2,000 offers', '^Best::offer'],
    'suites': ['slow'],
  },
  {
    'name': 'it measures the heap',
    'exe': skipring_bench,
    'args': ['--quick', 'memory'],
    'output': ['^heap of an inbox', '^heap after keeping', '^heap beyond the payload'],
    'suites': ['slow'],
  },
  {
    'name': 'targets are judged from the samples',
    'exe': skipring_bench,
    'args': ['--strict', '--from', files('results.json')],
    'status': 3,
    'output': [
      '^fast +2 +8.00 M/s .* 4.00x +>= 3x, met$',
      '^early +2 +100 us .* 20.0x sooner +>= 50x, MISSED$',
      '^dear +8 +3.00 ms .* 3.00x +<= 1.5x, MISSED$',
    ],
  },
  {
    'name': 'an unknown case is an error',
    'exe': skipring_bench,
    'args': ['flod'],
    'status': 1,
    'output': ['no case "flod"'],
  },
]
