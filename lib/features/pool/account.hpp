// What one process contributes to a run, as bytes: the state that its keepers replicate.
//
// Invariant: after any number of its steps, an account's totals hold the adds of whole jobs, and
// its parcels and loans hold exactly those jobs' children that have not been run.
#pragma once

#include "wire/codec.hpp"

#include <map>

namespace skipring::features::pool {

using wire::Slice;
using ParcelId = std::uint64_t;
/// How many steps an account has taken.
using Version = std::uint64_t;

/// Packed jobs of one priority, which move together.
struct Parcel {
  std::int64_t priority = 0;
  std::uint32_t count = 0;  ///< 0 stands for the roots, which every caller of run() has
  Slice jobs{};
  SKIPRING_FIELDS(priority, count, jobs)
};

std::uint64_t jobs_in(const std::vector<Parcel>& parcels);

/// Parcels that a thief has been given, until it has secured them. The version of the step that
/// made the loan is its number.
struct Loan {
  int thief = 0;  ///< a process
  std::vector<Parcel> parcels{};
  SKIPRING_FIELDS(thief, parcels)
};

/// The victim's process, and the loan's number.
using LoanId = std::pair<int, Version>;
/// `borrowed` is that of the loan's thief, as in a Snapshot.
bool has_borrowed(const std::vector<LoanId>& borrowed, LoanId loan);
/// A process, and the index of one of its workers.
using WorkerId = std::pair<int, int>;

/// One atomic change of an account.
struct Step {
  std::vector<ParcelId> removed{};
  std::vector<std::pair<ParcelId, Parcel>> added{};
  std::optional<std::pair<WorkerId, Slice>> total{};
  std::optional<int> lent_to{};      ///< the thief that gets what is removed
  std::optional<LoanId> borrowed{};  ///< where what is added comes from
  std::optional<Version> settled{};  ///< a loan that its thief has secured
  SKIPRING_FIELDS(removed, added, total, lent_to, borrowed, settled)
};

/// An account as it travels.
struct Snapshot {
  int process = 0;
  Version version = 0;
  std::vector<std::pair<ParcelId, Parcel>> parcels{};
  std::vector<std::pair<WorkerId, Slice>> totals{};
  std::vector<std::pair<Version, Loan>> loans{};
  std::vector<LoanId> borrowed{};
  SKIPRING_FIELDS(process, version, parcels, totals, loans, borrowed)
};

struct Account {
  Account() = default;
  explicit Account(const Snapshot& snapshot);

  Snapshot snapshot(int process) const;
  void apply(const Step& step);

  Version version = 0;
  std::map<ParcelId, Parcel> parcels;  ///< also those that workers have taken, until they commit
  std::map<WorkerId, Slice> totals;    ///< all that each worker has added
  std::map<Version, Loan> loans;
  std::map<int, Version> borrowed;  ///< the latest loan of each victim; they arrive in order
};

}  // namespace skipring::features::pool
