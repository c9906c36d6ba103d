// An exact answer that shares nothing with the solver: dynamic programming over sets of cities.
#pragma once

#include "demo/instance.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>

namespace test {

inline tsp::Length shortest_by_subsets(const tsp::Instance& instance) {
  const int last = instance.cities - 1;
  if (last == 0) return 0;
  constexpr tsp::Length none = std::numeric_limits<tsp::Length>::max();
  // path[set * last + end] leads from the last city through `set` to `end`.
  std::vector<tsp::Length> path((std::size_t{1} << last) * last, none);
  for (int city = 0; city < last; ++city) {
    path[(1 << city) * last + city] = instance.distance(last, city);
  }
  tsp::Length best = none;
  for (int set = 1; set < 1 << last; ++set) {
    for (int end = 0; end < last; ++end) {
      const tsp::Length length = path[set * last + end];
      if (length == none) continue;
      if (set + 1 == 1 << last) best = std::min(best, length + instance.distance(end, last));
      for (int next = 0; next < last; ++next) {
        if ((set >> next & 1) != 0) continue;
        tsp::Length& longer = path[(set | 1 << next) * last + next];
        longer = std::min(longer, length + instance.distance(end, next));
      }
    }
  }
  return best;
}

/// Distances drawn evenly from `low` to `high`, with no triangle inequality.
inline tsp::Instance random_matrix(int cities, unsigned seed, tsp::Length low, tsp::Length high) {
  std::mt19937_64 random(seed);
  tsp::Instance instance{"matrix", cities, 1, std::vector<tsp::Length>(cities * cities)};
  for (int a = 0; a < cities; ++a) {
    for (int b = 0; b < a; ++b) {
      instance.distances[a * cities + b] = instance.distances[b * cities + a] =
          low + static_cast<tsp::Length>(random() % (high - low + 1));
    }
  }
  return instance;
}

/// Edges of a generalized Petersen graph are short, and the rest long. With 5 or 11 spokes the
/// short ones make no tour although the bound allows one, so the solver has to branch.
inline tsp::Instance petersen(int spokes, unsigned seed) {
  tsp::Instance instance = random_matrix(2 * spokes, seed, 100, 140);
  auto shorten = [&](int a, int b) {
    instance.distances[a * instance.cities + b] -= 100;
    instance.distances[b * instance.cities + a] -= 100;
  };
  for (int i = 0; i < spokes; ++i) {
    shorten(i, (i + 1) % spokes);
    shorten(i, spokes + i);
    shorten(spokes + i, spokes + (i + 2) % spokes);
  }
  return instance;
}

inline void check_is_tour(const tsp::Instance& instance, const tsp::Tour& tour) {
  std::vector<int> all(instance.cities);
  std::iota(all.begin(), all.end(), 0);
  REQUIRE(std::is_permutation(all.begin(), all.end(), tour.cities.begin(), tour.cities.end()));
  tsp::Length length = 0;
  for (int i = 0; i < instance.cities; ++i) {
    length += instance.distance(tour.cities[i], tour.cities[(i + 1) % instance.cities]);
  }
  CHECK(length == tour.length);
}

}  // namespace test
