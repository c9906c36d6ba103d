#include "branch.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace tsp {
namespace {

using Use = Edge::Use;

// Penalties are whole multiples of 1/scale of a distance, so a bound is exact.
constexpr Length scale = 1024;
constexpr double max_penalty = 100.0 * max_distance * scale;
constexpr Length lowest = std::numeric_limits<Length>::min();
constexpr Length highest = std::numeric_limits<Length>::max();

// Tour lengths are whole numbers, so a bound may be rounded up.
Length round_up(Length scaled) { return scaled / scale + (scaled % scale > 0 ? 1 : 0); }

// Draws what follows from each city having two edges, on one cycle. False if no tour is left.
bool tighten(int cities, std::vector<Edge>& edges) {
  for (bool changed = true; changed;) {
    std::erase_if(edges, [](const Edge& edge) { return edge.use == Use::excluded; });
    std::vector<int> allowed(cities), required(cities);
    // For the two ends of each path of required edges: the other end, and the number of cities.
    std::vector<int> far_end(cities), path_size(cities, 1);
    std::iota(far_end.begin(), far_end.end(), 0);
    for (const auto [a, b, use] : edges) {
      ++allowed[a];
      ++allowed[b];
      if (use != Use::required) continue;
      if (++required[a] > 2 || ++required[b] > 2) return false;
      if (far_end[a] == b) {
        if (path_size[a] < cities) return false;
        continue;
      }
      const int left = far_end[a], right = far_end[b], size = path_size[a] + path_size[b];
      far_end[left] = right;
      far_end[right] = left;
      path_size[left] = path_size[right] = size;
    }
    if (*std::min_element(allowed.begin(), allowed.end()) < 2) return false;

    changed = false;
    for (auto& [a, b, use] : edges) {
      if (use != Use::optional) continue;
      if (required[a] == 2 || required[b] == 2 || (far_end[a] == b && path_size[a] < cities)) {
        use = Use::excluded;
      } else if (allowed[a] == 2 || allowed[b] == 2) {
        use = Use::required;
      }
      changed |= use != Use::optional;
    }
  }
  return true;
}

/// The cheapest spanning tree of cities 1 and up, plus the two cheapest edges at city 0. Every tour
/// is such a 1-tree, and penalties on cities cost all tours the same, so each value is a bound.
class OneTree {
 public:
  OneTree(const Instance& instance, const std::vector<Edge>& edges)
      : instance_(instance), edges_(edges), links_(instance.cities) {
    for (int index = 0; const Edge& edge : edges) {
      const Length cost = edge.use == Use::required ? lowest : scaled_length(edge);
      links_[edge.a].push_back({edge.b, index, cost});
      if (edge.a != 0) links_[edge.b].push_back({edge.a, index, cost});
      ++index;
    }
  }

  /// Prim's algorithm, taking required edges first. False if the edges do not connect the cities.
  bool build(const std::vector<Length>& penalties) {
    const int n = instance_.cities;
    auto priced = [&](int city, const Link& link) {
      return link.cost == lowest ? lowest : link.cost + penalties[city] + penalties[link.city];
    };

    parents_.assign(n, no_link);
    joined_.assign(n, 0);
    order_.resize(n - 1);
    std::iota(order_.begin(), order_.end(), 1);
    chosen_.clear();
    for (int done = 1; done < n - 1; ++done) {
      const int city = order_[done - 1];
      joined_[city] = 1;
      for (const Link& link : links_[city]) {
        const Length cost = priced(city, link);
        if (joined_[link.city] == 0 && cost < parents_[link.city].cost) {
          parents_[link.city] = {city, link.edge, cost};
        }
      }
      int next = done;
      for (int i = done + 1; i < n - 1; ++i) {
        if (parents_[order_[i]].cost < parents_[order_[next]].cost) next = i;
      }
      std::swap(order_[done], order_[next]);
      if (parents_[order_[done]].cost == highest) return false;
      chosen_.push_back(parents_[order_[done]].edge);
    }

    at_zero_ = {no_link, no_link};
    for (Link link : links_[0]) {
      link.cost = priced(0, link);
      if (link.cost < at_zero_[0].cost) std::swap(link, at_zero_[0]);
      if (link.cost < at_zero_[1].cost) at_zero_[1] = link;
    }
    for (const Link& link : at_zero_) chosen_.push_back(link.edge);

    value_ = 0;
    excess_.assign(n, -2);
    for (const int index : chosen_) {
      value_ += scaled_length(edges_[index]);
      ++excess_[edges_[index].a];
      ++excess_[edges_[index].b];
    }
    for (int city = 0; city < n; ++city) value_ += excess_[city] * penalties[city];
    return true;
  }

