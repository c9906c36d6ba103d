#pragma once

#include "protocol/types.hpp"
#include "topology/placement.hpp"

#include <memory>
#include <vector>

namespace skipring::protocol {

/// Which process plays which part. Processes agree on each roster before they use it.
struct Roster {
  std::uint64_t epoch = 0;      ///< frames carry it, and count only under the same roster
  std::vector<int> process_of;  ///< by rank; -1 for a gap
  std::vector<int> spares;      ///< processes, in the order in which they will be used
  std::vector<int> node_of;     ///< by process, for all that the job ever had
  SKIPRING_FIELDS(epoch, process_of, spares, node_of)

  /// The roster at the start: the last `spares` processes stand by.
  static Roster first(std::vector<int> node_of, int spares);
  /// -1 for a gap.
  std::vector<int> node_of_ranks() const;
};

/// One process's place in the tree of one origin, as processes.
using Tree = topology::Branch;

/// A roster with its look-up tables and routes. Immutable, so a simulation's ranks may share one.
class Layout {
 public:
  /// Throws wire::Malformed if the roster contradicts itself.
  Layout(Roster roster, const Config& config);

  const Roster& roster() const { return roster_; }
  Route route() const { return topology_.route(); }
  int size() const { return static_cast<int>(roster_.process_of.size()); }
  /// The ranks that have a process, ascending.
  const std::vector<int>& members() const { return members_; }
  /// The members' processes in rank order, then the spares.
  const std::vector<int>& processes() const { return processes_; }

  /// Which members keep copies for which.
  const topology::Placement& placement() const { return placement_; }

  /// These three give -1 for what is not in the roster.
  int process_of(int rank) const;
  int rank_of(int process) const;
  int index_of(int process) const;  ///< in processes()

  /// `process` and the rank `origin` must be members.
  Tree tree(int origin, int process) const;
  /// The processes 1, 2, 4 ... places away on either side. News that floods these links reaches
  /// everyone, even past many dead processes.
  std::vector<int> neighbours(int process) const;

 private:
  Roster roster_;
  std::vector<int> members_;
  std::vector<int> processes_;
  std::vector<int> index_of_;
  topology::Topology topology_;
  topology::Placement placement_;
};

}  // namespace skipring::protocol
