// Invariant: a rank that has recovered holds all that the placement of its view gives it, unless no
// rank did. So once all have, the job is as safe from a loss as it was before.
#pragma once

#include "features/collectives/replay_log.hpp"

#include <set>

namespace skipring::features::collectives {

/// Fetches what one rank lacks after a change of view, from the holders that the census has named.
class Recovery {
 public:
  /// For a rank that knows its place: the copies that have become its duty.
  Recovery(const Place& place, const Tidings& tidings, const ReplayLog& log);
  /// For a rank that has joined: also all that its replay needs. `may_skip`: it has joined by a
  /// resize, so it needs to know which call the members wait in.
  Recovery(const Place& place, const Tidings& tidings, bool may_skip);

  void on_goods(int from, Goods goods);
  void on_pending(Pending pending);

  bool done() const { return suppliers_.empty() && !peeking_at_; }
  Inheritance& inheritance() { return inheritance_; }
  /// The call that the members wait in, if this rank had to know.
  const std::optional<Pending>& pending() const { return pending_; }
  std::string waits_for() const;

 private:
  Recovery(const Place& place, const Tidings& tidings);

  void order_results(const Catalogue& catalogue, const std::function<bool(Position)>& wants);
  void order_locals(const Catalogue& catalogue, const std::function<bool(int owner)>& wants);
  void send_orders();

  const Place& place_;
  std::map<int, Fetch> orders_;
  std::set<int> suppliers_;
  std::optional<int> peeking_at_;
  Inheritance inheritance_;
  std::optional<Pending> pending_;
};

}  // namespace skipring::features::collectives
