// Who sends to whom. Positions are 0 to size - 1: a view's members in rank order, without gaps.
#pragma once

#include <skipring/tuning.hpp>

#include <vector>

namespace skipring::topology {

/// One position's place in the tree of one origin.
struct Branch {
  int parent = -1;            ///< -1 for the origin itself
  std::vector<int> children;  ///< in the order of sending: other nodes, then the largest subtree
};

/// The place of `position` in the tree whose root is 0, and whose levels fill up in order.
Branch heap_branch(int size, int fan_out, int position);

/// Where Route::automatic changes its choice.
struct Crossovers {
  int direct_max_ranks = 4;
  int relay_min_nodes = 2;
};

/// The trees of all origins on one route. Immutable, so ranks may share it.
class Topology {
 public:
  /// `node_of` has one entry per position; equal numbers mean the same node.
  Topology(Route route, const std::vector<int>& node_of, Crossovers crossovers);

  /// Never Route::automatic.
  Route route() const { return route_; }
  int size() const { return size_; }
  /// Takes O(log size) steps, and one more for each child.
  Branch branch(int origin, int position) const;

 private:
  struct Seat {
    int node;
    int index;  ///< among the positions of that node
  };

  Branch relayed_branch(int origin, int position) const;

  Route route_;
  int size_;
  int direct_max_ranks_;
  // Filled only for Route::node_relay. Nodes are numbered in the order of their first positions.
  std::vector<Seat> seats_;
  std::vector<std::vector<int>> nodes_;
};

}  // namespace skipring::topology
