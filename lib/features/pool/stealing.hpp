// Work stealing with lifelines, after Saraswat and others. A rank without work tries two victims at
// random, and then leaves a standing request with the ranks 1, 2, 4 ... places on. If those stay
// silent, it asks a few more in the same way, and sleeps.
//
// Invariant: loot leaves only once the step that lent it is secured, and its loan is settled only
// once the step that borrowed it is. So a death never takes the only record of a job.
#pragma once

#include "features/pool/crew.hpp"

namespace skipring::features::pool {

class Stealing {
 public:
  /// For one view.
  Stealing(const Channel& channel, Journal& journal, Crew& crew);

  void on_steal(int from, bool lifeline);
  void on_refusal() { awaits_answer_ = false; }
  void on_loot(int from, const message::Loot& loot);
  void on_receipt(Version loan) { journal_.record({.settled = loan}); }
  /// Also flushes the journal.
  void advance(Time now);
  Time next_deadline() const { return widen_at_; }

  bool has_thieves() const { return !thieves_.empty(); }

 private:
  struct Thief {
    int rank;
    bool lifeline;
    std::uint64_t commits;  ///< of the crew, when it came
  };
  /// A message that waits for a step to be secured.
  struct Held {
    int rank;
    Version step;
    message::Body body;
  };

  void serve_thieves();
  void steal(Time now);
  void request(std::size_t offset, bool lifeline);

  const Channel& channel_;
  Journal& journal_;
  Crew& crew_;
  std::vector<Thief> thieves_;
  std::vector<Held> held_;
  std::set<int> lifelines_;  // where a request stands
  bool awaits_answer_ = false;
  int attempts_ = 0;  // since the last loot; the lifelines count as one
  Time widen_at_ = never;
  std::uint64_t random_;
};

}  // namespace skipring::features::pool
