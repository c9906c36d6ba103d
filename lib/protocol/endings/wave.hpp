// Finds the moment at which all ranks are idle at once, round after round, by passes up and down
// the first member's tree (the wave method of Dijkstra, Feijen and van Gasteren, and of Mattern).
//
// Invariant: a rank answers a pass only while it is idle and all that it has sent is delivered. So
// if no rank did anything between two passes, there was a moment between them with nothing in
// flight.
#pragma once

#include "protocol/streams/sender.hpp"

namespace skipring::protocol {

class Wave {
 public:
  /// What an idle rank says.
  struct Answer {
    std::uint64_t activity = 0;   ///< moves whenever the rank does anything that counts
    std::optional<int> choice{};  ///< what it waits for, which all must agree on; none: nothing
  };

  /// With `once`, idle ranks stay idle, so the first pass settles the round.
  Wave(Context& context, Sender& sender, WaveKind kind, bool once);

  /// The rounds that have ended, times two; plus one if the choices in the last did not agree.
  std::uint64_t round() const { return round_; }
  std::uint64_t rounds_ended() const { return round_ / 2; }
  bool mismatched() const { return round_ % 2 == 1; }

  // Each of these returns true if a round has just ended.

  /// Call it whenever this rank is idle.
  bool offer(const Answer& answer);
  bool on_probe(const WaveProbe& probe);
  bool on_reply(int from, const WaveReply& reply);
  /// Some rank has reached `round`.
  bool observe(std::uint64_t round);

  /// Begins `round` afresh, on the current roster.
  void restart(std::uint64_t round);
  /// Whom to ask about a round that does not end, if this rank is idle.
  Lead follow() const;

 private:
  void begin_pass(std::uint64_t pass);
  void probe_children();

  Context& context_;
  Sender& sender_;
  WaveKind kind_;
  bool once_;
  const Tree* tree_ = nullptr;
  std::uint64_t round_ = 0;
  std::uint64_t pass_ = 0;
  bool answered_ = false;
  Awaited replies_;
  WaveSummary summary_;
  std::uint64_t answered_activity_ = 0;
  std::optional<std::uint64_t> marked_activity_;
  std::uint64_t mark_ = 0;
};

}  // namespace skipring::protocol
