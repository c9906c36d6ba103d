#include "demo/search.hpp"

#include "exact.hpp"
#include "support/mpi.hpp"

namespace {

// Poor first tours and the smallest pieces, so that as much as possible goes between the ranks.
tsp::Progress solve_in_small_pieces(const tsp::Instance& instance) {
  tsp::Progress result = tsp::solve(MPI_COMM_WORLD, instance, {.kicks = 0, .nodes_per_claim = 1});
  test::check_is_tour(instance, result.best);
  CHECK(result.open == 0);
  std::string summary;
  for (const int city : result.best.cities) summary += std::to_string(city) + ' ';
  for (const tsp::Effort& effort : result.efforts) summary += std::to_string(effort.claims) + ' ';
  CHECK(test::same_everywhere(summary));
  return result;
}

std::int64_t total_claims(const tsp::Progress& progress) {
  std::int64_t claims = 0;
  for (const tsp::Effort& effort : progress.efforts) claims += effort.claims;
  return claims;
}

}  // namespace

TEST_CASE("all ranks end with the tour that dynamic programming finds") {
  for (const tsp::Instance& instance : {test::petersen(5, 1), test::petersen(7, 2)}) {
    CHECK(solve_in_small_pieces(instance).best.length == test::shortest_by_subsets(instance));
  }
}

TEST_CASE("a subproblem that all ranks want goes to exactly one") {
  CHECK(total_claims(solve_in_small_pieces(tsp::random_instance(3, 1))) == 1);
}

TEST_CASE("a search of many pieces proves that a graph has no tour") {
  // This graph has no Hamiltonian cycle but has such a path, so the best tour leaves it once.
  tsp::Instance instance = test::petersen(11, 1);
  for (tsp::Length& distance : instance.distances) distance = distance < 100 ? 1 : 2;
  const tsp::Progress result = solve_in_small_pieces(instance);
  CHECK(result.best.length == 23);
  CHECK(total_claims(result) > 10);
}
