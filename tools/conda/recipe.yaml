# The libraries, the tools, and the modules for Fortran and Python. See docs/packages.md.

context:
  version: 0.2.0  # a test below compares it with meson.build's

package:
  name: skipring
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  string: mpi_${{ mpi }}_py${{ python | version_to_buildstring }}h${{ hash }}_0
  skip: not linux

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ compiler('fortran') }}
    - ${{ stdlib('c') }}
    - meson
    - ninja
    - pkg-config
    - jq
  host:
    - ${{ mpi }}
    - python
    - nanobind >=2.4
    - cadical
    - libarchive
    - libiconv
    - cereal
    - cli11
    - nlohmann_json
    - spdlog
    - xxhash
  run:
    - python
    - mpi4py >=4
    - numpy
    - cereal  # for programs that include toolkit.hpp
  run_constraints:
    # An older one cannot read the module.
    - gfortran_impl_${{ target_platform }} >=${{ fortran_compiler_version }}
  run_exports:
    - ${{ pin_subpackage('skipring', upper_bound='x.x') }}
  ignore_run_exports:
    from_package:  # only their headers are used
      - spdlog
      - xxhash

tests:
  - package_contents:
      bin: [skipring-launch, skipring-demo, skipring-sat, skipring-bench, skipring-sim]
      lib: [skipring, skipring-fortran, skipring-rlo, skipring-bookmark]
      include: [skipring/skipring.hpp]
      files: [lib/skipring/fortran/skipring.mod, lib/cmake/skipring/skipringConfig.cmake]
  - script:
      - test "$(skipring-launch --version)" = "skipring-launch ${{ version }}"
      - python -c "import skipring"

about:
  summary: Rootless broadcast and agreement for MPI programs
