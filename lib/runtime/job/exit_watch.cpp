// Only a handler of on_exit() is told the status. Handlers and static destructors run last in,
// first out, and a function's static service registers its destructor after its constructor has
// returned. But exit() first destroys its thread's thread-locals, and a handler that one of those
// registers comes before all others.
#include "runtime/job/exit_watch.hpp"

#include "loader/objects.hpp"
#include "loader/plugins.hpp"
#include "runtime/inside.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

namespace skipring::runtime {
namespace {

constinit std::atomic<bool> watching = false;
constinit thread_local int failing_status = 0;
constinit thread_local bool from_mpi = false;

const void* library_of(const void* code) {
  Dl_info info{};
  return dladdr(code, &info) != 0 ? info.dli_fbase : nullptr;
}

bool is_inside_mpi() {
  std::array<void*, 64> callers{};
  const int count = backtrace(callers.data(), callers.size());
  const void* mpi = library_of(reinterpret_cast<const void*>(PMPI_Abort));
  return std::any_of(callers.begin(), callers.begin() + count,
                     [&](const void* caller) { return library_of(caller) == mpi; });
}

void note_exit(int status, void*) {
  loader::Plugins::keep_for_good();
  if (failing_status != 0) return;
  failing_status = status & 0xff;
  if (failing_status == 0 && Inside::any_running_service()) failing_status = EXIT_FAILURE;
  from_mpi = failing_status != 0 && is_inside_mpi();
}

struct Lookout {
  ~Lookout() {
    if (watching) on_exit(note_exit, nullptr);
  }
};

// For the main thread, which need not be the one that constructs a service.
[[gnu::constructor]] void watch_from_the_start() {
  loader::stay_loaded();  // dlclose does not withdraw a handler of on_exit()
  watch_exit_of_this_thread();
}

}  // namespace

int failing_exit_status() { return failing_status; }

bool mpi_called_exit() { return from_mpi; }

void watch_exit() {
  // Unlike a handler of atexit(), this one would outlive a dlclose.
  if (!watching.exchange(true)) loader::stay_loaded();
  on_exit(note_exit, nullptr);
}

void watch_exit_of_this_thread() { thread_local const Lookout lookout; }

}  // namespace skipring::runtime
