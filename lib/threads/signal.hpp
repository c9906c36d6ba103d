#pragma once

#include "threads/spinner.hpp"

namespace skipring::threads {

/// A set of things that a thread may wait for, one bit each.
using Topics = std::uint32_t;

/// Lets threads sleep until a condition holds, with no lock, and with no system call unless one of
/// them sleeps on the topic. Thread-safe.
class Signal {
 public:
  /// Call it after changing what the waiters of `topics` look at.
  void notify(Topics topics) {
    // A read-modify-write, not a load: it must not move before the change.
    if ((sleepers_.fetch_and(~topics) & topics) == 0) return;
    changes_.fetch_add(1);
    futex_wake(changes_, Scope::process, topics);
  }

  /// Returns `done()`, which is false only at the deadline.
  template <class Done>
  bool wait(Topics topics, Clock::time_point deadline, Done done) {
    constexpr std::chrono::microseconds patience(50);
    if (done()) return true;
    const Clock::time_point start = Clock::now();
    Spinner& spinner = Spinner::of_this_thread();
    while (spinner.yield(start, std::min<Clock::duration>(patience, deadline - start))) {
      if (done()) return true;
    }
    while (Clock::now() < deadline) {
      const std::uint32_t changes = changes_.load();
      sleepers_.fetch_or(topics);
      if (done()) return true;
      futex_wait(changes_, changes, deadline, Scope::process, topics);
      if (done()) return true;
    }
    return done();
  }

 private:
  alignas(64) FutexWord changes_ = 0;
  std::atomic<Topics> sleepers_ = 0;
};

}  // namespace skipring::threads
