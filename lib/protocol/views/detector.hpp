// Heartbeats. The progress thread answers them, so a rank that only computes is never suspected.
//
// Silence is counted in this process's own beats, not in time: one that was itself stopped does not
// blame its neighbours when it resumes. After a quarter of the timeout, a beat counts only if a
// majority has been heard since the last that did: one that was itself cut off blames nobody
// either.
#pragma once

#include "protocol/views/jury.hpp"

namespace skipring::protocol {

class Detector {
 public:
  explicit Detector(Context& context)
      : context_(context),
        interval_(std::clamp<Time>(context.config.failure_timeout / 8, Time(1), longest_interval)),
        next_beat_(context.config.survive_failures ? Time::zero() : never),
        jury_(context, patience()) {}

  Time next_beat() const { return next_beat_; }
  /// How many beats the failure timeout lasts.
  std::int64_t patience() const { return context_.config.failure_timeout / interval_; }
  Jury& jury() { return jury_; }

  void heard_from(int process) {
    if (const auto watched = silence_.find(process); watched != silence_.end()) watched->second = 0;
    jury_.heard_from(process);
  }

  /// Those that have been silent for a quarter of the timeout.
  std::vector<int> doubted() const {
    std::vector<int> processes;
    for (const auto& [process, beats] : silence_) {
      if (is_doubt(beats)) processes.push_back(process);
    }
    return processes;
  }

  /// Pings the `watched` processes, and returns those of them that have been silent for too long.
  /// Unless it `accuses` them, that takes no majority.
  std::vector<int> beat(Time now, const std::set<int>& watched, const std::set<int>& suspects,
                        bool accuses) {
    next_beat_ = now + interval_;
    std::erase_if(silence_, [&](const auto& entry) { return !watched.contains(entry.first); });
    const bool counts = !accuses || jury_.concurs(suspects);
    std::vector<int> silent;
    for (const int process : watched) {
      std::int64_t& beats = silence_[process];
      const bool is_counted = counts || !is_doubt(beats);
      if (is_counted) ++beats;
      if (is_counted && beats > patience()) {
        silent.push_back(process);
      } else {
        send_message(context_, process, encode_message(RosterMessage::ping));
      }
    }
    accuses && !doubted().empty() ? jury_.ask(suspects) : jury_.dismiss();
    return silent;
  }

 private:
  // A killed process shows as an error on the next send to it, so this bounds the time to notice.
  static constexpr Time longest_interval = std::chrono::milliseconds(25);

  bool is_doubt(std::int64_t beats) const { return beats > patience() / 4; }

  Context& context_;
  Time interval_;
  Time next_beat_;
  std::map<int, std::int64_t> silence_;
  Jury jury_;
};

}  // namespace skipring::protocol
