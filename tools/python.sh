# The Python environment that tools/run, the tests and the benchmark use. Sourced after setup.sh.
# shellcheck shell=bash
# shellcheck disable=SC2154  # setup.sh sets the variables

python_packages=(python=3.12 mpi4py numpy 'libblas=*=*netlib' nanobind meson-python pip setuptools
  python-build pytest 'mypy=1.20' 'ruff=0.16')

# conda-forge's mpi4py runs on any MPI with MPICH's binary interface, if it finds that under this name.
use_system_mpich() {
  local link=$1/lib/libmpi.so.12 name library
  [[ ! -e $1/.system-mpi ]] || return 0
  for name in libmpich.so.12 libmpi.so.12; do
    library=$(mpicxx -print-file-name="$name")
    [[ $library != /* ]] || break
  done
  [[ $library == /* ]] || die "the system's MPI is no MPICH: choose one from conda-forge with --mpi"
  ln -sf "$library" "$link" && touch "$1/.system-mpi"
}

# python_environment MPI: installs one for that MPI, `system` or of `conda_mpis`; prints its prefix.
python_environment() {
  local mpi prefix
  case $1 in
    system) mpi='mpich=4.0.*=h*' ;;
    mpich*) mpi="mpich=${1#mpich}.*=h*" ;;
    openmpi) mpi='openmpi=5.*=h*' ;;
    *) die "conda-forge has no mpi4py for $1" ;;
  esac
  prefix=$(conda_install "python-$1" "${python_packages[@]}" "$mpi") || return
  [[ $1 != system ]] || use_system_mpich "$prefix" || return
  printf "[binaries]\npython = '%s'\n" "$prefix/bin/python" >"$prefix/meson.ini"
  echo "$prefix"
}

# build_python MPI FOLDER [OPTION...]: builds the package there, and sets `python` to an interpreter
# that imports it.
build_python() {
  local mpi=$1 folder=$2 prefix
  shift 2
  if [[ $mpi == system ]]; then
    need_to_build mpich libmpich-dev
  else
    need_to_build
    prefix=$(conda_mpi "$mpi") || return
    set -- "$@" "-Dmpi=$prefix"
  fi
  prefix=$(python_environment "$mpi") || return
  configure "$folder" -Dpython=enabled -Dtests=disabled --native-file "$prefix/meson.ini" "$@"
  ninja -C "$folder" python >&2 || return
  # shellcheck disable=SC2034  # for the caller
  python=$prefix/bin/python
  PYTHONPATH=$(realpath "$folder")/lib/python${PYTHONPATH:+:$PYTHONPATH}
  export PYTHONPATH
  allow_any_job
}
