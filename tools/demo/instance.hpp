#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

namespace tsp {

using Length = std::int64_t;

// Within these limits the bounds are computed in 64-bit integers, with no rounding.
constexpr int max_cities = 1000;
constexpr Length max_distance = 10'000'000'000;

struct Place {
  double x, y;
};

/// A symmetric travelling salesman problem. Cities are numbered from 0.
struct Instance {
  std::string name;
  int cities = 0;
  int first_label = 1;            ///< what the file calls city 0
  std::vector<Length> distances;  ///< row by row
  std::vector<Place> places{};    ///< for drawing; empty if the file has only distances

  Length distance(int a, int b) const { return distances[a * cities + b]; }
};

struct Tour {
  std::vector<int> cities;
  Length length = 0;
};

/// The round trip through `cities`, turned so that it starts at city 0 towards its lower neighbour.
Tour make_tour(const Instance& instance, std::vector<int> cities);

/// Cities scattered over a square; the same for a seed on every platform.
Instance random_instance(int cities, unsigned seed);

/// A short tour with no proof: 2-opt, restarted `kicks` times from a disturbed copy of the best.
Tour local_search(const Instance& instance, unsigned seed, int kicks,
                  const std::stop_token& stop = {});

}  // namespace tsp
