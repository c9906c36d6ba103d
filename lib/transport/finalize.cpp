// The standard's way into MPI_Finalize is an attribute of MPI_COMM_SELF. But MPICH (4.0 to 5.0)
// turns its locks off before it deletes those attributes, and calls no code of the application
// before that. A thread that is inside MPI just then never releases its lock, and MPI_Finalize
// aborts. So there the hook must run before the function is entered. A wrapper of that name would
// be passed by whenever MPI is loaded first, as in a plugin's host, so the name is redirected
// instead.
#include "transport/finalize.hpp"

#include "loader/objects.hpp"
#include "transport/mpi.hpp"

#include <dlfcn.h>

#include <atomic>

namespace skipring::transport {
namespace {

std::atomic<bool (*)()> finalize_hook = nullptr;

bool run_hook() {
  const auto hook = finalize_hook.load();
  return hook == nullptr || hook();
}

enum class Entry { mpi, pmpi };

/// What the name led to before: MPI, a profiling tool, or another plugin's copy of this library.
template <Entry>
std::atomic<int (*)()> next_finalize = nullptr;

template <Entry Which>
void run_hook_before(const char* name) {
  void* const next = dlsym(RTLD_DEFAULT, name);
  if (next == nullptr) return;  // MPI is linked statically
  next_finalize<Which> = reinterpret_cast<int (*)()>(next);
  int (*const finalize)() = [] { return run_hook() ? next_finalize<Which>.load()() : MPI_SUCCESS; };
  loader::redirect(name, next, reinterpret_cast<void*>(finalize));
}

}  // namespace

void call_at_finalize(bool (*hook)(), [[maybe_unused]] bool may_refuse) {
  loader::stay_loaded();
  finalize_hook = hook;
  const auto on_delete = [](MPI_Comm, int, void*, void*) {
    run_hook();
    return int{MPI_SUCCESS};
  };
  int keyval = MPI_KEYVAL_INVALID;
  check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &keyval, nullptr),
        "MPI_Comm_create_keyval");
  check(MPI_Comm_set_attr(MPI_COMM_SELF, keyval, nullptr), "MPI_Comm_set_attr");
  MPI_Comm_free_keyval(&keyval);
#ifndef MPICH_VERSION
  if (!may_refuse) return;
#endif
  run_hook_before<Entry::mpi>("MPI_Finalize");
  run_hook_before<Entry::pmpi>("PMPI_Finalize");  // which Fortran and profiling tools call
}

}  // namespace skipring::transport

#if defined(MPICH_VERSION) && defined(SKIPRING_STATIC_LIBRARY)
// In a program that links MPI statically too, there is nothing to redirect. Weak, so that a program
// may define its own.
extern "C" __attribute__((weak, visibility("default"))) int MPI_Finalize() {
  if (!skipring::transport::run_hook()) return MPI_SUCCESS;
  // The next definition may be a profiling tool's.
  const auto next = reinterpret_cast<int (*)()>(dlsym(RTLD_NEXT, "MPI_Finalize"));
  return next != nullptr ? next() : PMPI_Finalize();
}
#endif
