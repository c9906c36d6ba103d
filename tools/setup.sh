# Installs what is missing and configures build folders. Sourced by tools/run, .ci/run and
# tests/packaging/run.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/skipring

# Builds that are only tested: quick to compile, and alike, so that ccache serves one from another.
# shellcheck disable=SC2034  # used by the scripts that source this one
test_build_options=(-Doptimization=1 -Db_ndebug=false)
if [[ ${SKIPRING_TEST_UNITY-} ]]; then
  # CI's way to halve the time of a cold build.
  test_build_options+=(-Dunity=on -Dunity_size=1000)
  export CXX=$root/.ci/unity-cxx
fi

say() { echo "skipring: $*" >&2; }
die() { say "$@"; exit 1; }
has() { command -v "$1" >/dev/null; }
has_header() { "${2:-${CXX:-c++}}" -E -x c++ - <<<"#if !__has_include(<$1>)
#error
#endif" &>/dev/null; }

# Looks for the thing itself, not for the Debian package, so that one from elsewhere counts too.
is_installed() {
  case $1 in
    g++) has "${CXX:-c++}" ;;
    ninja-build) has ninja ;;
    binutils) has nm ;;
    xz-utils) has xz ;;
    mpich) has mpiexec || has srun ;;
    libmpich-dev) has_header mpi.h mpicxx || has_header mpi.h ;;
    libspdlog-dev) pkg-config --exists spdlog ;;
    libxxhash-dev) pkg-config --exists libxxhash ;;
    libcli11-dev) pkg-config --exists CLI11 ;;
    nlohmann-json3-dev) pkg-config --exists nlohmann_json ;;
    libhdf5-mpich-dev) pkg-config --exists hdf5-mpich ;;
    slurm-client) has sbatch ;;
    munge | slurmctld | slurmd) PATH=$PATH:/usr/sbin has "$1" ;;
    libpmix-dev) pkg-config --exists pmix ;;
    iproute2) PATH=$PATH:/usr/sbin has ip ;;
    libclang-rt-19-dev) [[ -d $(clang-19 --print-resource-dir)/include/sanitizer ]] ;;
    llvm-19) has llvm-symbolizer-19 ;;
    procps) has pgrep ;;
    libcereal-dev) has_header cereal/cereal.hpp ;;
    libarchive-dev) pkg-config --exists libarchive ;;
    libcadical-dev) has_header cadical.hpp ;;
    nettle-dev) pkg-config --exists nettle ;;
    libcsv-dev) has_header csv.h ;;
    doctest-dev) has_header doctest/doctest.h ;;
    libconcurrentqueue-dev)
      has_header concurrentqueue/concurrentqueue.h || has_header moodycamel/concurrentqueue.h ||
        has_header concurrentqueue/moodycamel/concurrentqueue.h
      ;;
    *) has "$1" ;;
  esac 2>/dev/null
}

# need PACKAGE...: installs those of these Debian packages that are missing, or lists them.
need() {
  local package missing=() as_root=()
  [[ ${SKIPRING_INSTALL_PACKAGES-} != no ]] || return 0
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0

  if ! has apt-get; then
    say "these are missing (by their names on Debian): ${missing[*]}"
    for package in "${missing[@]}"; do
      [[ $package == *-dev && $package != libmpich-dev ]] ||
        die "install them with this system's package manager, and run this again"
    done
    say "Meson will try to download them"
    return 0
  fi
  if ((EUID != 0)); then
    has sudo || die "packages are missing. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing missing packages with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  # One unreachable source fails the update, and the packages may still be had from the others.
  "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying the lists at hand"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
    -o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}" >&2 ||
    die "could not install: ${missing[*]}"
}

# need_to_build [PACKAGE...]: what every build needs, and these.
need_to_build() {
  need g++ meson ninja-build pkg-config libspdlog-dev libconcurrentqueue-dev libxxhash-dev \
    libcli11-dev nlohmann-json3-dev libcereal-dev "$@"
}

# conda_install NAME PACKAGE...: installs them in the user's cache folder, and prints the prefix.
conda_install() {
  local prefix=$cache/$1 client
  shift
  mkdir -p "$cache"
  (
    flock 9
    [[ ! -e $prefix/.complete ]] || exit 0
    client=$(type -P micromamba mamba conda | head -n 1) || true
    [[ $client ]] || die "$* comes from conda-forge: install micromamba, and run this again"
    say "installing $* from conda-forge in $prefix"
    rm -rf "$prefix"
    "$client" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
      "$@" >&2 || die "could not install $*"
    touch "$prefix/.complete"
  ) 9>"$prefix.lock" && echo "$prefix"
}

conda_mpis=(mpich4.2 mpich4.3 mpich5 mvapich openmpi)

# conda_mpi NAME: installs that one of `conda_mpis`, and prints its prefix.
conda_mpi() {
  # The builds whose names do not start with h are empty: they stand for the system's own MPI.
  case $1 in
    mpich*) conda_install "$1" "mpich=${1#mpich}.*=h*" ;;
    mvapich) conda_install "$1" 'mvapich=4.*=h*' ;;
    openmpi) conda_install "$1" 'openmpi=5.*=h*' ;;
    *) die "there is no MPI '$1'; there are: ${conda_mpis[*]}" ;;
  esac
}

# configure FOLDER [OPTION...]: runs `meson setup`, unless the folder has these options already.
configure() {
  local folder=$1 stamp=$1/.options output
  shift
  [[ -e $folder/build.ninja && -e $stamp && $(<"$stamp") == "$root $*" ]] && return 0
  say "configuring ${folder#"$root"/}"
  # Meson would keep the options that are no longer given.
  rm -rf "$stamp" "$folder/meson-private"
  output=$(meson setup "$folder" "$root" "$@" 2>&1) || die "meson setup failed:"$'\n'"$output"
  echo "$root $*" >"$stamp"
}

# launcher_of FOLDER: the mpiexec of the MPI that the folder was configured with.
launcher_of() { sed -n 's/^mpiexec=//p' "$1/meson-private/skipring.pc"; }

# Open MPI refuses more ranks than cores, and a container's root user, unless it is told.
allow_any_job() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}
