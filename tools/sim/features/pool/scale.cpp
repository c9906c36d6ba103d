// How much of a large job's time a pool turns into work.
#include "../../machine.hpp"
#include "../../random.hpp"
#include "../../sim.hpp"
#include "workers.hpp"

#include <deque>

namespace skipring::sim::pool {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t jobs_per_rank = 256;
constexpr Time job_time = 1ms;

/// A job stands for that many, itself included, and splits the rest between two children at random.
class SplittingSearch final : Program {
 public:
  SplittingSearch(Machine& machine, int rank, Random& random, std::uint64_t jobs)
      : machine_(machine), rank_(rank), random_(random), jobs_(jobs) {}

  Workers workers{*this, features::pool::Pools::usual_patience};

 private:
  void schedule(Time delay, Action action) override {
    machine_.post(rank_, delay, std::move(action));
  }
  Time time_to_wake() override { return 20us; }
  Execution execute(Job job) override {
    Execution execution{.duration = job_time, .added = 1};
    const Job first = random_.below(job);
    for (const Job child : {first, job - 1 - first}) {
      if (child > 0) execution.children.emplace_back(child, 0);
    }
    return execution;
  }
  void combine(Total& total, const Total& more) const override {
    total.resize(1);
    for (const std::uint64_t count : more) total[0] += count;
  }
  void returned(const Total& total, const std::optional<features::pool::Fault>& fault) override {
    if (fault || total != Total{jobs_}) throw Violation("W1: the total is wrong");
    machine_.arrived(rank_);
  }

  Machine& machine_;
  int rank_;
  Random& random_;
  std::uint64_t jobs_;
};

void measure_pool(const Request& request, int ranks) {
  constexpr int ranks_per_node = 32;
  const std::uint64_t jobs = jobs_per_rank * ranks;
  Random random(request.seed);
  std::deque<SplittingSearch> searches;
  Machine machine(request.route.value_or(Route::automatic), ranks, ranks_per_node,
                  [&](Machine& made, int rank) {
                    return searches.emplace_back(made, rank, random, jobs).workers.features();
                  });
  for (int rank = 0; rank < ranks; ++rank) {
    machine.post(rank, {}, [&, rank] { searches[rank].workers.run(0, 1, {jobs}); });
  }
  const Machine::Cost cost = machine.measure();
  if (std::cmp_not_equal(cost.arrivals, ranks)) throw Violation("W1: run() does not return");

  std::uint64_t steals = 0;
  for (const SplittingSearch& search : searches) steals += search.workers.pools.counts().steals;
  const std::chrono::duration<double, std::milli> time = cost.time;
  print_row(ranks, time.count(), 100 * (jobs_per_rank * job_time / time),
            static_cast<double>(steals) / ranks, static_cast<double>(cost.frames) / ranks,
            cost.most_frames_of_a_rank);
}

void run_pool_scale(const Request& request, Totals& /*totals*/) {
  print_row("ranks", "ms", "% efficient", "steals/rank", "frames/rank", "most frames");
  const int most = request.ranks.value_or(1024);
  for (int ranks = 4; ranks < most; ranks *= 4) measure_pool(request, ranks);
  measure_pool(request, most);
}

const Mode scale_mode{"pool-scale", "a WorkPool's efficiency as the job grows", run_pool_scale};

}  // namespace
}  // namespace skipring::sim::pool
