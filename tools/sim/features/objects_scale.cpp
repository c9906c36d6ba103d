// What Exchange and Best cost a rank as the job grows, on the modelled machine.
#include "../machine.hpp"
#include "../random.hpp"
#include "../sim.hpp"
#include "features/best/entries.hpp"
#include "features/exchange/rounds.hpp"

#include <deque>

namespace skipring::sim::objects_scale {
namespace {

using namespace std::chrono_literals;
using features::best::Entries;
using features::best::Entry;
using features::exchange::Rounds;
using features::exchange::Shortlist;
using features::exchange::Terms;
using features::objects::ObjectId;

constexpr int ranks_per_node = 32;

double in_us(Time time) { return std::chrono::duration<double, std::micro>(time).count(); }
double in_kib(std::uint64_t bytes) { return static_cast<double>(bytes) / 1024; }

std::vector<int> job_sizes(const Request& request, std::vector<int> usual) {
  return request.ranks ? std::vector{*request.ranks} : std::move(usual);
}

struct Sharer final : Rounds::Listener {
  Sharer(Machine& owner, int number) : machine(owner), rank(number) {}

  Shortlist take_shared(const Terms& terms) override {
    Shortlist list(terms.budget_bytes);
    Random random(static_cast<std::uint64_t>(rank));
    for (int item = 0; item < 128; ++item) {
      const std::array<std::uint64_t, 4> clause{random.next()};
      list.add(std::as_bytes(std::span(clause)), random.below(1'000'000U), rank);
    }
    return list;
  }
  void received(ObjectId, const wire::Slice&, std::span<const Rounds::Item> items) override {
    for (const Rounds::Item& item : items) bytes += item.bytes.size();
    machine.arrived(rank);
  }
  void dropped(std::uint64_t) override {}

  Machine& machine;
  int rank;
  std::uint64_t bytes = 0;
  Rounds rounds{*this};
};

void measure_exchange(const Request& request, Totals& /*totals*/) {
  constexpr Time period = 100ms;
  constexpr Terms terms{1, 64 << 10, period.count()};
  std::cout << "One round with a budget of 64 KiB; each rank shares 128 items of 32 bytes. KiB:\n";
  print_row("ranks", "most items", "mean wire in", "most wire in", "most out", "round, us");
  for (const int ranks : job_sizes(request, {16, 64, 1024, 16384})) {
    std::deque<Sharer> sharers;
    Machine machine(request.route.value_or(Route::skip_ring), ranks, ranks_per_node,
                    [&](Machine& owner, int rank) -> std::vector<protocol::Feature*> {
                      return {&sharers.emplace_back(owner, rank).rounds};
                    });
    for (Sharer& each : sharers) machine.post(each.rank, {}, [&] { each.rounds.request(terms); });
    const Machine::Cost cost = machine.measure();
    std::uint64_t most_items = 0, all_in = 0, most_in = 0, most_out = 0;
    for (const Sharer& each : sharers) {
      const Machine::Traffic& traffic = machine.traffic_of(each.rank);
      most_items = std::max(most_items, each.bytes);
      all_in += traffic.bytes_received;
      most_in = std::max(most_in, traffic.bytes_received);
      most_out = std::max(most_out, traffic.bytes_sent);
    }
    if (ranks > 1 && std::cmp_not_equal(cost.arrivals, ranks)) {
      throw Violation("X1: not every rank has had just one round");
    }
    if (most_items > terms.budget_bytes) throw Violation("X1: a round is over the budget");
    print_row(ranks, in_kib(most_items), in_kib(all_in) / ranks, in_kib(most_in), in_kib(most_out),
              in_us(cost.time - period));
  }
}

struct Improver final : Entries::Listener {
  Improver(Machine& owner, int number) : machine(owner), rank(number) {}

  void improved(ObjectId, const Entry& entry, protocol::Generation) override {
    if (entry.key == 0 && entry.origin == 0) machine.arrived(rank);
  }
  void collect_offers() override {}
  /// Down to 0, one every 100 ns.
  void offer(std::uint64_t key) {
    entries.offer(1, {key, rank}, protocol::from_application);
    if (key > 0) machine.post(rank, 100ns, [this, key] { offer(key - 1); });
  }

  Machine& machine;
  int rank;
  Entries entries{*this};
};

void measure_best(const Request& request, Totals& /*totals*/) {
  constexpr std::uint64_t offers = 2000;
  std::cout << "Every rank improves a Best 2,000 times, once in 100 ns.\n";
  print_row("ranks", "most frames", "most KiB out", "last, us");
  for (const int ranks : job_sizes(request, {16, 64, 1024})) {
    std::deque<Improver> improvers;
    Machine machine(request.route.value_or(Route::skip_ring), ranks, ranks_per_node,
                    [&](Machine& owner, int rank) -> std::vector<protocol::Feature*> {
                      return {&improvers.emplace_back(owner, rank).entries};
                    });
    for (Improver& each : improvers) machine.post(each.rank, {}, [&] { each.offer(offers - 1); });
    const Machine::Cost cost = machine.measure();
    std::uint64_t most_out = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      most_out = std::max(most_out, machine.traffic_of(rank).bytes_sent);
    }
    if (std::cmp_not_equal(cost.arrivals, ranks)) throw Violation("B1: the last offer is lost");
    if (cost.most_frames_of_a_rank > offers / 2) throw Violation("B2: superseded offers travel on");
    print_row(ranks, cost.most_frames_of_a_rank, in_kib(most_out),
              in_us(cost.time - (offers - 1) * 100ns));
  }
}

const Mode exchange_mode{"exchange-scale", "an exchange's bytes per rank", measure_exchange};
const Mode best_mode{"best-scale", "the traffic of ranks that improve without pause", measure_best};

}  // namespace
}  // namespace skipring::sim::objects_scale
