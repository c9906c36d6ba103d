#pragma once

#include <skipring/detail/duration.hpp>

#include <chrono>
#include <cstddef>
#include <optional>

namespace skipring {

/// How broadcasts and proposals travel. Every route keeps every guarantee.
enum class Route {
  automatic,   ///< chosen from the number of ranks and nodes
  skip_ring,   ///< about two links per rank
  binomial,    ///< a binomial tree rotated to the origin
  direct,      ///< from the origin to everyone
  node_relay,  ///< one copy to each node, passed on inside it
};

/// Settings that most programs leave alone. One that is not set here comes from its environment
/// variable, `SKIPRING_` and the name in capitals, or else has the default in docs/tuning.md.
struct Tuning {
  /// The largest payload this rank may send; beyond it, calls throw `too_large`.
  std::optional<std::size_t> max_message_bytes{};
  /// The most that a rank may have under way on one channel before its senders wait.
  std::optional<std::size_t> window_bytes{};
  /// Small messages are packed into frames of up to this size.
  std::optional<std::size_t> frame_bytes{};
  /// Large messages travel in chunks of this size.
  std::optional<std::size_t> chunk_bytes{};
  /// How many chunks of a message may be under way at once.
  std::optional<int> pipeline_chunks{};
  /// Route::automatic is direct up to this many ranks. Must agree on all ranks.
  std::optional<int> direct_max_ranks{};
  /// Route::automatic relays from this many nodes. Must agree on all ranks.
  std::optional<int> relay_min_nodes{};
  /// The progress thread never sleeps: for ranks with a core to spare.
  std::optional<bool> spin{};
  /// Pins the progress thread to this core. A failure is a warning.
  std::optional<int> progress_core{};
  /// The longest sleep between two looks for traffic from other nodes.
  detail::OptionalDuration poll_interval{};
  /// A wait that makes no progress for this long is reported in the log.
  detail::OptionalDuration stall_timeout{};
  /// With Options::survive_failures, a rank that is silent for this long is excluded.
  detail::OptionalDuration failure_timeout{};
  /// A thread that waits inside the library does the progress thread's work meanwhile, MPI calls
  /// included. That saves two hand-overs between threads for each answer that it waits for.
  std::optional<bool> waiters_drive{};
  /// A job on several nodes opens one UDP socket in each process, only to be woken. Off: it polls.
  std::optional<bool> wake_socket{};
  /// With Options::save_directory, the time from one save to the next. The lowest rank's counts.
  detail::OptionalDuration save_interval{};
};

}  // namespace skipring
