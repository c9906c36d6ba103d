// Heartbeats. The progress thread answers them, so a rank that only computes is never suspected.
//
// Silence is counted in this process's own beats, not in time: one that was itself stopped does not
// blame its neighbours when it resumes.
#pragma once

#include "protocol/views/messages.hpp"

namespace skipring::protocol {

class Detector {
 public:
  explicit Detector(Context& context)
      : context_(context),
        interval_(std::clamp<Time>(context.config.failure_timeout / 8, Time(1), longest_interval)),
        next_beat_(context.config.survive_failures ? Time::zero() : never) {}

  Time next_beat() const { return next_beat_; }
  /// How many beats the failure timeout lasts.
  std::int64_t patience() const { return context_.config.failure_timeout / interval_; }

  void heard_from(int process) {
    if (const auto watched = silence_.find(process); watched != silence_.end()) watched->second = 0;
  }

  /// Pings the `watched` processes, and returns those of them that have been silent for too long.
  std::vector<int> beat(Time now, const std::set<int>& watched) {
    next_beat_ = now + interval_;
    std::erase_if(silence_, [&](const auto& entry) { return !watched.contains(entry.first); });
    std::vector<int> silent;
    for (const int process : watched) {
      if (++silence_[process] > patience()) {
        silent.push_back(process);
      } else {
        send_message(context_, process, encode_message(RosterMessage::ping));
      }
    }
    return silent;
  }

 private:
  // A killed process shows as an error on the next send to it, so this bounds the time to notice.
  static constexpr Time longest_interval = std::chrono::milliseconds(25);

  Context& context_;
  Time interval_;
  Time next_beat_;
  std::map<int, std::int64_t> silence_;
};

}  // namespace skipring::protocol
