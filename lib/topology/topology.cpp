#include "topology/topology.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <unordered_map>
#include <utility>

namespace skipring::topology {
namespace {

/// `length` positions in a row, from `first` on; on the ring it may wrap around.
struct Stretch {
  int first;
  int length;
};

int step_forward(int from, int steps, int size) {
  return steps < size - from ? from + steps : steps - (size - from);
}

int steps_between(int from, int to, int size) { return to >= from ? to - from : size - from + to; }

int power_of_two_within(int limit) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(limit)));
}

/// Splits a stretch among the links of its first position. `longest_link(from, limit)` is the
/// length of that position's longest link of at most `limit` steps, and a link of one step always
/// exists.
template <class LongestLink>
Branch branch_by_links(int size, int origin, int position, LongestLink longest_link) {
  Branch branch;
  Stretch own{origin, size};
  while (own.first != position) {
    // The position lies in the part of the last link that does not pass it. That part ends at the
    // next longer link, or with the stretch.
    const int link = longest_link(own.first, steps_between(own.first, position, size));
    const int next = longest_link(own.first, link + std::min(link, own.length - 1 - link));
    branch.parent = own.first;
    own = {step_forward(own.first, link, size), (next > link ? next : own.length) - link};
  }

  std::vector<Stretch> parts;
  for (int end = own.length; end > 1;) {
    const int link = longest_link(position, end - 1);
    parts.push_back({step_forward(position, link, size), end - link});
    end = link;
  }
  std::ranges::stable_sort(parts, std::greater{}, &Stretch::length);
  branch.children.reserve(parts.size());
  for (const Stretch& part : parts) branch.children.push_back(part.first);
  return branch;
}

/// Position r links to r + 2^i for each 2^i that divides r; a link that would pass the last
/// position goes to 0.
Branch skip_ring_branch(int size, int origin, int position) {
  return branch_by_links(size, origin, position, [size](int from, int limit) {
    if (from == 0) return power_of_two_within(limit);
    const int longest = std::min(from & -from, size - from);
    return longest <= limit ? longest : power_of_two_within(limit);
  });
}

/// The skip ring's tree of origin 0 is the binomial tree.
Branch binomial_branch(int size, int origin, int position) {
  Branch branch = skip_ring_branch(size, 0, steps_between(origin, position, size));
  if (branch.parent >= 0) branch.parent = step_forward(origin, branch.parent, size);
  for (int& child : branch.children) child = step_forward(origin, child, size);
  return branch;
}

/// Each origin starts with its successor, so that a flood does not converge on position 0.
Branch direct_branch(int size, int origin, int position) {
  if (position != origin) return {.parent = origin, .children = {}};
  Branch branch;
  branch.children.reserve(static_cast<std::size_t>(size - 1));
  for (int steps = 1; steps < size; ++steps) {
    branch.children.push_back(step_forward(origin, steps, size));
  }
  return branch;
}

Route choose_route(int ranks, int nodes, Crossovers crossovers) {
  // With one rank on each node there is nobody to relay to.
  if (nodes >= crossovers.relay_min_nodes && nodes < ranks) return Route::node_relay;
  return ranks <= crossovers.direct_max_ranks ? Route::direct : Route::skip_ring;
}

}  // namespace

Branch heap_branch(int size, int fan_out, int position) {
  Branch branch{.parent = position == 0 ? -1 : (position - 1) / fan_out, .children = {}};
  const std::int64_t first = std::int64_t{position} * fan_out + 1;
  for (std::int64_t child = first; child < first + fan_out && child < size; ++child) {
    branch.children.push_back(static_cast<int>(child));
  }
  return branch;
}

Topology::Topology(Route route, const std::vector<int>& node_of, Crossovers crossovers)
    : route_(route),
      size_(static_cast<int>(node_of.size())),
      direct_max_ranks_(crossovers.direct_max_ranks) {
  if (route != Route::automatic && route != Route::node_relay) return;

  std::vector<Seat> seats;
  std::vector<std::vector<int>> nodes;
  std::unordered_map<int, int> numbers;
  for (int position = 0; position < size_; ++position) {
    const auto [entry, is_new] =
        numbers.try_emplace(node_of[position], static_cast<int>(nodes.size()));
    if (is_new) nodes.emplace_back();
    std::vector<int>& node = nodes[entry->second];
    seats.push_back({entry->second, static_cast<int>(node.size())});
    node.push_back(position);
  }

  if (route == Route::automatic) {
    route_ = choose_route(size_, static_cast<int>(nodes.size()), crossovers);
  }
  if (route_ == Route::node_relay) {
    seats_ = std::move(seats);
    nodes_ = std::move(nodes);
  }
}

Branch Topology::branch(int origin, int position) const {
  assert(0 <= origin && origin < size_ && 0 <= position && position < size_);
  switch (route_) {
    case Route::binomial:
      return binomial_branch(size_, origin, position);
    case Route::direct:
      return direct_branch(size_, origin, position);
    case Route::node_relay:
      return relayed_branch(origin, position);
    default:
      return skip_ring_branch(size_, origin, position);
  }
}

Branch Topology::relayed_branch(int origin, int position) const {
  const Seat source = seats_[origin];
  const Seat seat = seats_[position];
  // A message enters each node at the index that its origin has at home. That shares the relaying
  // among a node's ranks, and each still has only the skip ring's few links to other nodes.
  const auto gate_index = [&](int node) {
    return source.index % static_cast<int>(nodes_[node].size());
  };
  const auto gate = [&](int node) { return nodes_[node][gate_index(node)]; };

  Branch branch;
  if (position == gate(seat.node)) {
    branch = skip_ring_branch(static_cast<int>(nodes_.size()), source.node, seat.node);
    if (branch.parent >= 0) branch.parent = gate(branch.parent);
    for (int& child : branch.children) child = gate(child);
  }

  const std::vector<int>& neighbours = nodes_[seat.node];
  const int count = static_cast<int>(neighbours.size());
  const Branch inside = count <= direct_max_ranks_
                            ? direct_branch(count, gate_index(seat.node), seat.index)
                            : binomial_branch(count, gate_index(seat.node), seat.index);
  if (inside.parent >= 0) branch.parent = neighbours[inside.parent];
  for (const int child : inside.children) branch.children.push_back(neighbours[child]);
  return branch;
}

}  // namespace skipring::topology
