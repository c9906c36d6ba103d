// This process's account, the log of its steps to its keepers, and the copies that it keeps for
// others. A step is *secured* once the keepers have it.
//
// Invariant: each copy of an account is that account after some of its steps, the secured ones at
// least.
#pragma once

#include "features/pool/peers.hpp"

namespace skipring::features::pool {

class Journal {
 public:
  explicit Journal(const Channel& channel) : channel_(channel) {}

  const Account& own() const { return own_; }
  ParcelId make_id() { return next_id_++; }
  Version record(Step step);
  /// Sends the steps so far.
  void flush();
  /// Whether news of a step that has been flushed may go to `rank`. If that is a keeper, the step
  /// gets there first.
  bool may_tell(int rank, Version version) const;

  void on_log(int from, const message::Log& log);
  void on_secured(int from, Version version);

  /// Sends all that this process has to ranks that stay. Nothing may change afterwards.
  void bequeath(std::span<const int> heirs);
  void on_will(const message::Will& will);

  // For recovery.

  /// Stops the log. The copies stay as they are.
  void suspend();
  /// By process: the newest of each, from logs and wills.
  const std::map<int, Account>& copies() const { return copies_; }
  /// Gives the new view's keepers this account as it will be: with `inheritance`, without loans.
  void prepare(const Account& inheritance);
  void on_copy(int from, const message::Copy& copy);
  /// A keeper that has yet to answer prepare(), or -1.
  int awaited_keeper() const;
  /// Makes all that come true, and drops the old copies.
  void resume(const Account& inheritance);

 private:
  struct Keeper {
    int rank;
    std::optional<Version> secured{};
  };

  void tell_keepers(const message::Body& body) const;

  const Channel& channel_;
  Account own_;
  ParcelId next_id_ = 0;
  std::vector<Keeper> keepers_;
  std::vector<Step> unsent_;
  bool flush_due_ = false;
  std::uint64_t offers_mark_ = 0;
  std::map<int, Account> copies_;
  std::map<int, Account> logged_;    // the copies whose logs come here, until suspend()
  std::map<int, Account> prepared_;  // the same, for after the recovery
};

}  // namespace skipring::features::pool
