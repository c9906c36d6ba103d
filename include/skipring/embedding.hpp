// For a binding to a language whose runtime has its own signals, exceptions and way to end MPI.
#pragma once

#include <skipring/detail/export.h>

#include <chrono>
#include <string_view>

namespace skipring {

class Service;

namespace embedding {

/// While one lives, its thread calls check() when it begins to wait inside the library, and about
/// every 50 ms from then on. There it may let go of an interpreter's lock, and look for signals.
/// Of several on a thread, the newest is called.
class SKIPRING_API WaitCheck {
 public:
  WaitCheck(const WaitCheck&) = delete;
  WaitCheck& operator=(const WaitCheck&) = delete;

  /// It may throw to end a wait for a future, an inbox or a window. Other waits involve the other
  /// ranks: abort_service() ends those, and only abort_job() ends a constructor's.
  virtual void check() = 0;

  /// Calls this thread's check() if that is due, and returns when it is due next.
  static std::chrono::steady_clock::time_point run_if_due();

 protected:
  WaitCheck() noexcept;
  ~WaitCheck();

 private:
  WaitCheck* outer_;
  std::chrono::steady_clock::time_point due_{};
};

/// Does what an exception does that unwinds through the service: it fails on every rank, unless a
/// resize is removing this one. Thread-safe, and does not wait. The service still has to be ended.
SKIPRING_API void abort_service(Service& service, std::string_view reason);

/// Takes the place of an Environment where other code has started MPI and will call MPI_Finalize.
/// That call then runs `before_end`, and does what the Environment's destructor would. Call it
/// once, on every rank.
SKIPRING_API void adopt_mpi(void (*before_end)());

/// Collective, waits. Shuts down all services of this process at once, so in no particular order.
/// A failure is thrown by the service's own shutdown().
SKIPRING_API void shut_down_services();

/// For an exception that nothing has caught: abort_job(), except that it returns if the job has
/// excluded this process and goes on without it.
SKIPRING_API void give_up(std::string_view reason, int status);

}  // namespace embedding
}  // namespace skipring
