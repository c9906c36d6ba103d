// Who keeps copies of whose data, so that they outlast the loss of a node.
#pragma once

#include <vector>

namespace skipring::topology {

/// The ranks stand in a ring, node after node, and a rank's keepers follow it at strides of the
/// fullest node's size. So equally full nodes share the copies evenly, and so do all if there are
/// many. On a single node the keepers are the next ranks. Immutable, so ranks may share it.
class Placement {
 public:
  /// Equal numbers in `node_of_rank` mean the same node, and -1 is a rank without a process.
  explicit Placement(const std::vector<int>& node_of_rank);

  /// `count` ranks other than `owner`, or all. One is on the owner's node only if every rank of the
  /// other nodes is among them. No two share a node if none has over 1 / (count + 1) of the ranks.
  std::vector<int> keepers(int owner, int count) const;
  /// The ranks that have `keeper` among their `count` keepers.
  std::vector<int> wards(int keeper, int count) const;

 private:
  struct Seat {
    int place = -1;  ///< in the ring
    int node_begin = 0, node_end = 0;
  };

  int size() const { return static_cast<int>(ring_.size()); }
  bool strides_fit(int count) const { return count < size() / stride_; }

  std::vector<int> ring_;
  std::vector<Seat> seats_;  // by rank
  int stride_ = 1;
};

}  // namespace skipring::topology
