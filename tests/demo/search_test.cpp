#include "demo/search.hpp"

#include "demo/svg.hpp"
#include "exact.hpp"
#include "support/mpi.hpp"

namespace {

// Poor first tours and the smallest pieces, so that as much as possible goes between the ranks.
tsp::Solution solve_in_small_pieces(const tsp::Instance& instance) {
  skipring::Service service(MPI_COMM_WORLD);
  tsp::Solution result = tsp::solve(service, instance, {.kicks = 0, .nodes_per_claim = 1});
  test::check_is_tour(instance, result.best);
  CHECK(!result.stopped_by);
  std::string summary;
  for (const int city : result.best.cities) summary += std::to_string(city) + ' ';
  for (const auto& [rank, effort] : result.efforts) summary += std::to_string(effort.claims) + ' ';
  CHECK(test::same_everywhere(summary));
  return result;
}

std::int64_t total_claims(const tsp::Solution& solution) {
  std::int64_t claims = 0;
  for (const auto& [rank, effort] : solution.efforts) claims += effort.claims;
  return claims;
}

}  // namespace

TEST_CASE("all ranks end with the tour that dynamic programming finds") {
  for (const tsp::Instance& instance : {test::petersen(5, 1), test::petersen(7, 2)}) {
    CHECK(solve_in_small_pieces(instance).best.length == test::shortest_by_subsets(instance));
  }
}

TEST_CASE("the whole problem goes to exactly one rank") {
  CHECK(total_claims(solve_in_small_pieces(tsp::random_instance(3, 1))) == 1);
}

TEST_CASE("one rank's reason stops a hopeless search on all, with a tour") {
  const tsp::Instance instance = tsp::random_instance(600, 1);
  skipring::Service service(MPI_COMM_WORLD);
  tsp::SearchOptions options;
  if (test::rank() == test::size() - 1) options.reason_to_stop = [] { return "boredom"; };
  const tsp::Solution result = tsp::solve(service, instance, options);
  test::check_is_tour(instance, result.best);
  CHECK(result.stopped_by == "boredom");
}

TEST_CASE("a drawing has each city, and shows any name as text") {
  tsp::Instance instance = test::petersen(5, 1);
  instance.name = "<b>&\xff K\xc3\xb6ln";
  const std::string svg = tsp::to_svg(instance, tsp::local_search(instance, 0, 0));
  CHECK(svg.find(">&#60;b&#62;&#38;? K\xc3\xb6ln: a tour of") != std::string::npos);
  CHECK(svg.find("<title>10</title>") != std::string::npos);
  CHECK(svg.find("nan") == std::string::npos);
}

TEST_CASE("a search of many pieces proves that a graph has no tour") {
  // This graph has no Hamiltonian cycle but has such a path, so the best tour leaves it once.
  tsp::Instance instance = test::petersen(11, 1);
  for (tsp::Length& distance : instance.distances) distance = distance < 100 ? 1 : 2;
  const tsp::Solution result = solve_in_small_pieces(instance);
  CHECK(result.best.length == 23);
  CHECK(total_claims(result) > 10);
}
