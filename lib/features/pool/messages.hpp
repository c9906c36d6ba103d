// What the ranks of a pool say to each other. "Up" is to the parent in the first member's tree, and
// "down" is that member's broadcast.
#pragma once

#include <skipring/error.hpp>

#include "features/objects/object_id.hpp"
#include "features/pool/saver.hpp"

#include <variant>

namespace skipring::features::pool {

using objects::ObjectId;

struct Fault {
  Errc code{};
  std::string text{};
  SKIPRING_FIELDS(code, text)
};

/// How a run has ended. Without a fault, its total is these totals, combined in this order.
struct Result {
  std::vector<Slice> totals{};
  std::optional<Fault> fault{};
  SKIPRING_FIELDS(totals, fault)
};

/// What recovery has to know about one copy of an account.
struct Summary {
  int process = 0;
  int holder = 0;  ///< a process
  Version version = 0;
  std::vector<std::pair<Version, int>> loans{};  ///< with their thieves
  std::vector<LoanId> borrowed{};
  SKIPRING_FIELDS(process, holder, version, loans, borrowed)
};

/// What a pass of the termination wave has found in a subtree.
struct Findings {
  bool active = false;  ///< some rank has got jobs since the pass before
  Result result{};
  std::optional<std::pair<int, std::uint64_t>> roots{};  ///< a rank, and how many it has passed
  bool is_partial = false;                               ///< a Stop has left jobs over
  SKIPRING_FIELDS(active, result, roots, is_partial)
};

namespace message {

struct Bare {
  static std::tuple<> fields() { return {}; }
};

// `offers` are entries of Best and Stop objects, which travel with the jobs that made them.

/// Up: run() has been called.
struct Call {
  std::optional<RunLabel> label;
  SKIPRING_FIELDS(label)
};
/// Down: the run is open.
struct Begin : Call {};
/// Down, about no pool: no more runs begin in this view, because ranks are about to leave.
struct LastBegun : Bare {};
/// From any rank to all.
struct Abort {
  Fault fault;
  SKIPRING_FIELDS(fault)
};
/// Down.
struct End {
  Result result;
  Slice offers{};
  bool is_partial = false;
  SKIPRING_FIELDS(result, offers, is_partial)
};

// Recovery, in the order of its steps.

/// Up.
struct Report {
  std::vector<Summary> summaries;
  SKIPRING_FIELDS(summaries)
};
/// Down.
struct Plan {
  std::vector<std::pair<int, int>> heirs{};  ///< a process that is gone, and whose copy counts
  std::vector<LoanId> recalled{};            ///< the loans that their thieves do not have, sorted
  SKIPRING_FIELDS(heirs, recalled)
};
/// To a keeper.
struct Copy {
  Snapshot account;
  Slice offers;
  SKIPRING_FIELDS(account, offers)
};
/// Up: the keepers of this subtree have their copies.
struct Ready : Bare {};
/// Down.
struct Resume : Bare {};

// Replication.

/// To a keeper.
struct Log {
  std::vector<Step> steps;
  Slice offers;
  SKIPRING_FIELDS(steps, offers)
};
/// The answer to a Copy or a Log.
struct Secured {
  Version version;
  SKIPRING_FIELDS(version)
};
/// From a rank that leaves: its account, and those that it keeps.
struct Will {
  std::vector<Snapshot> accounts;
  Slice offers;
  SKIPRING_FIELDS(accounts, offers)
};

// Stealing.

struct Steal {
  bool lifeline;  ///< it is never refused, but stays until there is something to give
  SKIPRING_FIELDS(lifeline)
};
struct Refusal : Bare {};
struct Loot {
  Version loan;
  bool lifeline;
  std::vector<Parcel> parcels;
  SKIPRING_FIELDS(loan, lifeline, parcels)
};
/// The thief has secured the loot.
struct Receipt {
  Version loan;
  SKIPRING_FIELDS(loan)
};

// Termination.

/// Down: another pass.
struct Probe : Bare {};
/// Up.
struct Idle {
  Findings findings;
  Slice offers;
  SKIPRING_FIELDS(findings, offers)
};

using Body = std::variant<Call, Begin, LastBegun, Abort, End, Report, Plan, Copy, Ready, Resume,
                          Log, Secured, Will, Steal, Refusal, Loot, Receipt, Probe, Idle>;

struct Header {
  std::uint64_t view = 0;  ///< a message that had to wait for the next view is void
  ObjectId pool = 0;
  std::uint64_t run = 0;
  std::uint64_t cut = 0;  ///< the sender's latest in this view
  SKIPRING_FIELDS(view, pool, run, cut)
};

Slice encode(const Header& header, const Body& body);
std::pair<Header, Body> decode(const Slice& bytes);

}  // namespace message
}  // namespace skipring::features::pool
