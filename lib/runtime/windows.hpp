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
  /// There is no room until this has been called.
  void set_size(std::uint64_t bytes) { window_bytes_.store(bytes, std::memory_order_relaxed); }

  /// Any room admits a message of any size. Each thread may so overshoot by one message.
  bool has_room(int channel) {
    Channel& state = channels_[channel];
    const std::uint64_t size = window_bytes_.load(std::memory_order_relaxed);
    if (state.used.load(std::memory_order_relaxed) < size) return true;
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

  std::atomic<std::uint64_t> window_bytes_ = 0;
  std::array<Channel, protocol::user_channels> channels_;
};

}  // namespace skipring::runtime
