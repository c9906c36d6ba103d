#include "topology/spawn_plan.hpp"

#include <skipring/error.hpp>

#include <doctest/doctest.h>

#include <bit>
#include <numeric>
#include <set>

using skipring::topology::parse_hosts;
using skipring::topology::place_groups;
using skipring::topology::SpawnPlan;
using HostedGroups = std::vector<skipring::topology::HostedGroup>;

TEST_CASE("the steps of a spawn grow with the logarithm of the number of groups") {
  for (int groups = 1; groups <= 130; ++groups) {
    const std::vector<int> ones(groups, 1);
    REQUIRE(SpawnPlan(1, ones, true).steps() == std::bit_width(static_cast<unsigned>(groups)));
    REQUIRE(SpawnPlan(1, ones, false).steps() == groups);
  }
  CHECK(SpawnPlan(4, std::vector(24, 4), true).steps() == 2);
  CHECK(SpawnPlan(4, std::vector(25, 4), true).steps() == 3);
}

TEST_CASE("each group is started by a process that is there and free, and is numbered in order") {
  for (int present = 1; present <= 5; ++present) {
    std::vector<int> sizes;
    for (int count = 1; count <= 40; ++count) {
      sizes.push_back(1 + count * 7 % 3);
      const SpawnPlan plan(present, sizes, true);
      std::vector<int> born(present, -1);
      std::set<std::pair<int, int>> busy;
      for (int index = 0; index < count; ++index) {
        const auto& group = plan.groups()[index];
        REQUIRE(group.first == std::ssize(born));
        REQUIRE(born.at(group.parent) < group.step);
        REQUIRE(busy.emplace(group.parent, group.step).second);
        born.insert(born.end(), sizes[index], group.step);
      }
    }
  }
  CHECK(SpawnPlan(1, std::vector(7, 1), true).started_by(1) == std::vector{2, 4});
}

TEST_CASE("the merges bring any number of groups together in order") {
  for (int count = 1; count <= 70; ++count) {
    const SpawnPlan plan(1, std::vector(count, 1), true);
    std::vector<std::vector<SpawnPlan::Merge>> todo;
    std::vector<std::vector<int>> unions;
    for (int group = 0; group < count; ++group) {
      todo.push_back(plan.merges_of(group));
      unions.push_back({group});
    }
    // A merge happens only when it is next for every group of both sides.
    for (int round = 0; (1 << round) < count; ++round) {
      for (int low = 0; low + (1 << round) < count; low += 2 << round) {
        const int high = low + (1 << round);
        unions[low].insert(unions[low].end(), unions[high].begin(), unions[high].end());
        for (const int group : unions[low]) {
          REQUIRE(todo[group].at(0).low == low);
          REQUIRE(todo[group].at(0).high == high);
          todo[group].erase(todo[group].begin());
        }
      }
    }
    std::vector<int> all(count);
    std::iota(all.begin(), all.end(), 0);
    REQUIRE(unions[0] == all);
    for (const auto& merges : todo) REQUIRE(merges.empty());
  }
}

TEST_CASE("groups go to the hosts that are least full") {
  const auto hosts = parse_hosts({.hosts = {"a:3", "b", "c:1"}, .group_size = 2});
  CHECK(place_groups(8, hosts, {}) == HostedGroups{{"a", 3}, {"b", 2}, {"c", 1}, {"a", 2}});
  CHECK(place_groups(3, hosts, {"a", "a", "a", "x"}) == HostedGroups{{"b", 2}, {"c", 1}});
  CHECK(place_groups(3, parse_hosts({.group_size = 2}), {"x"}) == HostedGroups{{"", 2}, {"", 1}});
  CHECK(place_groups(4, parse_hosts({.hosts = {":1", ":3"}}), {}) ==
        HostedGroups{{"", 1}, {"", 3}});
}

TEST_CASE("hosts and group sizes that cannot work are named") {
  CHECK_THROWS_WITH(parse_hosts({.group_size = 0}), doctest::Contains("group_size is 0"));
  for (const std::string entry : {"", "a:", "a:0", "a:2x", "a,b", "a b", "-a", "a:99999999999"}) {
    CHECK_THROWS_WITH_AS(parse_hosts({.hosts = {entry}}),
                         doctest::Contains(("'" + entry + "'").c_str()), skipring::Error);
  }
}