  Length value() const { return value_; }
  /// The indices of the tree's edges.
  const std::vector<int>& chosen() const { return chosen_; }
  /// Each city's degree less two.
  const std::vector<int>& excess() const { return excess_; }
  bool is_tour() const { return *std::max_element(excess_.begin(), excess_.end()) == 0; }

  Tour tour() const {
    std::vector<std::vector<int>> neighbours(instance_.cities);
    for (const int index : chosen_) {
      neighbours[edges_[index].a].push_back(edges_[index].b);
      neighbours[edges_[index].b].push_back(edges_[index].a);
    }
    std::vector<int> cities{0, neighbours[0][0]};
    while (cities.size() < neighbours.size()) {
      const auto& next = neighbours[cities.back()];
      cities.push_back(next[0] == cities[cities.size() - 2] ? next[1] : next[0]);
    }
    return make_tour(instance_, std::move(cities));
  }

  /// The edges, with those excluded that would lift the bound to `best` if the tree had to use
  /// them.
  std::vector<Edge> useful_edges(const std::vector<Length>& penalties, Length best) const {
    // An edge would replace the dearest optional one on the tree's path between its ends.
    const int n = instance_.cities;
    std::vector<Length> dearest(n * n, lowest);
    for (int i = 1; i < n - 1; ++i) {
      const int city = order_[i];
      const Link& parent = parents_[city];
      for (int j = 0; j < i; ++j) {
        const int other = order_[j];
        dearest[city * n + other] = dearest[other * n + city] =
            std::max(parent.cost, dearest[parent.city * n + other]);
      }
    }
    std::vector<Edge> edges = edges_;
    for (Edge& edge : edges) {
      if (edge.use != Use::optional) continue;
      const Length replaced = edge.a == 0 ? at_zero_[1].cost : dearest[edge.a * n + edge.b];
      const Length cost = scaled_length(edge) + penalties[edge.a] + penalties[edge.b];
      if (replaced == lowest || round_up(value_ + cost - replaced) >= best)
        edge.use = Use::excluded;
    }
    return edges;
  }

 private:
  struct Link {
    int city, edge;
    Length cost;  ///< `lowest` if the edge is required
  };
  static constexpr Link no_link{0, 0, highest};

  Length scaled_length(const Edge& edge) const {
    return instance_.distance(edge.a, edge.b) * scale;
  }

