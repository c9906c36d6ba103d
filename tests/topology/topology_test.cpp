#include "topology/topology.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>
#include <set>

namespace skipring::topology {
namespace {

Topology on_one_node(Route route, int size) { return {route, std::vector<int>(size, 0), {}}; }

/// One origin's whole tree, found by following the children from the origin.
struct Tree {
  std::vector<int> parent;
  std::vector<int> depth;
  std::vector<int> subtree;
  std::vector<std::vector<int>> children;
  /// Each position was reached once, by the parent that it names itself.
  bool sound = true;

  Tree(const Topology& topology, int origin)
      : parent(topology.size(), -1),
        depth(topology.size(), -1),
        subtree(topology.size(), 1),
        children(topology.size()) {
    std::vector<int> reached{origin};
    depth[origin] = 0;
    for (std::size_t next = 0; next < reached.size() && sound; ++next) {
      const int position = reached[next];
      Branch branch = topology.branch(origin, position);
      sound = branch.parent == parent[position];
      for (const int child : branch.children) {
        sound = sound && depth.at(child) < 0;
        parent[child] = position;
        depth[child] = depth[position] + 1;
        reached.push_back(child);
      }
      children[position] = std::move(branch.children);
    }
    sound = sound && std::ssize(reached) == topology.size();
    for (std::size_t i = reached.size() - 1; sound && i > 0; --i) {
      subtree[parent[reached[i]]] += subtree[reached[i]];
    }
  }

