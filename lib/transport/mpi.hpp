// MPI's handles and calls, in the form that the library needs them.
#pragma once

#include "transport/mpi_library.hpp"

#include <mpi.h>

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace skipring::transport {

std::string error_text(int code);
/// Throws `mpi_failure`, naming `what`, unless `code` is MPI_SUCCESS.
void check(int code, const char* what);
/// Waits for a request without spinning, which would starve the other ranks of a shared core.
/// `before_sleep`, if any, must not throw.
void wait_asleep(MPI_Request& request, const char* what,
                 const std::function<void()>& before_sleep = {});
/// The size of the next message from `source`, or nothing if `gives_up()` first. It sleeps too.
std::optional<int> await_message(MPI_Comm comm, int source, int tag,
                                 const std::function<bool()>& gives_up);

/// The MPI that is loaded, which need not be the one compiled against. It need not be running.
MpiLibrary mpi_library();
/// Whether MPI is initialised and not yet finalized.
bool mpi_is_running();
/// Throws unless MPI is running with MPI_THREAD_MULTIPLE.
void require_threaded_mpi();
/// Returns false if MPI was running already.
bool start_mpi(int* argc, char*** argv);
int world_rank();
/// What this process has printed reaches the user first.
[[noreturn]] void abort_job(int status);

/// Makes the application's communicator return its errors, for a while.
class ErrorsReturned {
 public:
  explicit ErrorsReturned(MPI_Comm comm) : comm_(comm) {
    MPI_Comm_get_errhandler(comm_, &before_);
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  }
  ErrorsReturned(const ErrorsReturned&) = delete;
  ErrorsReturned& operator=(const ErrorsReturned&) = delete;
  ~ErrorsReturned() {
    MPI_Comm_set_errhandler(comm_, before_);
    MPI_Errhandler_free(&before_);
  }

 private:
  MPI_Comm comm_;
  MPI_Errhandler before_ = MPI_ERRHANDLER_NULL;
};

/// Owns one of the library's communicators. Its calls return their errors.
class Communicator {
 public:
  Communicator() = default;
  /// Takes `comm` over.
  explicit Communicator(MPI_Comm comm);
  Communicator(Communicator&& other) noexcept : comm_(other.release()) {}
  Communicator& operator=(Communicator other) noexcept {
    std::swap(comm_, other.comm_);
    return *this;
  }
  ~Communicator();

  /// Collective. Throws `invalid_argument` for a null communicator or an inter-communicator.
  static Communicator duplicate(MPI_Comm comm);

  MPI_Comm get() const { return comm_; }
  MPI_Comm release() { return std::exchange(comm_, MPI_COMM_NULL); }
  int rank() const;
  int size() const;

  /// Collective. See wait_asleep().
  template <class T>
  std::vector<T> allgather(const T& value, const std::function<void()>& before_sleep = {}) const {
    std::vector<T> values(size());
    gather_bytes(&value, values.data(), sizeof(T), before_sleep);
    return values;
  }
  /// Collective. The lowest rank of this process's node. `original` is the communicator that this
  /// one duplicates, which remembers the answer, because finding it takes blocking calls.
  int find_node(MPI_Comm original, const std::function<void()>& before_sleep = {}) const;
  /// Collective over `ranks`. A communicator of them in that order, for the application to own.
  MPI_Comm subset(const std::vector<int>& ranks, int tag) const;

 private:
  void gather_bytes(const void* value, void* values, int size,
                    const std::function<void()>& before_sleep) const;

  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace skipring::transport
