// Who starts which group of new processes, and how the groups become one. Processes are numbered
// with those already present first, then group by group, so timing has no say in any number.
#pragma once

#include <skipring/options.hpp>

#include <string>
#include <vector>

namespace skipring::topology {

struct HostedGroup {
  std::string host;  ///< empty: wherever MPI puts it
  int size = 1;

  bool operator==(const HostedGroup&) const = default;
};

/// The hosts of `options`, never none. Throws `invalid_argument` for a value that cannot work.
std::vector<HostedGroup> parse_hosts(const SpawnOptions& options);

/// Cuts `count` processes into groups. `occupied` names the host of each process already present.
std::vector<HostedGroup> place_groups(int count, const std::vector<HostedGroup>& hosts,
                                      const std::vector<std::string>& occupied);

/// In each step every process present starts one group, and the new ones join in for the next.
/// If not `parallel`, process 0 starts one group per step.
class SpawnPlan {
 public:
  struct Group {
    int first;   ///< the number of its first process
    int parent;  ///< the process that starts it
    int step;
  };
  /// The union led by group `low` takes in, behind itself, the one led by `high`.
  struct Merge {
    int low;
    int high;
  };

  SpawnPlan(int present, const std::vector<int>& sizes, bool parallel);

  const std::vector<Group>& groups() const { return groups_; }
  int steps() const { return groups_.empty() ? 0 : groups_.back().step + 1; }
  /// The groups that `process` starts, in order.
  std::vector<int> started_by(int process) const;
  /// The merges that `group` takes part in, in order. They form a binary tree with group 0 on top,
  /// and each group but that is `high` in exactly one.
  std::vector<Merge> merges_of(int group) const;

 private:
  std::vector<Group> groups_;
};

}  // namespace skipring::topology
