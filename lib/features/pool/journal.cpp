#include "features/pool/journal.hpp"

namespace skipring::features::pool {
namespace {

constexpr int keeper_count = 2;

void inherit(Account& account, const Account& inheritance) {
  account.parcels.insert(inheritance.parcels.begin(), inheritance.parcels.end());
  account.totals.insert(inheritance.totals.begin(), inheritance.totals.end());
  account.loans.clear();
  account.borrowed.clear();
}

void keep_newer(std::map<int, Account>& copies, int process, Account account) {
  Account& known = copies[process];
  if (account.version >= known.version) known = std::move(account);
}

}  // namespace

Version Journal::record(Step step) {
  own_.apply(step);
  if (!keepers_.empty()) {
    flush_due_ |= !step.settled;  // nothing waits for that
    unsent_.push_back(std::move(step));
  }
  return own_.version;
}

void Journal::flush() {
  if (!std::exchange(flush_due_, false)) return;
  tell_keepers(
      message::Log{std::exchange(unsent_, {}), channel_.peers.offers.changes_since(offers_mark_)});
}

void Journal::tell_keepers(const message::Body& body) const {
  std::vector<int> ranks(keepers_.size());
  std::ranges::transform(keepers_, ranks.begin(), &Keeper::rank);
  channel_.send(ranks, body);
}

bool Journal::may_tell(int rank, Version version) const {
  return std::ranges::all_of(keepers_, [&](const Keeper& keeper) {
    return keeper.rank == rank || keeper.secured >= version;
  });
}

void Journal::on_log(int from, const message::Log& log) {
  const auto copy = logged_.find(channel_.peers.layout->process_of(from));
  if (copy == logged_.end()) throw wire::Malformed("a pool's log came to a rank that is no keeper");
  channel_.merge(log.offers);
  for (const Step& step : log.steps) copy->second.apply(step);
  channel_.send(from, message::Secured{copy->second.version});
}

void Journal::on_secured(int from, Version version) {
  for (Keeper& keeper : keepers_) {
    if (keeper.rank == from) keeper.secured = version;
  }
}

void Journal::bequeath(std::span<const int> heirs) {
  message::Will will{{own_.snapshot(channel_.peers.process)}, channel_.peers.offers.snapshot()};
  for (const auto& [process, copy] : logged_) will.accounts.push_back(copy.snapshot(process));
  channel_.send(heirs, std::move(will));
}

void Journal::on_will(const message::Will& will) {
  channel_.merge(will.offers);
  for (const Snapshot& account : will.accounts) {
    keep_newer(copies_, account.process, Account(account));
  }
}

void Journal::suspend() {
  keepers_.clear();
  unsent_.clear();
  flush_due_ = false;
  prepared_.clear();
  for (auto& [process, copy] : std::exchange(logged_, {})) {
    keep_newer(copies_, process, std::move(copy));
  }
}

void Journal::prepare(const Account& inheritance) {
  const Peers& peers = channel_.peers;
  if (!peers.survives()) return;
  for (const int rank : peers.layout->placement().keepers(peers.rank, keeper_count)) {
    keepers_.push_back({rank});
  }
  Account next = own_;
  inherit(next, inheritance);
  offers_mark_ = 0;
  tell_keepers(
      message::Copy{next.snapshot(peers.process), peers.offers.changes_since(offers_mark_)});
}

void Journal::on_copy(int from, const message::Copy& copy) {
  channel_.merge(copy.offers);
  prepared_[copy.account.process] = Account(copy.account);
  channel_.send(from, message::Secured{copy.account.version});
}

int Journal::awaited_keeper() const {
  const auto silent =
      std::ranges::find_if(keepers_, [](const Keeper& keeper) { return !keeper.secured; });
  return silent == keepers_.end() ? -1 : silent->rank;
}

void Journal::resume(const Account& inheritance) {
  inherit(own_, inheritance);
  copies_.clear();
  logged_ = std::exchange(prepared_, {});
}

}  // namespace skipring::features::pool
