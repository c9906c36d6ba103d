#pragma once

#include "observe/counters.hpp"
#include "protocol/types.hpp"

#include <array>
#include <atomic>
#include <utility>

namespace skipring::runtime {

/// What this rank has sent on each channel, and has no credit for yet. Thread-safe, except where a
/// function says otherwise.
///
/// All accesses are relaxed: the counts guard no other memory, and the Signal orders the wake-ups.
class Windows {
 public:
  /// There is no room until this has been called.
  void set_size(std::uint64_t bytes) { window_bytes_.store(bytes, std::memory_order_relaxed); }
  std::uint64_t size() const { return window_bytes_.load(std::memory_order_relaxed); }

  /// Any room admits a message of any size. Each thread may so overshoot by one message.
  bool has_room(int channel) {
    Channel& state = channels_[channel];
    const auto used = static_cast<std::int64_t>(state.taken.get() - state.released.get());
    if (std::cmp_less(used, window_bytes_.load(std::memory_order_relaxed))) return true;
    state.refused.store(true, std::memory_order_relaxed);
    return false;
  }
  /// Only under the outbox's lock.
  void take(int channel, std::uint64_t charge) { channels_[channel].taken.add(charge); }
  /// Only the progress thread.
  void release(int channel, std::uint64_t charge) {
    channels_[channel].released.add(charge);
    channels_[channel].refused.store(false, std::memory_order_relaxed);
  }
  /// Whether a sender has found no room since the last release.
  bool refused(int channel) const {
    return channels_[channel].refused.load(std::memory_order_relaxed);
  }

 private:
  struct Channel {
    observe::Counter taken, released;
    std::atomic<bool> refused = false;
  };

  std::atomic<std::uint64_t> window_bytes_ = 0;
  std::array<Channel, protocol::user_channels> channels_;
};

}  // namespace skipring::runtime
