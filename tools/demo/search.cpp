// A job is a subproblem, and the lowest bound has the highest priority. A job dives: it goes on
// with one child itself and spawns the others, which finds tours sooner than best-first alone.
#include "search.hpp"

#include "branch.hpp"
#include "monitor.hpp"

#include <skipring/toolkit.hpp>

namespace tsp {

template <class Archive>
void serialize(Archive& archive, Subproblem& subproblem) {
  archive(subproblem.bound, subproblem.edges, subproblem.penalties);
}

namespace {

/// By the start of the program, and the rank.
using Efforts = std::map<std::pair<std::uint64_t, int>, Effort>;

Efforts sum_of(Efforts efforts, const Efforts& more) {
  for (const auto& [who, effort] : more) efforts[who] += effort;
  return efforts;
}

Length fingerprint_of(const Instance& instance) {
  std::uint64_t sum = 0;
  for (const Length distance : instance.distances) {
    sum = std::rotl((sum + static_cast<std::uint64_t>(distance)) * 0x9e3779b97f4a7c15U, 31);
  }
  return static_cast<Length>(sum >> 1U);
}

}  // namespace

Solution solve(skipring::Service& service, const Instance& instance, const SearchOptions& options) {
  // A save knows a search by its roots, and a subproblem does not name its map. So a second root
  // does, which is pruned at once, and another map's save is a mismatch.
  const Length map = fingerprint_of(instance);
  const Subproblem mark{
      .bound = std::numeric_limits<Length>::max(), .edges = {}, .penalties = {map}};
  skipring::Best<Length> best(service, "tour of map " + std::to_string(map));
  skipring::Stop stop(service, "enough");
  const std::stop_token stopping = stop.token();
  Monitor monitor(service, best, stop, options);
  const auto offer = [&](const Tour& tour) {
    best.offer(tour.length, skipring::pack(tour.cities));
  };

  const auto dive = [&](Subproblem subproblem, auto& pool) {
    if (subproblem.bound >= best.bound()) return;
    monitor.begin_subproblem(subproblem.bound);
    Effort effort{.claims = 1};
    for (bool goes_on = true; goes_on;) {
      auto [tour, children] =
          expand(instance, std::exchange(subproblem, {}), best.bound(), stopping);
      monitor.count_node(children.empty() ? best.bound() : children.front().bound);
      if (tour) offer(*tour);
      goes_on = ++effort.nodes < options.nodes_per_claim && !children.empty() && !stop.requested();
      if (goes_on) {
        subproblem = std::move(children.back());
        children.pop_back();
      }
      for (Subproblem& child : children) {
        const Length priority = -child.bound;
        pool.spawn(std::move(child), priority);
      }
    }
    monitor.end_subproblem();
    pool.add({{{options.start, service.rank()}, effort}});
  };
  skipring::WorkPool<Subproblem, Efforts> pool(service, "search", dive, {}, sum_of,
                                               {.stop = &stop});

  offer(local_search(instance, service.rank(), options.kicks, stopping));
  Solution solution;
  for (const auto& [who, effort] : pool.run({whole_problem(instance), mark})) {
    (who.first == options.start ? solution.efforts[who.second] : solution.earlier) += effort;
  }
  const auto entry = best.current().value();
  solution.best = {skipring::unpack<std::vector<int>>(entry.witness), entry.score};
  if (const auto reason = stop.reason()) solution.stopped_by = reason->text();
  return solution;
}

}  // namespace tsp
