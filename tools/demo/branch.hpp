// One step of branch and bound, with no communication. The bound is Held and Karp's 1-tree (1971),
// and the branching rule is Volgenant and Jonker's (1982).
#pragma once

#include "instance.hpp"

#include <limits>
#include <optional>

namespace tsp {

struct Edge {
  enum class Use : std::int16_t { optional, required, excluded };
  std::int16_t a, b;
  Use use;
};

/// The tours that use only these edges, and all the required ones.
struct Subproblem {
  static constexpr Length no_bound = std::numeric_limits<Length>::min();

  Length bound = no_bound;  ///< none of its tours is shorter
  std::vector<Edge> edges;
  std::vector<Length> penalties;  ///< per city: where the search for a bound goes on from
};

/// Between them, these cover every tour of a subproblem that could beat the best one known.
struct Expansion {
  std::optional<Tour> tour;
  std::vector<Subproblem> children;
};

/// The subproblem of all tours.
Subproblem whole_problem(const Instance& instance);

/// Solves, splits or discards `subproblem`, looking only for tours shorter than `best`. After
/// `stop` it makes do with a weaker bound.
Expansion expand(const Instance& instance, Subproblem subproblem, Length best,
                 const std::stop_token& stop = {});

}  // namespace tsp
