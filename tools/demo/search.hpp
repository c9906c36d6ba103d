// Branch and bound on any number of ranks, none of which is in charge.
#pragma once

#include "instance.hpp"

#include <skipring/service.hpp>

#include <functional>
#include <map>

namespace tsp {

struct Effort {
  std::int64_t claims = 0;  ///< subproblems that the rank took from the pool
  std::int64_t nodes = 0;   ///< nodes of the search tree that it expanded

  void operator+=(const Effort& more) {
    claims += more.claims;
    nodes += more.nodes;
  }
};

/// How far the search has got, as the first rank sees it.
struct Progress {
  Length best = 0;
  int found_by = -1;
  std::optional<Length> bound{};  ///< the lowest among the subproblems that are open
  std::uint64_t open = 0;
  std::uint64_t nodes = 0;
};

struct Solution {
  Tour best;
  std::optional<std::string> stopped_by;  ///< else the tour is a shortest one
  std::map<int, Effort> efforts;          ///< by rank
  Effort earlier{};                       ///< of the jobs whose save this one has gone on from
};

struct SearchOptions {
  int kicks = 200;           ///< for each rank's first tour; see local_search()
  int nodes_per_claim = 64;  ///< the longest dive from one subproblem
  /// Asked ten times a second, on another thread. A reason stops the search on all ranks.
  std::function<std::optional<std::string>()> reason_to_stop{};
  /// Runs on another thread of the first rank.
  std::function<void(const Progress&)> on_progress{};
  /// Tells this start of the program from earlier ones. The same on all ranks.
  std::uint64_t start = 0;
};

/// Collective, and once for each service. All ranks pass the same instance and get the same tour.
Solution solve(skipring::Service& service, const Instance& instance,
               const SearchOptions& options = {});

}  // namespace tsp
