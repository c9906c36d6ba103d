// After a change of view, the ranks find out together how far the job has come and who holds what.
// The first to ask wakes the others along a tree, their catalogues merge on the way up, and the
// outcome comes down. No call is needed to take part, and a job without Collectives holds none.
//
// Invariant: a rank reports in view e only after it has dropped its attempt of the views before,
// and no call of view e can end before every rank has recovered. So the outcome stays true until
// then: the most calls that any rank has completed are what the job has completed, and whatever the
// catalogue lists can still be fetched.
#pragma once

#include "features/collectives/replay_log.hpp"

namespace skipring::features::collectives {

class Census {
 public:
  /// For one view. `is_blank`: this rank has joined, and knows nothing yet.
  Census(const Place& place, const ReplayLog& log, bool is_blank);

  /// May be repeated.
  void start() { wake(-1); }
  void on_message(const Message& message);

  /// It names this rank's subtree as holders where it can, which spreads the fetching. It has the
  /// last result if this rank lacks that.
  const std::optional<Tidings>& outcome() const { return outcome_; }
  std::string waits_for() const;

 private:
  void wake(int from);
  void report();
  void conclude(Tidings tidings);
  void send(int to, Kind kind) const;

  const Place& place_;
  const ReplayLog& log_;
  const bool is_blank_;
  const topology::Branch branch_;
  bool is_awake_ = false;
  std::map<int, Status> reports_;  // by child
  Catalogue subtree_;
  std::optional<Tidings> outcome_;
};

}  // namespace skipring::features::collectives
