// The words that all protocols share.
//
// A *process* is one of the job's processes, member or spare; its number never changes. A *rank* is
// a member's number in the service; a replacement takes over the rank of the process that died.
#pragma once

#include <skipring/proposal.hpp>
#include <skipring/tuning.hpp>

#include "topology/topology.hpp"
#include "wire/codec.hpp"

#include <algorithm>
#include <bitset>
#include <chrono>
#include <cstdint>
#include <limits>

namespace skipring::protocol {

using wire::Bytes;
using wire::Slice;

/// Since any fixed moment. The protocols never read a clock: they are told the time.
using Time = std::chrono::nanoseconds;
inline constexpr Time never = Time::max();

/// How many quiesce calls came before a piece of work. What a callback begins inherits the
/// generation of the work that it responds to.
using Generation = std::uint64_t;
/// In place of a generation: the call came from one of the application's own threads.
inline constexpr Generation from_application = std::numeric_limits<Generation>::max();
/// As the cause of a feature's message: no quiesce or quiet round waits for what it leads to.
/// Shutdown does, so that it finds the links empty.
inline constexpr Generation in_background = from_application - 1;

/// In place of a destination rank.
inline constexpr int everyone = -1;

inline constexpr int user_channels = 256;
inline constexpr int proposal_channel = 256;       ///< openings, places and verdicts
inline constexpr int payload_channel = 257;        ///< large payloads of proposals
inline constexpr int state_channel = 258;          ///< state for ranks that join
inline constexpr int first_feature_channel = 259;  ///< and one more for each further feature

/// What a message counts against a window or an inbox's limit: about the memory that it takes
/// there.
constexpr std::uint64_t charge_of(std::size_t size) { return std::max<std::size_t>(size + 20, 32); }
/// What each batch counts besides, so that the bound also holds for messages that come one by one.
inline constexpr std::uint64_t batch_charge = 96;

/// Where a message goes.
struct Address {
  int destination = everyone;
  int channel = 0;
  bool to_self = false;  ///< a broadcast reaches its origin too
};

struct Config {
  // These must be the same in all processes.
  Route route = Route::skip_ring;
  topology::Crossovers crossovers{};
  bool survive_failures = false;
  bool can_spawn = false;
  std::uint64_t first_counter = 0;  ///< where all counters start, so that tests can try the edges

  std::size_t window_bytes = 2 << 20;
  std::size_t all_windows_bytes = SIZE_MAX;  ///< bounds the sum over all origins
  std::size_t frame_bytes = 128 << 10;
  std::size_t chunk_bytes = 1 << 20;
  std::size_t pipeline_chunks = 8;
  bool has_judge = false;
  bool has_on_decision = false;
  Time stall_timeout{};  ///< zero: no stall reports
  Time failure_timeout = std::chrono::seconds(5);
  std::bitset<user_channels> handled_channels{};  ///< those with a handler instead of an inbox
  std::size_t handler_limit_bytes = SIZE_MAX;     ///< per channel, like an inbox's limit
  /// With more than this of other ranks' proposals unfinished here, their origins open no more.
  std::size_t proposal_limit_bytes = 28 << 20;
  /// How many children a process has in the tree of a change of view. The same in all processes.
  int change_fan_out = 8;

  /// A member's window in a view of that many members.
  std::size_t window_among(std::size_t members) const {
    return std::clamp<std::size_t>(all_windows_bytes / members, 1, window_bytes);
  }
  /// A larger message travels from its own buffer, and is not packed with others.
  std::size_t largest_small_bytes() const { return frame_bytes / 4; }
  bool is_large(std::size_t size) const { return size > largest_small_bytes(); }
};

/// Messages of one origin that have arrived, in order.
struct Delivery {
  int channel = 0;
  int origin = 0;
  bool broadcast = false;
  bool packed = false;  ///< each message follows its size as a u32; else `bytes` is one message
  Slice bytes{};
  std::size_t count = 0;
  std::uint64_t charge = 0;
  Generation generation = 0;
  std::uint64_t view_epoch = 0;

  std::size_t payload_bytes() const {
    return bytes.size() - (packed ? count * sizeof(std::uint32_t) : 0);
  }

  /// Calls `visit(Bytes)` for each. The sizes were checked on arrival.
  template <class Visit>
  void for_each(Visit visit) const {
    if (!packed) {
      visit(bytes.bytes());
      return;
    }
    const std::byte* next = bytes.bytes().data();
    for (std::size_t left = count; left > 0; --left) {
      std::uint32_t size = 0;
      std::memcpy(&size, next, sizeof size);
      visit(Bytes(next + sizeof size, size));
      next += sizeof size + size;
    }
  }
};

}  // namespace skipring::protocol
