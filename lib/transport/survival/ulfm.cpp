#include "transport/survival/ulfm.hpp"

#include "loader/objects.hpp"
#include "transport/mpi.hpp"
#include "transport/survival/launcher.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <numeric>
#include <string>

namespace skipring::transport::ulfm {
namespace {

std::recursive_mutex progress_mutex;

}  // namespace

std::unique_lock<std::recursive_mutex> lock_progress() {
  return is_on() ? std::unique_lock(progress_mutex) : std::unique_lock<std::recursive_mutex>();
}

bool is_on() {
  static const bool on =
      is_built_in() && launched_to_survive() && std::getenv("OMPI_MCA_mpi_ft_enable") != nullptr;
  return on;
}

void sign_off() {
  if (!is_on()) return;
  // Open MPI brings the library with it, but not always its header.
  const auto finalize =
      reinterpret_cast<int (*)(const void*, std::size_t)>(dlsym(RTLD_DEFAULT, "PMIx_Finalize"));
  if (finalize != nullptr) finalize(nullptr, 0);
}

#ifdef OMPI_HAVE_MPI_EXT_FTMPI

namespace {

/// Of this thread's MPI_Comm_create_from_group, if it is in one.
constinit thread_local std::unique_lock<std::recursive_mutex>* creation_lock = nullptr;

// That call has two halves. In the first the ranks meet in PMIx and move no messages, so the
// progress thread must go on. In the second, the new communicator's first messages may come before
// it exists, and wait in a list that Open MPI does not lock (non_existing_communicator_pending).
// One that another thread puts there at the wrong moment is lost, and all ranks hang.
void lock_progress_after_meeting() {
  using Meet =
      int (*)(const char*, const void*, std::size_t, const void*, std::size_t, void*, void*);
  static std::atomic<Meet> real_meet = nullptr;
  constexpr const char* name = "PMIx_Group_construct";
  void* const real = dlsym(RTLD_DEFAULT, name);
  if (real == nullptr) return;
  real_meet = reinterpret_cast<Meet>(real);
  const Meet meet = [](auto... arguments) {
    const int status = real_meet.load()(arguments...);
    if (creation_lock != nullptr) *creation_lock = lock_progress();
    return status;
  };
  loader::redirect(name, real, reinterpret_cast<void*>(meet));
}

}  // namespace

bool is_built_in() { return true; }

bool is_death(int code) {
  int kind = MPI_SUCCESS;
  MPI_Error_class(code, &kind);
  return kind == MPIX_ERR_PROC_FAILED || kind == MPIX_ERR_PROC_FAILED_PENDING;
}

std::vector<int> acknowledge_deaths(MPI_Comm comm) {
  MPI_Group dead = MPI_GROUP_NULL;
  check(MPIX_Comm_get_failed(comm, &dead), "MPIX_Comm_get_failed");
  int count = 0;
  MPI_Group_size(dead, &count);
  std::vector<int> ranks(count);
  if (count > 0) {
    std::vector<int> places(count);
    std::iota(places.begin(), places.end(), 0);
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Comm_group(comm, &all);
    MPI_Group_translate_ranks(dead, count, places.data(), all, ranks.data());
    MPI_Group_free(&all);
    int acknowledged = 0;
    MPIX_Comm_ack_failed(comm, count, &acknowledged);
  }
  MPI_Group_free(&dead);
  return ranks;
}

int create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* made) {
  if (!is_on()) return MPI_Comm_create_group(comm, group, tag, made);
  const std::string name = "skipring-" + std::to_string(tag);
  static std::once_flag redirected;
  std::call_once(redirected, lock_progress_after_meeting);
  std::unique_lock<std::recursive_mutex> lock;
  creation_lock = &lock;
  const int code =
      MPI_Comm_create_from_group(group, name.c_str(), MPI_INFO_NULL, MPI_ERRORS_RETURN, made);
  creation_lock = nullptr;
  return code;
}

#else

bool is_built_in() { return false; }
bool is_death(int) { return false; }
std::vector<int> acknowledge_deaths(MPI_Comm) { return {}; }

int create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* made) {
  return MPI_Comm_create_group(comm, group, tag, made);
}

#endif

}  // namespace skipring::transport::ulfm
