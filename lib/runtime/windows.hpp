#pragma once

#include "protocol/types.hpp"

#include <array>
#include <atomic>

namespace skipring::runtime {

/// What this rank has sent on each channel, and has no credit for yet. Thread-safe.
///
/// All accesses are relaxed: the counts guard no other memory, and the Signal orders the wake-ups.
class Windows {
 public:
  explicit Windows(std::uint64_t window_bytes) : window_bytes_(window_bytes) {}

  /// Any room admits a message of any size. Each thread may so overshoot by one message.
  bool has_room(int channel) {
    Channel& state = channels_[channel];
    if (state.used.load(std::memory_order_relaxed) < window_bytes_) return true;
    state.refused.store(true, std::memory_order_relaxed);
    return false;
  }
  void take(int channel, std::uint64_t charge) {
    channels_[channel].used.fetch_add(charge, std::memory_order_relaxed);
  }
  void release(int channel, std::uint64_t charge) {
    channels_[channel].used.fetch_sub(charge, std::memory_order_relaxed);
    channels_[channel].refused.store(false, std::memory_order_relaxed);
  }
  /// Whether a sender has found no room since the last release.
  bool refused(int channel) const {
    return channels_[channel].refused.load(std::memory_order_relaxed);
  }

 private:
  struct Channel {
    std::atomic<std::uint64_t> used = 0;
    std::atomic<bool> refused = false;
  };

  std::uint64_t window_bytes_;
  std::array<Channel, protocol::user_channels> channels_;
};

}  // namespace skipring::runtime
