#pragma once

#include "solver.hpp"

#include <skipring/service.hpp>

#include <functional>

namespace sat {

/// What one rank has done.
struct Effort {
  Answer answer = Answer::unknown;
  std::uint64_t exported = 0, imported = 0;  ///< clauses
};

struct PortfolioOptions {
  int longest_shared_clause = 3;  ///< 0: the solvers share nothing
  /// Asked often, on each rank. If true on any, all give up.
  std::function<bool(const Effort& so_far)> gives_up{};
};

struct Outcome {
  std::vector<Effort> efforts;  ///< by rank
  Answer answer = Answer::unknown;
  int winner = -1;
  Model model{};  ///< on rank 0 only
};

/// Collective. Each rank runs a solver on the whole formula, until one of them has the answer.
Outcome solve(skipring::Service& service, const Formula& formula, const PortfolioOptions& options);

}  // namespace sat
