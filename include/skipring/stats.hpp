#pragma once

#include <chrono>
#include <cstdint>

namespace skipring {

/// What one rank's service has done since it began. The fields are read one by one while the
/// service runs, so they may be a moment apart.
struct Stats {
  std::uint64_t messages_sent = 0;  ///< broadcasts and sends, each counted once
  std::uint64_t bytes_sent = 0;     ///< their payloads
  std::uint64_t messages_received = 0;
  std::uint64_t bytes_received = 0;

  std::uint64_t frames_sent = 0;  ///< what went over MPI, forwarding included
  std::uint64_t frames_received = 0;
  std::uint64_t wire_bytes_sent = 0;
  std::uint64_t wire_bytes_received = 0;
  std::uint64_t wire_bytes_from_other_nodes = 0;
  std::uint64_t batches_sent = 0;  ///< messages_sent / batches_sent is the mean batch

  std::uint64_t proposals_submitted = 0;
  std::uint64_t decisions = 0;  ///< of all origins
  std::uint64_t approvals = 0;

  std::uint64_t submissions_queued = 0;  ///< now waiting for the progress thread
  std::uint64_t callbacks_queued = 0;    ///< now waiting or running
  std::uint64_t messages_unread = 0;     ///< now in the inboxes
  std::uint64_t proposals_open = 0;      ///< of all origins, now unfinished on this rank

  std::chrono::nanoseconds time_stalled{};  ///< that senders spent waiting for the window
  /// From submission to the outcome, over this rank's own proposals.
  std::chrono::nanoseconds decision_latency_mean{};
  std::chrono::nanoseconds decision_latency_max{};

  // The toolkit, over all objects of a kind.
  std::uint64_t best_offers = 0;        ///< calls of Best::offer that made a new entry
  std::uint64_t best_improvements = 0;  ///< changes of this rank's entries, from any origin
  std::uint64_t stops_requested = 0;    ///< Stop objects that this rank knows to be raised

  std::uint64_t items_shared = 0;    ///< calls of Exchange::share
  std::uint64_t items_received = 0;  ///< put into an exchange's inbox
  std::uint64_t items_dropped = 0;   ///< here: over the budget, or unread for too long

  std::uint64_t remote_calls_made = 0;  ///< calls and posts
  std::uint64_t remote_calls_served = 0;
  std::uint64_t remote_calls_open = 0;  ///< now waiting for their answer

  std::uint64_t jobs_run = 0;
  std::uint64_t jobs_stolen = 0;     ///< that came from other ranks
  std::uint64_t jobs_given = 0;      ///< that went to other ranks
  std::uint64_t jobs_run_again = 0;  ///< taken over from dead ranks
  std::uint64_t jobs_held = 0;       ///< now waiting on this rank
  std::uint64_t steal_attempts = 0;
  std::uint64_t steals = 0;  ///< attempts that brought jobs

  // With Options::save_directory.
  std::uint64_t saves_made = 0;          ///< by the whole job
  std::uint64_t saves_failed = 0;        ///< likewise, such as on a full disk
  std::uint64_t save_bytes_written = 0;  ///< by this rank
};

}  // namespace skipring
