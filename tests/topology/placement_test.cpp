#include "topology/placement.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <set>

namespace skipring::topology {
namespace {

std::vector<int> nodes_of_sizes(const std::vector<int>& sizes) {
  std::vector<int> node_of;
  for (int node = 0; const int size : sizes) node_of.insert(node_of.end(), size, node++);
  return node_of;
}

TEST_CASE("on one node, a rank's keepers are the next ranks") {
  const Placement placement({7, 7, -1, 7, 7});
  CHECK(placement.keepers(1, 2) == std::vector{3, 4});
  CHECK(placement.keepers(4, 9) == std::vector{0, 1, 3});
  CHECK(placement.wards(0, 2) == std::vector{4, 3});
}

TEST_CASE("keepers are on other nodes as far as those have ranks, however ranks are spread") {
  constexpr int ranks = 6, nodes = 3;
  for (int spread = 0; spread < 729; ++spread) {
    std::vector<int> node_of;
    for (int rest = spread; std::ssize(node_of) < ranks; rest /= nodes)
      node_of.push_back(rest % nodes);
    const Placement placement(node_of);
    const int count = 1 + spread % 4;
    std::map<int, std::set<int>> wards;
    for (int owner = 0; owner < ranks; ++owner) {
      const std::vector<int> keepers = placement.keepers(owner, count);
      const auto is_elsewhere = [&](int node) { return node != node_of[owner]; };
      const auto node = [&](int rank) { return node_of[rank]; };
      for (const int keeper : keepers) REQUIRE(wards[keeper].insert(owner).second);
      REQUIRE(std::ssize(keepers) == count);
      REQUIRE_FALSE(wards[owner].contains(owner));
      REQUIRE(std::ranges::count_if(keepers, is_elsewhere, node) ==
              std::min<std::ptrdiff_t>(count, std::ranges::count_if(node_of, is_elsewhere)));
    }
    for (int keeper = 0; keeper < ranks; ++keeper) {
      REQUIRE(std::ranges::is_permutation(placement.wards(keeper, count), wards[keeper]));
    }
  }
}

TEST_CASE("all ranks keep equally many copies on equal nodes, and beside a lone replacement") {
  for (const auto& sizes : {std::vector{8, 8}, {8, 8, 8}, {8, 7, 8, 1}}) {
    const std::vector<int> node_of = nodes_of_sizes(sizes);
    const Placement placement(node_of);
    for (int rank = 0; rank < std::ssize(node_of); ++rank) {
      CHECK(placement.wards(rank, 2).size() == 2);
      const std::vector<int> keepers = placement.keepers(rank, 2);
      CHECK((node_of[keepers[0]] != node_of[keepers[1]]) == (sizes.size() > 2));
    }
  }
}

}  // namespace
}  // namespace skipring::topology
