// Invariant: a rank answers a question of view e only after it has dropped its attempt of the views
// before, and no call of view e can end without the rank that asks. So the answers stay true until
// that rank has recovered: the most calls that any rank has completed are what the job has
// completed, and whatever a catalogue lists can still be fetched.
#pragma once

#include "features/collectives/replay_log.hpp"

#include <set>

namespace skipring::features::collectives {

/// Brings one rank level with the others after a change of view. Each rank runs its own, when it
/// next makes a call; there is no coordinator that could die.
class Recovery {
 public:
  /// `completed` is none on a rank that has joined and knows nothing. `may_skip`: it has joined by
  /// a resize, so it needs to know which call the members wait in.
  Recovery(const Place& place, std::optional<Position> completed, bool may_skip);

  void on_status(int from, Status status);
  void on_goods(int from, Goods goods);
  void on_pending(Pending pending);

  bool done() const { return planned_ && suppliers_.empty() && !peeking_at_; }
  /// On a rank that knew its place, only the result that it has missed, if any.
  Inheritance& inheritance() { return inheritance_; }
  /// The call that the members wait in, if this rank had to know.
  const std::optional<Pending>& pending() const { return pending_; }
  std::string waits_for() const;

 private:
  using Supplier = std::pair<int, const Status*>;

  void plan_inheritance();
  std::vector<Supplier> nearest_first() const;
  void order_results(const std::vector<Supplier>& ranks, int leader, std::map<int, Fetch>& orders);
  void order_locals(const std::vector<Supplier>& ranks, std::map<int, Fetch>& orders) const;
  void order(int from, const Fetch& fetch);

  const Place& place_;
  const std::optional<Position> completed_;
  const bool may_skip_;
  std::map<int, Status> statuses_;
  bool planned_ = false;
  std::set<int> suppliers_;
  std::optional<int> peeking_at_;
  Inheritance inheritance_;
  std::optional<Pending> pending_;
};

}  // namespace skipring::features::collectives