  int height() const { return std::ranges::max(depth); }
  bool sends_to_largest_first() const {
    return std::ranges::all_of(children, [&](const std::vector<int>& list) {
      return std::ranges::is_sorted(list, std::greater{}, [&](int c) { return subtree[c]; });
    });
  }
};

/// The skip ring as it is defined, with no short cut: `first` covers `length` positions.
void cover(int size, int first, int length, std::vector<int>& parent) {
  std::set<int, std::greater<>> distances;
  for (int step = 1; step < 2 * size && first % step == 0; step *= 2) {
    const int link = first + step < size ? first + step : 0;
    distances.insert((link - first + size) % size);
  }
  for (const int distance : distances) {
    if (distance == 0 || distance >= length) continue;
    const int child = (first + distance) % size;
    parent[child] = first;
    cover(size, child, length - distance, parent);
    length = distance;
  }
}

std::vector<int> sizes_to_try() {
  std::vector<int> sizes(70);
  std::iota(sizes.begin(), sizes.end(), 1);
  sizes.insert(sizes.end(), {127, 128, 129, 130});
  return sizes;
}

TEST_CASE("the skip ring follows its definition for every origin") {
  for (const int size : sizes_to_try()) {
    const Topology topology = on_one_node(Route::skip_ring, size);
    for (int origin = 0; origin < size; ++origin) {
      INFO("size ", size, ", origin ", origin);
      const Tree tree(topology, origin);
      REQUIRE(tree.sound);
      REQUIRE(tree.sends_to_largest_first());
      std::vector<int> expected(size, -1);
      cover(size, origin, size, expected);
      REQUIRE(tree.parent == expected);
    }
  }
}

TEST_CASE("a binomial tree is as deep as the distance from the origin has bits set") {
  for (int size = 1; size <= 40; ++size) {
    const Topology topology = on_one_node(Route::binomial, size);
    for (int origin = 0; origin < size; ++origin) {
      INFO("size ", size, ", origin ", origin);
      const Tree tree(topology, origin);
      REQUIRE(tree.sound);
      REQUIRE(tree.sends_to_largest_first());
      std::vector<int> expected(size);
      for (int i = 0; i < size; ++i) expected[(origin + i) % size] = std::popcount(unsigned(i));
      REQUIRE(tree.depth == expected);
    }
  }
}

TEST_CASE("on the direct route the origin sends to everyone") {
  for (int size = 1; size <= 20; ++size) {
    for (int origin = 0; origin < size; ++origin) {
      const Tree tree(on_one_node(Route::direct, size), origin);
      REQUIRE(tree.sound);
      REQUIRE(std::ssize(tree.children[origin]) == size - 1);
    }
  }
}

TEST_CASE("the skip ring of 1,024 ranks has two links per rank and a depth of 18") {
  const Topology topology = on_one_node(Route::skip_ring, 1024);
  std::set<std::pair<int, int>> links;
  int height = 0;
  for (const int origin : {0, 1, 2, 3, 255, 256, 511, 512, 513, 700, 1023}) {
    const Tree tree(topology, origin);
    REQUIRE(tree.sound);
    height = std::max(height, tree.height());
    for (int position = 0; position < 1024; ++position) {
      if (position != origin) links.emplace(tree.parent[position], position);
    }
  }
  CHECK(height == 18);
  CHECK(links.size() <= 2 * 1024);
}

TEST_CASE("parents and children agree at a million ranks") {
  constexpr int size = 1'000'003;
  std::mt19937 random(1);
  for (const Route route : {Route::skip_ring, Route::binomial}) {
    const Topology topology = on_one_node(route, size);
    for (int sample = 0; sample < 100; ++sample) {
      const int origin = static_cast<int>(random() % size);
      int hops = 0;
      for (int at = static_cast<int>(random() % size); at != origin; ++hops) {
        REQUIRE(hops < 40);
        const int parent = topology.branch(origin, at).parent;
        REQUIRE(std::ranges::count(topology.branch(origin, parent).children, at) == 1);
        at = parent;
      }
    }
  }
}

TEST_CASE("a relayed broadcast enters each node once, however uneven and interleaved they are") {
  std::mt19937 random(2);
  for (int layout = 0; layout < 200; ++layout) {
    std::vector<int> node_of(1 + random() % 40);
    const unsigned names = 1 + random() % 12;
    for (int& node : node_of) node = 7 * static_cast<int>(random() % (1 + random() % names)) - 20;
    if (layout % 2 == 0) std::ranges::sort(node_of);
    const Topology topology(Route::node_relay, node_of, {});
    for (int origin = 0; origin < topology.size(); ++origin) {
      INFO("layout ", layout, ", origin ", origin);
      const Tree tree(topology, origin);
      REQUIRE(tree.sound);
      std::multiset<int> entered{node_of[origin]};
      for (int position = 0; position < topology.size(); ++position) {
        if (position != origin && node_of[tree.parent[position]] != node_of[position]) {
          entered.insert(node_of[position]);
        }
      }
      const std::set<int> all(node_of.begin(), node_of.end());
      REQUIRE(std::ranges::equal(entered, all));
    }
  }
}

TEST_CASE("between nodes a relayed broadcast takes the skip ring") {
  constexpr int nodes = 11;
  constexpr int per_node = 3;
  std::vector<int> node_of(nodes * per_node);
  for (int i = 0; i < nodes * per_node; ++i) node_of[i] = i / per_node;
  const Topology relay(Route::node_relay, node_of, {});
  for (int origin = 0; origin < relay.size(); ++origin) {
    const Tree tree(relay, origin);
    const Tree ring(on_one_node(Route::skip_ring, nodes), node_of[origin]);
    for (int node = 0; node < nodes; ++node) {
      if (node == node_of[origin]) continue;
      const int index = origin % per_node;
      REQUIRE(tree.parent[node * per_node + index] == ring.parent[node] * per_node + index);
    }
  }
}

TEST_CASE("the automatic route follows the crossovers") {
  const auto chosen = [](const std::vector<int>& node_of, Crossovers crossovers) {
    return Topology(Route::automatic, node_of, crossovers).route();
  };
  const Crossovers crossovers{.direct_max_ranks = 3, .relay_min_nodes = 3};
  CHECK(chosen({0}, crossovers) == Route::direct);
  CHECK(chosen({0, 0, 0}, crossovers) == Route::direct);
  CHECK(chosen({0, 0, 0, 0}, crossovers) == Route::skip_ring);
  CHECK(chosen({0, 0, 1, 1}, crossovers) == Route::skip_ring);
  CHECK(chosen({0, 2, 1, 2}, crossovers) == Route::node_relay);
  CHECK(chosen({0, 1, 2}, crossovers) == Route::direct);
  CHECK(chosen({0, 1, 2, 3}, crossovers) == Route::skip_ring);
  CHECK(chosen({0, 0, 0, 0}, {.direct_max_ranks = 4, .relay_min_nodes = 3}) == Route::direct);
  CHECK(chosen({0, 0, 1}, {.direct_max_ranks = 4, .relay_min_nodes = 2}) == Route::node_relay);
  CHECK(Topology(Route::binomial, {0, 0, 1}, crossovers).route() == Route::binomial);
}

}  // namespace
}  // namespace skipring::topology
