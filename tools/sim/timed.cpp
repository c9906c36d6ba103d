// The modes that measure the routes.

#include "machine.hpp"
#include "random.hpp"
#include "sim.hpp"

#include <set>

namespace skipring::sim {
namespace {

Machine::Cost measure(Machine& machine, int origin, std::size_t arrivals_due, Action begin) {
  machine.post(origin, {}, std::move(begin));
  const Machine::Cost cost = machine.measure();
  if (cost.arrivals != arrivals_due) throw Violation("a broadcast or a decision missed some ranks");
  return cost;
}

Machine::Cost broadcast(Machine& machine, int origin, std::size_t bytes) {
  protocol::Node& node = machine.node(origin);
  return measure(machine, origin, node.layout()->members().size() - 1, [&] {
    node.send({}, wire::adopt(std::vector<std::byte>(bytes)), protocol::from_application);
  });
}

Machine::Cost propose(Machine& machine, int origin) {
  protocol::Node& node = machine.node(origin);
  return measure(machine, origin, node.layout()->members().size(),
                 [&] { node.propose({}, protocol::from_application); });
}

std::size_t most_origins_kept(Machine& machine, int ranks) {
  std::size_t most = 0;
  for (int rank = 0; rank < ranks; ++rank) most = std::max(most, machine.node(rank).origins_kept());
  return most;
}

std::vector<int> sizes_of(const Request& request, std::vector<int> usual) {
  return request.ranks ? std::vector{*request.ranks} : std::move(usual);
}

std::set<int> draw_origins(const Request& request, int ranks, int count) {
  Random random(request.seed);
  std::set<int> origins;
  while (std::ssize(origins) < std::min(count, ranks)) origins.insert(random.below(ranks));
  return origins;
}

void time_route(const Request& request, Route route, int ranks, int ranks_per_node) {
  Machine machine(route, ranks, ranks_per_node);
  const std::set<int> origins = draw_origins(request, ranks, 16);
  Time small{}, large{}, decision{};
  for (const int origin : origins) {
    small += broadcast(machine, origin, 64).time;
    large += broadcast(machine, origin, 1 << 20).time;
    decision += propose(machine, origin).time;
  }
  const auto mean_us = [&](Time sum) {
    return std::chrono::duration<double, std::micro>(sum).count() /
           static_cast<double>(origins.size());
  };
  print_row(ranks, (ranks - 1) / ranks_per_node + 1, topology::name_of(route), mean_us(small),
            mean_us(large), mean_us(decision));
}

void run_timed(const Request& request, Totals&) {
  print_row("ranks", "nodes", "route", "64 B, us", "1 MiB, us", "decision, us");
  for (const int ranks : sizes_of(request, {2, 4, 6, 8, 12, 16, 24, 32, 64})) {
    for (const int ranks_per_node : std::set{ranks, (ranks + 1) / 2, std::min(ranks, 4), 1}) {
      for (const Route route :
           {Route::direct, Route::skip_ring, Route::binomial, Route::node_relay}) {
        const bool relays = 1 < ranks_per_node && ranks_per_node < ranks;
        if (!request.route && (route != Route::node_relay || relays)) {
          time_route(request, route, ranks, ranks_per_node);
        }
      }
      if (request.route) time_route(request, *request.route, ranks, ranks_per_node);
    }
  }
}

void run_scale(const Request& request, Totals&) {
  constexpr int ranks_per_node = 16;
  print_row("", "", "frames per", "frames per", "", "most copies", "links", "most trees", "bytes");
  print_row("ranks", "origins", "broadcast", "proposal", "depth", "of a rank", "per rank",
            "and streams", "per rank");
  for (const int ranks : sizes_of(request, {16, 256, 4096, 65536})) {
    Machine machine(request.route.value_or(Route::skip_ring), ranks, ranks_per_node);
    const std::set<int> origins = draw_origins(request, ranks, 4);
    const std::size_t kept_at_start = most_origins_kept(machine, ranks);
    Machine::Cost worst;
    std::uint64_t proposal_frames = 0;
    for (const int origin : origins) {
      const Machine::Cost cost = broadcast(machine, origin, 64);
      worst.frames = std::max(worst.frames, cost.frames);
      worst.depth = std::max(worst.depth, cost.depth);
      worst.most_frames_of_a_rank =
          std::max(worst.most_frames_of_a_rank, cost.most_frames_of_a_rank);
      proposal_frames = std::max(proposal_frames, propose(machine, origin).frames);
    }

    // The waves need one tree. Each origin adds its own, and streams for messages and proposals.
    const std::size_t kept = most_origins_kept(machine, ranks);
    if (kept_at_start > 1 || kept > 1 + 3 * origins.size()) {
      throw Violation("a rank keeps state for origins that it has never heard from");
    }
    const double links = static_cast<double>(machine.links_used()) / ranks;
    print_row(ranks, origins.size(), worst.frames, proposal_frames, worst.depth,
              worst.most_frames_of_a_rank, links, kept, machine.free_ranks() / ranks);
  }
}

const Mode timed_mode{"timed", "how long each route takes on a modelled machine", run_timed};
const Mode scale_mode{"scale", "frames, depth and state per rank as the job grows", run_scale};

}  // namespace
}  // namespace skipring::sim
