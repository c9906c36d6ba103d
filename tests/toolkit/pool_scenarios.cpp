// W2 and T3 for WorkPool: whole programs whose ranks die, join and leave.
#include "support/scenario.hpp"

#include <skipring/collectives.hpp>
#include <skipring/toolkit.hpp>

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <numeric>
#include <random>
#include <thread>

namespace {

using namespace std::chrono_literals;
using skipring::Errc;
using skipring::Service;

struct Tally {
  std::uint64_t count = 0, checksum = 0;

  Tally operator+(Tally other) const { return {count + other.count, checksum + other.checksum}; }
  bool operator==(const Tally&) const = default;
};

std::uint64_t hash_of(std::uint64_t number) {
  number = (number + 1) * 0x9e3779b97f4a7c15U;
  return (number ^ (number >> 29U)) * 0xbf58476d1ce4e5b9U;
}

/// The numbers from the first up to the second. A vector, so that it is not trivially copyable.
using Range = std::vector<std::uint64_t>;

/// Visits each number of a range once. A job takes one at random and spawns the two sides, so a job
/// that runs twice has other children the second time.
class Search {
 public:
  Search(Service& service, int threads, std::function<void()> in_job)
      : lowest_(service, "lowest"),
        pool_(service, "search",
              [this, in_job = std::move(in_job)](const Range& range, auto& pool) {
                thread_local std::minstd_rand random(std::random_device{}());
                const std::uint64_t number = range[0] + random() % (range[1] - range[0]);
                pool.add({1, hash_of(number)});
                lowest_.offer(hash_of(number));
                if (number > range[0]) pool.spawn({range[0], number}, number % 2);
                if (number + 1 < range[1]) pool.spawn({number + 1, range[1]});
                in_job();
              },
              {.threads = threads}) {}

  /// Each search must be larger than the one before.
  void check(std::uint64_t size) {
    Tally expected{size};
    std::uint64_t lowest = UINT64_MAX;
    for (std::uint64_t number = 0; number < size; ++number) {
      expected.checksum += hash_of(number);
      lowest = std::min(lowest, hash_of(number));
    }
    EXPECT(pool_.run({{0, size}}) == expected);
    EXPECT(lowest_.bound() <= lowest);
  }

 private:
  skipring::Best<std::uint64_t> lowest_;
  skipring::WorkPool<Range, Tally> pool_;
};

/// Whether `action` has ended without that error.
bool escapes(Errc code, const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const skipring::Error& error) {
    if (error.code() != code) throw;
    test::say(error.what());
    return false;
  }
}

}  // namespace

/// Arguments: a seed, the spares, how many members die, and the first of them.
SCENARIO(random_kills) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  std::mt19937 random(std::stoul(argv[2]));
  const int spares = std::stoi(argv[3]);
  std::vector<int> victims(test::size() - spares);
  std::iota(victims.begin(), victims.end(), 0);
  std::swap(victims[0], victims.at(std::stoi(argv[5])));
  std::shuffle(victims.begin() + 1, victims.end(), random);
  victims.resize(std::stoi(argv[4]));

  const int threads = random() % 4 == 0 ? 2 : 1;
  const auto apart = random() % 2 == 0 ? 0us : std::chrono::microseconds(random() % 40'000);
  auto delay = std::chrono::microseconds(random() % 100'000);
  const auto place = std::ranges::find(victims, test::rank());
  delay += (place - victims.begin()) * apart;
  const int size = 500 * threads * (test::size() - spares);

  const bool is_exact = escapes(Errc::rank_lost, [&] {
    Service service(MPI_COMM_WORLD, {.survive_failures = true, .spares = spares});
    Search search(service, threads, [] { std::this_thread::sleep_for(100us); });
    search.check(1);  // all services have started, and a replacement has a run to catch up on
    std::jthread killer;
    if (place != victims.end()) {
      killer = std::jthread([delay] {
        std::this_thread::sleep_for(delay);
        std::raise(SIGKILL);
      });
    }
    search.check(size);
    search.check(size + 1);
    test::say("exact");
  });
  if (!is_exact) test::say("lost");
}

/// The rank of the roots starts a job that never ends, with the other roots still in its hands.
SCENARIO(death_inside_a_long_job) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  Service service(MPI_COMM_WORLD, {.survive_failures = true});
  constexpr long roots = 20;
  skipring::WorkPool<long, long> pool(service, "long", [&](long job, auto& context) {
    context.add(job);
    if (job != roots) return service.broadcast("done");
    context.spawn(1000);
    if (service.view().epoch > 0 || service.inbox(1).try_pop()) return;
    service.broadcast("it has run once", {.channel = 1});
    for (long others = 1; others < roots; ++others) service.inbox().pop();
    std::raise(SIGKILL);
  });
  std::vector<long> jobs(roots);
  std::iota(jobs.begin(), jobs.end(), 1);
  EXPECT(pool.run(jobs) == roots * (roots + 1) / 2 + 1000);
  const auto again = service.all_gather(skipring::pack(service.stats().jobs_run_again)).get();
  std::uint64_t inherited = 0;
  for (const auto& part : again) inherited += skipring::unpack<std::uint64_t>(part);
  test::say(std::to_string(again.size()) + " ranks ran " + std::to_string(inherited) +
            " job again");
}

