#include "instance.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

namespace tsp {
namespace {

// Reverses stretches of the tour for as long as that shortens it.
void two_opt(const Instance& instance, std::vector<int>& tour) {
  const int n = instance.cities;
  for (bool improved = true; improved;) {
    improved = false;
    for (int i = 0; i + 2 < n; ++i) {
      for (int j = i + 2; j < (i == 0 ? n - 1 : n); ++j) {
        const int a = tour[i], b = tour[i + 1], c = tour[j], d = tour[j + 1 < n ? j + 1 : 0];
        if (instance.distance(a, c) + instance.distance(b, d) <
            instance.distance(a, b) + instance.distance(c, d)) {
          std::reverse(tour.begin() + i + 1, tour.begin() + j + 1);
          improved = true;
        }
      }
    }
  }
}

// Swaps two neighbouring stretches, a change that 2-opt does not simply undo.
void kick(std::vector<int>& tour, std::mt19937& random) {
  std::array<std::vector<int>::iterator, 3> cuts;
  for (auto& cut : cuts) cut = tour.begin() + static_cast<int>(random() % (tour.size() + 1));
  std::sort(cuts.begin(), cuts.end());
  std::rotate(cuts[0], cuts[1], cuts[2]);
}

}  // namespace

Tour make_tour(const Instance& instance, std::vector<int> cities) {
  std::rotate(cities.begin(), std::find(cities.begin(), cities.end(), 0), cities.end());
  if (cities.size() > 2 && cities[1] > cities.back()) {
    std::reverse(cities.begin() + 1, cities.end());
  }
  Length length = 0;
  for (std::size_t i = 0; i < cities.size(); ++i) {
    length += instance.distance(cities[i], cities[(i + 1) % cities.size()]);
  }
  return {std::move(cities), length};
}

Instance random_instance(int cities, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<std::array<double, 2>> points(cities);
  for (auto& point : points) {
    for (double& coordinate : point) coordinate = static_cast<double>(random() % 10000);
  }
  Instance instance{.name = "random map", .cities = cities, .distances = {}};
  for (const auto& a : points) {
    instance.places.push_back({a[0], a[1]});
    for (const auto& b : points) {
      instance.distances.push_back(std::llround(std::hypot(a[0] - b[0], a[1] - b[1])));
    }
  }
  return instance;
}

Tour local_search(const Instance& instance, unsigned seed, int kicks, const std::stop_token& stop) {
  std::mt19937 random(seed);
  std::vector<int> order(instance.cities);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random() % i]);
  two_opt(instance, order);
  Tour best = make_tour(instance, order);
  for (int i = 0; i < kicks && !stop.stop_requested(); ++i) {
    order = best.cities;
    kick(order, random);
    two_opt(instance, order);
    Tour tour = make_tour(instance, order);
    if (tour.length <= best.length) best = std::move(tour);
  }
  return best;
}

}  // namespace tsp
