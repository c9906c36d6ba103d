// The one thread of the process that drives all services.
#pragma once

#include "runtime/settings.hpp"
#include "runtime/waiter.hpp"
#include "transport/mesh.hpp"

namespace skipring::runtime {

/// What one turn did, and what its owner needs until the next.
struct Turn {
  bool moved = false;
  bool handed_over = false;   ///< another thread of this process now has something to do
  bool in_bulk_call = false;  ///< the application waits in Collectives for much data
  std::size_t messages = 0;   ///< that this process's own threads had submitted
  transport::Need need = transport::Need::nothing;
  Clock::time_point deadline = Clock::time_point::max();
};

/// Something that the progress thread drives.
class Driven {
 public:
  /// Does what can be done without waiting.
  virtual Turn turn(Clock::time_point now) noexcept = 0;
  /// Whether something has come since the last turn, whose ring may be past.
  virtual bool has_news() const noexcept = 0;

 protected:
  ~Driven() = default;
};

/// While one exists the thread runs, so that start_driving() need not start it, which may fail.
class ProgressLease {
 public:
  ProgressLease();
  ProgressLease(const ProgressLease&) = delete;
  ProgressLease& operator=(const ProgressLease&) = delete;
  ~ProgressLease();
};

/// Starts the thread if need be. Returns a warning if it could not be pinned, else nothing.
std::string start_driving(Driven& driven, const Settings& settings);
/// Returns once the thread has let go of `driven`, and ends the thread with the last one.
void stop_driving(Driven& driven);

}  // namespace skipring::runtime
