#pragma once

#include "protocol/types.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace skipring::sim {

using protocol::Time;
using Action = std::function<void()>;

/// The simulated clock, and what is due to happen. Actions due at one time run in the order given.
class Agenda {
 public:
  Time now() const { return now_; }
  std::uint64_t events_run() const { return events_run_; }

  void at(Time time, Action action) {
    events_.push_back({std::max(time, now_), serial_++, std::move(action)});
    std::ranges::push_heap(events_, later);
  }
  void after(Time delay, Action action) { at(now_ + delay, std::move(action)); }

  /// False if nothing is left to happen.
  bool run_next() {
    if (events_.empty()) return false;
    std::ranges::pop_heap(events_, later);
    const Event event = std::move(events_.back());
    events_.pop_back();
    now_ = event.time;
    ++events_run_;
    event.action();
    return true;
  }

 private:
  struct Event {
    Time time;
    std::uint64_t serial;
    Action action;
  };
  static constexpr auto later = [](const Event& a, const Event& b) {
    return a.time != b.time ? a.time > b.time : a.serial > b.serial;
  };

  std::vector<Event> events_;
  Time now_{};
  std::uint64_t serial_ = 0;
  std::uint64_t events_run_ = 0;
};

}  // namespace skipring::sim
