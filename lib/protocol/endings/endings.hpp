// Quiesce, quiet rounds and shutdown: three waves, which differ in when a rank counts as idle.
#pragma once

#include "protocol/endings/wave.hpp"
#include "protocol/features.hpp"
#include "protocol/proposals/table.hpp"
#include "protocol/streams/handlers.hpp"

namespace skipring::protocol {

/// How far the waves have come, as in Wave::round().
struct Rounds {
  std::uint64_t quiesce = 0;
  std::uint64_t quiet = 0;
  SKIPRING_FIELDS(quiesce, quiet)
};

class Endings {
 public:
  Endings(Context& context, Sender& sender, const ProposalTable& table, const Handlers& handlers,
          Features& features);

  void quiesce() { context_.workload.quiesce_called(); }
  void shutdown() { shutting_down_ = true; }
  /// Whether this rank accepts messages beyond its inboxes' limit.
  bool lifts_limit() const { return shutting_down_ || context_.workload.quiesce_pending(); }
  /// Whether all ranks have called shutdown and nothing is in flight.
  bool all_ended() const { return all_ended_; }

  void advance();
  void on_probe(const WaveProbe& probe);
  void on_reply(int from, const WaveReply& reply);
  void observe_quiet_round(std::uint64_t round);

  Rounds rounds() const { return {quiesce_.round(), quiet_.round()}; }
  /// Ends the rounds that another survivor of the old view saw end.
  void catch_up(Rounds rounds);
  void restart(Rounds rounds);

  /// The waves that this rank waits for, each with a number that changes when it makes progress.
  std::vector<std::pair<Subject, std::uint64_t>> waits() const;
  Lead follow(WaveKind kind) const;

 private:
  Wave& wave(WaveKind kind);
  void round_ended(WaveKind kind);

  Context& context_;
  Sender& sender_;
  const ProposalTable& table_;
  const Handlers& handlers_;
  Features& features_;
  Wave quiesce_, quiet_, shutdown_;
  bool shutting_down_ = false;
  bool all_ended_ = false;
};

}  // namespace skipring::protocol