  const Instance& instance_;
  const std::vector<Edge>& edges_;
  std::vector<std::vector<Link>> links_;
  std::vector<Link> parents_;
  std::array<Link, 2> at_zero_{};
  std::vector<int> order_;  ///< the cities as they joined the tree
  std::vector<int> joined_, chosen_, excess_;
  Length value_ = 0;
};

struct Ascent {
  int rounds_per_city;
  double weight;  ///< of the newest subgradient in the direction of a step
  int patience;   ///< rounds without a better bound before the steps shrink
  bool cautious;  ///< start each step at the best point so far, and lengthen those that pay
};
constexpr Ascent first_ascent{20, 0.6, 30, false};
constexpr Ascent later_ascent{1, 0.6, 5, false};
// Where cities form tight clusters the others zigzag, and a long average of subgradients still
// climbs: the idea of Barahona and Anbil's volume algorithm.
constexpr Ascent averaged_ascent{100, 0.02, 30, true};

// Subgradient ascent: raises the penalty of cities with too many edges, and lowers that of leaves.
// Leaves `tree` built from the best penalties found, or from those that gave a tour.
void ascend(OneTree& tree, std::vector<Length>& penalties, const Ascent& ascent, Length best,
            const std::stop_token& stop) {
  const int cities = static_cast<int>(penalties.size());
  std::vector<Length> trial = penalties;
  std::vector<double> direction(tree.excess().begin(), tree.excess().end());
  Length record = tree.value();
  double pace = ascent.cautious ? 0.1 : 1.0;
  for (int round = 0, stale = 0; round < ascent.rounds_per_city * cities; ++round) {
    if (tree.is_tour() || round_up(tree.value()) >= best) return;
    if (stop.stop_requested()) break;
    double norm = 1e-6;
    for (int city = 0; city < cities; ++city) {
      direction[city] += ascent.weight * (tree.excess()[city] - direction[city]);
      norm += direction[city] * direction[city];
    }
    const double step = pace * static_cast<double>(best * scale - record) / norm;
    const std::vector<Length>& start = ascent.cautious ? penalties : trial;
    for (int city = 0; city < cities; ++city) {
      const double penalty = static_cast<double>(start[city]) + step * direction[city];
      trial[city] = std::llround(std::clamp(penalty, -max_penalty, max_penalty));
    }
    tree.build(trial);
    if (tree.value() > record || tree.is_tour()) {
      record = tree.value();
      penalties = trial;
      if (ascent.cautious) pace = std::min(pace * 1.1, 2.0);
      stale = 0;
    } else if (++stale == ascent.patience) {
      pace *= 0.6;
      stale = 0;
    }
  }
  tree.build(penalties);
}

// The two longest optional edges of the tree at the city with the most edges. That city has at
// least three, and at most one of them is required.
std::array<int, 2> branching_edges(const Instance& instance, const OneTree& tree,
                                   const std::vector<Edge>& edges) {
  const auto& excess = tree.excess();
  const auto city = std::max_element(excess.begin(), excess.end()) - excess.begin();
  std::vector<std::pair<Length, int>> candidates;
  for (const int index : tree.chosen()) {
    const Edge& edge = edges[index];
    if (edge.use == Use::optional && (edge.a == city || edge.b == city)) {
      candidates.emplace_back(-instance.distance(edge.a, edge.b), index);
    }
  }
  std::sort(candidates.begin(), candidates.end());
  return {candidates[0].second, candidates[1].second};
}

}  // namespace

Subproblem whole_problem(const Instance& instance) {
  Subproblem whole;
  whole.penalties.resize(instance.cities);
  for (int a = 0; a < instance.cities; ++a) {
    for (int b = a + 1; b < instance.cities; ++b) {
      whole.edges.push_back(
          {static_cast<std::int16_t>(a), static_cast<std::int16_t>(b), Use::optional});
    }
  }
  return whole;
}

Expansion expand(const Instance& instance, Subproblem subproblem, Length best,
                 const std::stop_token& stop) {
  auto& [bound, edges, penalties] = subproblem;
  if (bound >= best || !tighten(instance.cities, edges)) return {};
  OneTree tree(instance, edges);
  if (!tree.build(penalties)) return {};
  if (bound == Subproblem::no_bound) {
    ascend(tree, penalties, first_ascent, best, stop);
    ascend(tree, penalties, averaged_ascent, best, stop);
  }
  ascend(tree, penalties, later_ascent, best, stop);
  bound = std::max(bound, round_up(tree.value()));
  if (bound >= best) return {};
  if (tree.is_tour()) return {.tour = tree.tour(), .children = {}};

  const auto [first, second] = branching_edges(instance, tree, edges);
  const std::vector<Edge> useful = tree.useful_edges(penalties, best);
  Expansion expansion;
  auto add_child = [&, first = first, second = second](Use first_use, Use second_use) {
    Subproblem child{subproblem.bound, useful, subproblem.penalties};
    child.edges[first].use = first_use;
    child.edges[second].use = second_use;
    if (tighten(instance.cities, child.edges)) expansion.children.push_back(std::move(child));
  };
  add_child(Use::required, Use::required);
  add_child(Use::required, Use::excluded);
  add_child(Use::excluded, Use::optional);
  return expansion;
}

}  // namespace tsp
