// How a thread waits before it sleeps.
#pragma once

#include "threads/futex.hpp"

namespace skipring::threads {

/// `timeout` from now, saturated.
Clock::time_point deadline_after(std::chrono::nanoseconds timeout);

/// Yielding for a moment saves a sleep and a wake when the answer is near. But beside a thread that
/// computes, one yield gives away a whole time slice, where a sleeper would be woken at once. So a
/// thread yields only in a rapid exchange, and stops for a while each time that a yield was slow.
/// One per thread.
class Spinner {
 public:
  /// The library may also schedule and move its own threads, but never the application's.
  enum class Role { application, progress, callbacks };

  static Spinner& of_this_thread();
  /// A thread of the library calls it first.
  void take_role(Role role);

  /// Counts a wait that begins now. yield() does so too, when it is given a new `idle_since`.
  void begin_wait(Clock::time_point now);
  /// Yields once and returns true, unless the thread has been idle for `patience` since
  /// `idle_since`, or yielding does not pay.
  bool yield(Clock::time_point idle_since, Clock::duration patience);
  bool in_rapid_exchange() const;
  /// The thread has found much to do: long yields let such work pile up into batches.
  void reward();

 private:
  void set_short_slice(bool wanted);

  Role role_ = Role::application;
  Clock::time_point idle_since_{};
  int rapid_waits_ = 0;  // in a row, each begun soon after the one before
  bool rewarded_ = false;
  bool short_slice_ = false;
  Clock::time_point banned_until_{};
  Clock::duration ban_{};
  Clock::time_point next_move_{};
};

}  // namespace skipring::threads
