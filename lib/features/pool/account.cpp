#include "features/pool/account.hpp"

#include <algorithm>

namespace skipring::features::pool {

std::uint64_t jobs_in(const std::vector<Parcel>& parcels) {
  std::uint64_t jobs = 0;
  for (const Parcel& parcel : parcels) jobs += parcel.count;
  return jobs;
}

bool has_borrowed(const std::vector<LoanId>& borrowed, LoanId loan) {
  const auto latest = std::ranges::lower_bound(borrowed, loan);
  return latest != borrowed.end() && latest->first == loan.first;
}

Account::Account(const Snapshot& snapshot)
    : loans(snapshot.loans.begin(), snapshot.loans.end()),
      borrowed(snapshot.borrowed.begin(), snapshot.borrowed.end()) {
  apply({.added = snapshot.parcels});
  for (const auto& [worker, total] : snapshot.totals) totals[worker] = wire::compact(total);
  version = snapshot.version;
}

Snapshot Account::snapshot(int process) const {
  return {process,
          version,
          {parcels.begin(), parcels.end()},
          {totals.begin(), totals.end()},
          {loans.begin(), loans.end()},
          {borrowed.begin(), borrowed.end()}};
}

void Account::apply(const Step& step) {
  ++version;
  Loan* loan = step.lent_to ? &(loans[version] = Loan{*step.lent_to}) : nullptr;
  for (const ParcelId id : step.removed) {
    auto parcel = parcels.extract(id);
    if (!parcel) throw wire::Malformed("a pool's step removes jobs that are not there");
    if (loan != nullptr) loan->parcels.push_back(std::move(parcel.mapped()));
  }
  for (const auto& [id, parcel] : step.added) {
    parcels.emplace_hint(parcels.end(), id,
                         Parcel{parcel.priority, parcel.count, wire::compact(parcel.jobs)});
  }
  if (step.total) totals[step.total->first] = wire::compact(step.total->second);
  if (step.borrowed) borrowed[step.borrowed->first] = step.borrowed->second;
  if (step.settled) loans.erase(*step.settled);
}

}  // namespace skipring::features::pool
