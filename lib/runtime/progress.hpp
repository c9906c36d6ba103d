// The one thread of the process that drives all services.
#pragma once

#include "runtime/settings.hpp"
#include "threads/spinner.hpp"
#include "transport/mesh.hpp"

namespace skipring::runtime {

using threads::Clock;

/// What one turn did, and what its owner needs until the next.
struct Turn {
  bool moved = false;
  bool handed_over = false;  ///< another thread of this process now has something to do
  bool awaits_bulk = false;  ///< the application waits for much data
  std::size_t messages = 0;  ///< that this process's own threads had submitted
  transport::Need need = transport::Need::nothing;
  Clock::time_point deadline = Clock::time_point::max();
};

/// Something that the progress thread drives. Here and in the runtime, "the progress thread" also
/// means a StandIn: they take turns under one lock.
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

/// A waiting thread that takes the progress thread's turns, for all services that allow it (S1).
class StandIn {
 public:
  StandIn();
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  /// Hands the work back, unless the thread is likely to wait again soon.
  ~StandIn();

  void take_turn();
  /// Returns false if the thread should rather sleep.
  bool pause(Clock::time_point deadline);

 private:
  const Clock::time_point start_ = Clock::now();
  Clock::time_point now_ = start_;
  Clock::time_point last_moved_ = start_;
  transport::Need need_ = transport::Need::nothing;
  bool owes_turn_ = false;  // to the other threads
  bool gave_up_ = false;
};

/// Returns `done()`, which is false if it takes long.
template <class Done>
bool drive_until(Clock::time_point deadline, Done& done) {
  StandIn stand_in;
  do {
    stand_in.take_turn();
    if (done()) return true;
  } while (stand_in.pause(deadline));
  return false;
}

}  // namespace skipring::runtime
