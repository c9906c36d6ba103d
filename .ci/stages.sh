# The stages of .ci/run, which sources this. `stage_NAME` is the stage NAME, and `stage_NAME ARG`
# the stage NAME-ARG. Each runs in a subshell, with its name in `stage`.
# shellcheck shell=bash
# shellcheck disable=SC2154  # .ci/run sets the variables

# The tracked files, and new ones that are not ignored.
files() {
  local file
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ -f $file ]] && echo "$file"
  done
}

one_thread_suites=(--no-suite topology --no-suite protocol --no-suite sim --no-suite serial)

stage_format() {
  files '*.[ch]' '*.[ch]pp' | xargs clang-format-19 --dry-run --Werror && count 1 0
}

stage_shellcheck() {
  files | xargs grep -lIE '^(#!.*\<(ba)?sh|# shellcheck shell=.*)$' -m 1 | grep -v '\.md$' |
    xargs shellcheck --external-sources && count 1 0
}

stage_layers() { .ci/layers && count 1 0; }

# At the lowest priority: it runs beside the other stages, on what they leave of the cores. The stage
# `python` checks lib/python, which needs nanobind.
stage_tidy() {
  local folder=$reports/tidy groups
  configure "$folder" -Dtests=enabled -Db_ndebug=false -Dunity=on -Dunity_size=16
  mapfile -t groups < <(find "$folder" -name '*-unity*.c' -o -name '*-unity*.cpp')
  {
    ls -S "${groups[@]}"
    files '*.c' '*.cpp' ':!lib/python' | grep -vxF -f <(sed -E 's|.*/\.\./(.*)>$|\1|' "${groups[@]}")
  } | nice -n 19 xargs -d '\n' -P "$(nproc)" -n 1 .ci/tidy "$folder" && count 1 0
}

stage_test() {
  # One test starts a job with the launcher of another MPI.
  conda_mpi openmpi >/dev/null && SKIPRING_TEST_UNITY=yes run_tests build-test -Dwerror=true
}

# S1: the tests that have a service, with the waiting threads driving.
stage_driven() {
  SKIPRING_WAITERS_DRIVE=on SKIPRING_TEST_UNITY=yes \
    run_tests build-test -Dwerror=true "${one_thread_suites[@]}" --no-suite slow
}

# each_way SCRIPT WAY...: counts each as a check. With the tested build's flags, ccache serves them.
each_way() {
  local way
  for way in "${@:2}"; do
    if SKIPRING_TEST_UNITY=yes "$1" "$way"; then count 1 0; else count 0 1; fi
  done
}

stage_install() { each_way tests/packaging/run install; }

# shellcheck disable=SC2046  # the lists are meant to be split
stage_packaging() { each_way tests/packaging/run $(tests/packaging/run --list | cut -d ' ' -f 2-); }

# shellcheck disable=SC2046
stage_python() { each_way tests/python/run $(tests/python/run --list); }

# shellcheck disable=SC2046
stage_pip() { each_way tests/python/run $(tests/python/run --list-wide); }

stage_conda() { tools/conda/check && count 1 0; }

# The later builds are made for speed: without optimisation.
run_variant() {
  SKIPRING_TEST_UNITY=yes run_tests "${folder:-build-$stage}" -Doptimization=0 "$@"
}

# clang 19 reports a deprecated call inside libstdc++ 12's own stable_sort.
use_clang() { export UNITY_CXX=clang++-19 CC='ccache clang-19' CXXFLAGS=-Wno-deprecated-declarations; }

