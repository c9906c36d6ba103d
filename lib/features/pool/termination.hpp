// Finds the end of a run, and gathers its total, by passes up the tree. A rank answers a pass when
// it is idle and all its loans are settled, and says whether it has got jobs since its last answer.
//
// Invariant: if none has, all were idle with no loot under way when the pass began.
#pragma once

#include "features/pool/crew.hpp"

namespace skipring::features::pool {

class Termination {
 public:
  /// For one view. A run that `is_saved`, and has been stopped, ends only after a save.
  Termination(const Channel& channel, bool is_saved) : channel_(channel), is_saved_(is_saved) {
    children_.await(channel.peers);
  }

  void note_jobs() { active_ = true; }
  void on_probe() { answered_ = false; }
  void on_idle(int from, message::Idle idle);

  /// Whether only this rank's own answer is missing.
  bool is_due() const { return !answered_ && children_.complete(); }
  /// `may_combine`: a worker is there to shorten a long list of totals first.
  void answer(Findings own, bool may_combine);
  void advance();

  bool has_order() const { return combining_ == Combining::due; }
  Order take_order();
  void combined(std::uint64_t ticket, Result result);

  int awaited() const { return children_.awaited(channel_.peers, answered_); }

 private:
  enum class Combining { none, due, taken };

  void merge(Findings findings);
  bool awaits_save();

  const Channel& channel_;
  const bool is_saved_;
  std::optional<std::uint64_t> save_;
  Children children_;
  bool active_ = true;
  bool answered_ = false;
  Findings findings_;
  bool is_unsent_ = false;
  Combining combining_ = Combining::none;
};

}  // namespace skipring::features::pool
