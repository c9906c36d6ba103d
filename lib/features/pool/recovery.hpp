// Brings a run into a view: its first, or one that has lost or gained ranks.
//
// 1. Members report their accounts, and their copies of those that are gone. Loans stand still.
// 2. The root plans: who inherits each account, and which loans never reached their thieves.
// 3. Members give their new keepers their accounts as they will be.
// 4. When all have, the root's Resume makes the plan true.
//
// Invariant: nothing changes before Resume, which all survivors get or none. So if this view ends
// too, either the old accounts and copies are all intact, or the new ones are all complete. Workers
// go on throughout, since their steps touch no other account.
#pragma once

#include "features/pool/journal.hpp"

namespace skipring::features::pool {

class Recovery {
 public:
  /// `basis` is that of a run that this rank joins.
  Recovery(const Channel& channel, Journal& journal, std::shared_ptr<const protocol::Layout> basis)
      : channel_(channel), journal_(journal), basis_(std::move(basis)) {}

  /// The view whose members have accounts; null until the first Resume.
  const std::shared_ptr<const protocol::Layout>& basis() const { return basis_; }
  bool is_over() const { return stage_ == Stage::over; }
  /// For the stall report: the rank that it waits for, or -1.
  int awaited() const;

  /// Starts again at step 1, or without a basis waits for start().
  void restart();
  /// Goes on at step 3.
  void start(const Share& share);
  void on_report(int from, message::Report report);
  void on_plan(const message::Plan& plan);
  void on_ready(int from) { ready_.answer(from); }
  /// Returns the parcels that this rank has gained.
  std::map<ParcelId, Parcel> on_resume();
  void advance();

 private:
  enum class Stage { starting, reporting, reported, copying, ready, over };

  void summarize(int process, const Account& account);
  message::Body plan() const;
  void recall(int process, const Account& account, const message::Plan& plan);
  void inherit(const Parcel& parcel) { inheritance_.parcels[journal_.make_id()] = parcel; }

  const Channel& channel_;
  Journal& journal_;
  std::shared_ptr<const protocol::Layout> basis_;
  Stage stage_ = Stage::reporting;
  Children reports_, ready_;
  std::vector<Summary> summaries_;
  Account inheritance_;
  std::vector<std::pair<int, std::uint64_t>> estates_;  // the jobs inherited from each rank
};

}  // namespace skipring::features::pool
