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

/// In place of a destination rank.
inline constexpr int everyone = -1;

inline constexpr int user_channels = 256;
inline constexpr int proposal_channel = 256;  ///< openings, places and verdicts
inline constexpr int payload_channel = 257;   ///< large payloads of proposals
inline constexpr int mail_channel = 258;      ///< the traffic of Collectives
inline constexpr int state_channel = 259;     ///< state for ranks that join
inline constexpr int channel_count = 260;

/// What a message counts against a window or an inbox's limit: even an empty one takes memory.
constexpr std::uint64_t charge_of(std::size_t size) { return size < 32 ? 32 : size; }

struct Config {
  // These must be the same in all processes.
  Route route = Route::skip_ring;
  topology::Crossovers crossovers{};
  bool survive_failures = false;
  bool can_spawn = false;
  std::uint64_t first_counter = 0;  ///< where all counters start, so that tests can try the edges

  std::size_t window_bytes = 1 << 20;
  std::size_t all_windows_bytes = SIZE_MAX;  ///< bounds the sum over all origins
  std::size_t frame_bytes = 64 << 10;
  std::size_t chunk_bytes = 1 << 20;
  std::size_t pipeline_chunks = 8;
  bool has_judge = false;
  bool has_on_decision = false;
  Time stall_timeout{};  ///< zero: no stall reports
  Time failure_timeout = std::chrono::seconds(5);

  /// A member's window in a roster of that many processes, spares included.
  std::size_t window_among(std::size_t processes) const {
    return std::clamp<std::size_t>(all_windows_bytes / processes, 1, window_bytes);
  }
};

enum class ProposalKind : std::uint8_t {
  user,
  resize,  ///< takes a place in the order, but no judge sees it
  poll,    ///< outside the order: every rank answers with a number, at once
};

/// A proposal as its origin submits it.
struct Motion {
  ProposalKind kind = ProposalKind::user;
  Slice key{};
  Slice payload{};
  Time deadline = never;
};

/// A tally that can travel and merge.
struct Count {
  int count = 0;
  std::int64_t min = 0, max = 0, sum = 0;
  SKIPRING_FIELDS(count, min, max, sum)

  void add(const Count& other) {
    if (other.count == 0) return;
    min = count == 0 ? other.min : std::min(min, other.min);
    max = count == 0 ? other.max : std::max(max, other.max);
    sum = wrapping_sum(sum, other.sum);
    count = wrapping_sum(count, other.count);
  }

 private:
  template <class T>
  static T wrapping_sum(T a, T b) {
    return static_cast<T>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  }
};

/// The vote of a subtree on its way up, or the origin's decision on its way down.
struct Verdict {
  Outcome outcome = Outcome::approved;
  Count tally{};
  int rejected_by = -1;
  Slice reason{};
  SKIPRING_FIELDS(outcome, tally, rejected_by, reason)
};

/// What a rank knows of a proposal.
struct Case {
  ProposalId id{};
  ProposalKind kind = ProposalKind::user;
  Generation generation = 0;
  Slice key{};
  Slice payload{};
  std::optional<Verdict> verdict{};
  std::uint64_t sequence = 0;  ///< set when an approval is reported
};

/// Messages of one origin that have arrived, in order.
struct Delivery {
  int channel = 0;
  int origin = 0;
  bool broadcast = false;
  bool packed = false;  ///< each message follows its size as a u32; else `bytes` is one message
  Slice bytes{};
  std::size_t count = 0;

  /// Calls `visit(Bytes)` for each. The sizes were checked on arrival.
  template <class Visit>
  void for_each(Visit visit) const {
    if (!packed) {
      visit(bytes.bytes());
      return;
    }
    const std::byte* next = bytes.bytes().data();
    for (std::size_t i = 0; i < count; ++i) {
      std::uint32_t size = 0;
      std::memcpy(&size, next, sizeof size);
      visit(Bytes(next + sizeof size, size));
      next += sizeof size + size;
    }
  }
};

}  // namespace skipring::protocol
