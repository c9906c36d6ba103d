// Branch and bound on any number of ranks, none of which is in charge.
#pragma once

#include "instance.hpp"

#include <mpi.h>

#include <functional>

namespace tsp {

struct Effort {
  std::int64_t claims = 0;  ///< subproblems that the rank won
  std::int64_t nodes = 0;   ///< nodes of the search tree that it expanded
};

/// What one rank knows of the search.
struct Progress {
  Tour best;
  int found_by = -1;
  std::size_t open = 0;         ///< subproblems that are on offer or being searched
  Length bound = 0;             ///< no tour is shorter; Subproblem::no_bound at first
  std::vector<Effort> efforts;  ///< by rank
};

struct SearchOptions {
  int kicks = 200;           ///< for each rank's first tour; see local_search()
  int nodes_per_claim = 64;  ///< then what is left of a subproblem goes back on offer
  std::function<void(const Progress&)> on_progress{};  ///< runs on the calling thread
};

/// Collective. Every rank passes the same instance, and gets the same shortest tour.
Progress solve(MPI_Comm comm, const Instance& instance, const SearchOptions& options = {});

}  // namespace tsp
