// How a thread waits before it sleeps.
#pragma once

#include "transport/futex.hpp"

namespace skipring::runtime {

using transport::Clock;

/// `timeout` from now, saturated.
Clock::time_point deadline_after(std::chrono::nanoseconds timeout);

/// Yielding for a moment saves a sleep and a wake when the answer is near. But beside a thread that
/// computes, one yield gives away a whole time slice, where a sleeper would be woken at once. So a
/// thread stops yielding for a while each time that it was slow. One per thread.
class Spinner {
 public:
  static Spinner& of_this_thread();

  /// Yields once and returns true, unless the thread has been idle for `patience` since
  /// `idle_since`, or yielding does not pay.
  bool yield(Clock::time_point idle_since, Clock::duration patience);
  /// The thread has found much to do: long yields let such work pile up into batches.
  void reward();

 private:
  Clock::time_point banned_until_{};
  Clock::duration ban_{};
};

/// Asks the scheduler to run this thread soon after it is woken, even beside one that computes.
void prefer_low_latency();

}  // namespace skipring::runtime