/// The spare that replaces rank 1 goes on from a checkpoint, and so leaves out the first runs.
SCENARIO(runs_between_checkpoints) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  const bool is_doomed = test::rank() == 1;
  Service service(MPI_COMM_WORLD, {.survive_failures = true, .spares = 1});
  skipring::WorkPool<std::uint64_t, std::uint64_t> pool(
      service, "steps", [](std::uint64_t job, auto& context) { context.add(job); });
  EXPECT(pool.run({100}) == 100);
  skipring::Collectives collectives(service);
  const std::uint64_t first = collectives.load_checkpoint().version;
  for (std::uint64_t step = first; step < 5; ++step) {
    EXPECT(pool.run({step}) == step);
    if (is_doomed && step == 3) std::raise(SIGKILL);
    collectives.checkpoint("");
  }
  test::say("rank " + std::to_string(service.rank()) + " began at " + std::to_string(first));
}

/// On one node, the keepers of rank 1 are ranks 2 and 3. All three stop before any is killed.
SCENARIO(too_many_deaths) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  const auto pids = test::allgather(std::int64_t{getpid()});
  Service service(MPI_COMM_WORLD, {.survive_failures = true});
  bool has_struck = service.rank() != 0;
  skipring::WorkPool<int, long> pool(service, "doomed", [&](int job, auto& context) {
    context.add(1);
    if (job == 0) return;
    for (const int signal : {SIGSTOP, SIGKILL}) {
      for (int rank = 1; rank <= 3 && !has_struck; ++rank)
        kill(static_cast<pid_t>(pids[rank]), signal);
    }
    has_struck = true;
    std::this_thread::sleep_for(1ms);
    context.spawn(job);
  });
  EXPECT(!escapes(Errc::rank_lost, [&] { pool.run(std::vector(20, 1)); }));
  EXPECT(pool.run({0, 0}) == 2);
}

/// Two ranks grow to five and shrink to one, inside one run. Argument: `survive` or `mortal`.
SCENARIO(resizes_in_a_run) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  Service service(MPI_COMM_WORLD,
                  {.survive_failures = argv[2] == std::string_view("survive"), .spares = 3});
  skipring::Stop stop(service, "resized");
  std::atomic<long> ran = 0;
  skipring::WorkPool<int, long> pool(service, "elastic", [&](int job, auto& context) {
    std::this_thread::sleep_for(200us);
    if (job == 0) return context.add(1);
    if (++ran == 1) service.send(0, "at work");
    // Each root lives on until the resizes are over, and counts only then.
    stop.requested() ? context.add(job) : context.spawn(job);
  });
  EXPECT(pool.run({0, 0, 0}) == 3);

  std::jthread conductor;
  if (service.rank() == 0) {
    conductor = std::jthread([&] {
      for (int rank = 0; rank < 2; ++rank) service.inbox().pop();
      service.resize(5).get();
      for (int rank = 2; rank < 5; ++rank) service.inbox().pop();
      service.resize(3).get();
      service.resize(1).get();
      stop.request();
    });
  }
  std::vector<int> roots(100);
  std::iota(roots.begin(), roots.end(), 1);
  const bool stays = escapes(Errc::closed, [&] { EXPECT(pool.run(roots) == 5050); });
  EXPECT(stays == (service.rank() == 0));
  test::say("rank " + std::to_string(service.rank()) + (stays ? " has the total" : " has left"));
}