# run_sanitized KIND ARGUMENT...: with clang, which instruments in half the time of g++.
run_sanitized() {
  local flags='-gline-tables-only -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS'
  use_clang
  export ASAN_OPTIONS=detect_stack_use_after_return=1 UBSAN_OPTIONS=print_stacktrace=1
  export LSAN_OPTIONS="suppressions=$root/.ci/lsan.supp print_suppressions=0"
  export TSAN_OPTIONS="halt_on_error=1 second_deadlock_stack=1 suppressions=$root/.ci/tsan.supp"
  # This plugin leaks, and is unloaded before the check, so no suppression could name it.
  export HWLOC_PLUGINS_BLACKLIST=hwloc_pci
  # gfortran cannot link with clang's runtimes.
  folder=build-${stage#full} run_variant "-Db_sanitize=$1" -Db_lundef=false -Dfortran=disabled \
    "-Dcpp_args=$flags $CXXFLAGS" "-Dc_args=$flags" "${@:2}"
}

# run_chosen KIND TEST...: Meson would pass over a name that no test has.
run_chosen() {
  run_sanitized "$@" || return
  (($(wc -l <"build-$stage/meson-logs/testlog.json") == $# - 1)) || die "a chosen test is missing"
}

# What the sanitizers run on every change: each part of the library once, and a death.
chosen_tests=('queues, signal, lock and pool' 'guarantees -n 2' 'details -n 3' 'delivery -n 3'
  'objects -n 2' 'pool -n 2' 'calls -n 3' 'saves -n 3' 'the C interface -n 3'
  'a spare replaces rank 0 -n 6' 'concurrent_resizes -n 9')
never_sanitized=(--no-suite slow --no-suite bench --no-suite slurm --no-suite ci)

stage_asan() { run_chosen address,undefined "${chosen_tests[@]}" pack; }

stage_tsan() { run_chosen thread "${chosen_tests[@]}"; }

stage_fullasan() { run_sanitized address,undefined "${never_sanitized[@]}"; }

# Also with the waiting threads driving (S1).
stage_fulltsan() {
  local status=0
  run_sanitized thread "${never_sanitized[@]}" "${one_thread_suites[@]}" || status=1
  SKIPRING_WAITERS_DRIVE=on run_sanitized thread "${chosen_tests[@]}" && return "$status"
}

# solve_from_install: installs this stage's build, and has that demo solve a TSPLIB file.
solve_from_install() {
  local folder=build-$stage into=$reports/$stage.install targets
  # `meson install` by itself would build all tests.
  mapfile -t targets < <(meson introspect --installed --indent "$folder" |
    sed -n "s|^ *\"$root/$folder/\([^\"]*\)\": .*|\1|p" | grep -v '^meson-private/\|\.cmake$')
  ninja -C "$folder" "${targets[@]}" || return
  meson install -C "$folder" --no-rebuild --quiet --destdir "$into" || return
  allow_any_job
  tests/support/expect-job --limit 120 --output '^Optimal tour length: 140$' -- \
    "$(launcher_of "$folder")" -n 4 "$(find "$into" -name skipring-demo)" \
    tests/demo/data/rectangle.tsp && count 1 0
}

# Compiles the libraries against one MPI, and calls each.
stage_smoke() {
  local build=(--mpi "$1" -Dwerror=true) suites=(--suite c --suite rlo) status=0
  # Debian's MPICH cannot spawn.
  [[ $1 != mpich5 ]] || suites+=(--suite spawn)
  run_variant "${build[@]}" "${suites[@]}" --no-suite slow || status=1
  run_variant "${build[@]}" 'the halo exchange restarts bit for bit' \
    'a Fortran program loads one MPI' && return "$status"
}

# The newest g++, which compiles against glibc 2.28 and sees none of this system's libraries.
use_newest_gcc() {
  local prefix
  prefix=$(conda_install gcc gxx_linux-64 sysroot_linux-64=2.28 spdlog cli11 nlohmann_json \
    xxhash doctest cereal) || return
  export UNITY_CXX=$prefix/bin/x86_64-conda-linux-gnu-c++
  export CXX="ccache $UNITY_CXX" CC="ccache $prefix/bin/x86_64-conda-linux-gnu-cc"
  export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig CMAKE_PREFIX_PATH=$prefix
  "$UNITY_CXX" --version | head -n 1
}

# Prints the folder of Debian 13's ConcurrentQueue, which is unpacked in the cache and not installed.
debian_13_queue() {
  local folder=$cache/concurrentqueue-1.0.4 apt
  if [[ ! -d $folder/usr ]]; then
    mkdir -p "$folder/lists/partial"
    # shellcheck disable=SC2016  # apt's own variable
    apt-get indextargets --format 'deb $(REPO_URI) trixie main' 'Label: Debian' | head -n 1 \
      >"$folder/sources.list"
    apt=(apt-get -qq -o "Dir::Etc::sourcelist=$folder/sources.list" -o Dir::Etc::sourceparts=-
      -o "Dir::State::lists=$folder/lists" -o "Dir::Cache=$folder" -o APT::Sandbox::User=root)
    (cd "$folder" && "${apt[@]}" update && "${apt[@]}" download libconcurrentqueue-dev &&
      dpkg-deb --extract libconcurrentqueue-dev_1.0.4*.deb .) >&2 || return
  fi
  dirname "$(find "$folder/usr/include" -name concurrentqueue.h)"
}

memory_tests=(queue '10000 threads -n 2' 'bounded memory -n 2')

# The test suite on one MPI. Three of them also vary something else, which saves three builds.
stage_suite() {
  local build=(--mpi "$1" -Dwerror=true) queue status=0
  local left_out=(--no-suite slow --no-suite serial --no-suite topology)
  case $1 in
    mpich4.2) queue=$(debian_13_queue) && build+=("-Dcpp_args=-isystem$queue") ;;
    mpich4.3) use_clang && left_out=(--no-suite slow) ;;
    mpich5) use_newest_gcc && left_out=(--no-suite slow) ;;
  esac || return
  run_variant "${build[@]}" "${left_out[@]}" || status=1
  run_variant "${build[@]}" --suite slurm || status=1
  [[ ! ${queue-} ]] || run_variant "${build[@]}" "${memory_tests[@]}" || status=1
  solve_from_install && return "$status"
}

# File by file, with the newest standard library, so that a missing #include shows.
stage_includes() {
  local mpi
  use_newest_gcc && mpi=$(conda_mpi mpich5) || return
  configure "build-$stage" "-Dmpi=$mpi" -Dwerror=true -Doptimization=0
  solve_from_install
}

# Clones every wrap, into a copy of the checkout.
stage_wraps() {
  local copy=$cache/wraps
  rm -rf "$copy" && mkdir -p "$copy" && files | xargs -d '\n' cp --parents -t "$copy" || return
  cd "$copy" && root=$copy || return
  run_variant -Dwrap_mode=forcefallback -Dwerror=true "${memory_tests[@]}" && solve_from_install
}
