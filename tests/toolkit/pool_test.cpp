// W1, W3, T1, T2 and B1 for WorkPool, while no rank comes or goes.
#include "runtime/helpers.hpp"

#include <skipring/toolkit.hpp>

#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <set>
#include <sstream>
#include <thread>

namespace {

using namespace std::chrono_literals;
using skipring::Service;
using Numbers = skipring::WorkPool<long, long>;

/// A job stands for that many jobs, itself included.
void halve(long jobs, Numbers::Context& pool) {
  pool.add(1);
  if (jobs > 1) pool.spawn(jobs / 2);
  if (jobs > 2) pool.spawn((jobs - 1) / 2);
}

std::atomic<bool> ran_on_progress_thread = false;

void note_thread() {
  if (test::thread_name() == "skipring") ran_on_progress_thread = true;
}

/// Cannot be copied, and needs cereal.
struct Path {
  std::unique_ptr<std::string> steps;

  template <class Archive>
  void serialize(Archive& archive) {
    note_thread();
    if (steps && *steps == "unpackable") throw std::runtime_error("it will not be packed");
    archive(steps);
  }
};

Path path_of(std::string steps) { return {std::make_unique<std::string>(std::move(steps))}; }

}  // namespace

TEST_CASE("each job runs once, and all ranks get the total, run after run") {
  for (const int threads : {1, 3}) {
    Service service(MPI_COMM_WORLD);
    Numbers pool(service, "count", halve, {.threads = threads});
    CHECK(pool.run({}) == 0);
    for (long jobs = 1; jobs < 100'000; jobs *= 10) CHECK(pool.run({jobs, 7}) == jobs + 7);
    CHECK(pool.run(std::vector<long>(50'000, 1)) == 50'000);

    const skipring::Stats stats = service.stats();
    CHECK(test::allreduce(static_cast<std::int64_t>(stats.jobs_run)) == 11'111 + 35 + 50'000);
    CHECK(test::allreduce(static_cast<std::int64_t>(stats.jobs_stolen - stats.jobs_given)) == 0);
    CHECK(stats.jobs_held == 0);
    CHECK(stats.jobs_run_again == 0);
  }
}

TEST_CASE("a rank takes its highest priority first, and among equals the newest") {
  Service service(MPI_COMM_SELF);
  std::vector<long> order;
  Numbers pool(service, "order", [&](long job, auto& context) {
    order.push_back(job);
    if (job == 0) {
      for (const long child : {21, 11, 31, 22, -5, 12, 32}) context.spawn(child, child / 10);
    } else if (job == 22) {
      for (const long child : {13, 23, 41}) context.spawn(child, child / 10);
    }
  });
  pool.run({-7, 0});
  CHECK(order == std::vector<long>{0, 32, 31, 22, 41, 23, 21, 13, 12, 11, -5, -7});
}

TEST_CASE("priorities hold among the jobs that thieves leave behind") {
  Service service(MPI_COMM_WORLD);
  std::optional<std::uint64_t> steals;  // on the rank of the root, when it ran that
  long before = 300;
  Numbers pool(service, "order", [&](long job, auto& context) {
    if (job < 0) {
      steals = service.stats().steals;
      for (long child = 0; child < 300; ++child) context.spawn(child * 7 % 300, child * 7 % 300);
      return;
    }
    // Only loot can bring a higher one.
    if (steals == service.stats().steals) CHECK(job < std::exchange(before, job));
    std::this_thread::sleep_for(100us);
    context.add(job);
  });
  CHECK(pool.run({-1}) == 299 * 300 / 2);
}

TEST_CASE("a rank inside a long job gives away what it holds, until all ranks work at once") {
  Service service(MPI_COMM_WORLD);
  const int threads = 2;
  const long workers = long{threads} * service.size();
  std::atomic<long> started = 0;
  Numbers pool(service, "meeting",
               [&](long children, auto& context) {
                 for (long i = 0; i < children; ++i) context.spawn(0);
                 service.broadcast({}, {.to_self = true});
                 test::wait_until([&] {
                   while (service.inbox().try_pop()) ++started;
                   return started == workers;
                 });
                 context.add(1);
               },
               {.threads = threads});
  CHECK(pool.run({workers - 1}) == workers);
  CHECK(service.stats().jobs_run == threads);
}

TEST_CASE("a worker that takes the job meant for an idle one is asked to share again") {
  // No timer wakes the progress thread, and a callback keeps the idle worker from taking anything.
  Service service(MPI_COMM_SELF, {.callback_threads = 0, .tuning = {.stall_timeout = 1h}});
  enum Job : long { find_helper, take_it, leaf };
  const std::thread::id caller = std::this_thread::get_id();
  test::Gate helper_works, caller_is_held, is_shared;
  Numbers pool(service, "overtaken",
               [&](long job, auto& context) {
                 const auto share = [&](Job child) {
                   context.spawn(child);
                   test::wait_until([&] { return service.stats().jobs_held == 1; });
                 };
                 context.add(job);
                 if (job == find_helper && std::this_thread::get_id() == caller) {
                   context.spawn(find_helper);
                   helper_works.pass();
                 } else if (job == find_helper) {
                   helper_works.open();
                   service.flush().then([&](const auto&) {
                     caller_is_held.open();
                     is_shared.pass();
                   });
                   caller_is_held.pass();
                   share(take_it);
                   service.flush().wait();
                 } else if (job == take_it) {
                   share(leaf);
                   is_shared.open();
                 }
               },
               {.threads = 2});
  CHECK(pool.run({find_helper}) == take_it + leaf);
}

TEST_CASE("jobs and totals of any type work, and the progress thread touches none") {
  using Words = std::set<std::string>;
  Service service(MPI_COMM_WORLD);
  skipring::WorkPool<Path, Words> pool(
      service, "words",
      [](Path path, auto& context) {
        note_thread();
        if (path.steps->size() == 8) return context.add({*path.steps});
        for (const char step : {'l', 'r'}) context.spawn(path_of(*path.steps + step));
        std::this_thread::sleep_for(1ms);
      },
      Words{},
      [](Words a, Words b) {
        note_thread();
        a.merge(b);
        return a;
      },
      {.threads = 6});
  std::vector<Path> roots;
  roots.push_back(path_of(""));
  CHECK(pool.run(std::move(roots)).size() == 256);
  CHECK(!ran_on_progress_thread);
}

TEST_CASE("an identity and a function replace the sum, with the same bits everywhere") {
  Service service(MPI_COMM_WORLD);
  skipring::WorkPool<int, double> product(
      service, "product", [](int job, auto& context) { context.add(1 + 1.0 / job); }, 1.0,
      std::multiplies<>());
  CHECK(product.run({}) == 1.0);
  std::vector<int> roots(20'000);
  std::iota(roots.begin(), roots.end(), 1);
  const double total = product.run(roots);
  CHECK(total == doctest::Approx(20'001));
  CHECK(test::same_everywhere(std::to_string(std::bit_cast<std::uint64_t>(total))));
}

TEST_CASE("after a run all ranks have the same best entry") {
  Service service(MPI_COMM_WORLD);
  skipring::Best<long> best(service, "lowest");
  Numbers pool(service, "offers", [&](long job, auto& context) {
    best.offer(job, skipring::pack(service.rank()));
    if (job % 100 != 0) context.spawn(job - 1);
  });
  for (long lowest = 5000; lowest > 0; lowest -= 500) {
    pool.run({lowest + 299, lowest + 199, lowest + 99});
    const auto entry = best.current().value();
    CHECK(entry.score == lowest);
    CHECK(test::same_everywhere(std::to_string(entry.origin)));
  }
}

TEST_CASE("a stop ends an endless search with the total so far") {
  Service service(MPI_COMM_WORLD);
  skipring::Stop stop(service, "enough");
  long ran = 0;
  bool has_stopped = false;
  Numbers pool(service, "endless",
               [&](long depth, auto& context) {
                 CHECK(!has_stopped);
                 ++ran;
                 context.add(1);
                 if (depth < 60) context.spawn(depth + 1);
                 if (depth < 60) context.spawn(depth + 1);
                 has_stopped = service.rank() == test::last_rank() && ran == 1000;
                 if (has_stopped) stop.request();
               },
               {.stop = &stop});
  const long total = pool.run({0});
  CHECK(stop.requested());
  CHECK(total == test::allreduce(ran));
  CHECK(pool.run({0}) == 0);
}

TEST_CASE("a job that throws aborts the run everywhere, and the pool runs again") {
  Service service(MPI_COMM_WORLD);
  std::atomic<int> ran = 0;
  Numbers pool(service, "fragile",
               [&](long jobs, auto& context) {
                 const bool throws = service.rank() == test::last_rank() && ++ran == 100;
                 if (throws) throw std::runtime_error("out of cheese");
                 halve(jobs, context);
               },
               {.threads = 2});
  CHECK_FAILS_SAYING(aborted,
                     "threw on rank " + std::to_string(test::last_rank()) + ": out of cheese",
                     pool.run({1L << 60}));
  CHECK(pool.run({1000}) == 1000);
}

TEST_CASE("a job cannot hide that its total was lost, nor a caught run a later failure") {
  Service service(MPI_COMM_WORLD);
  const auto work = [](long job, auto& context) {
    try {
      context.add(job);
    } catch (const std::runtime_error&) {
      return;
    }
  };
  Numbers pool(service, "careless", work, 0, [](long a, long b) {
    if (b == -1) throw std::runtime_error("no such amount");
    return a + b;
  });
  CHECK_FAILS_SAYING(aborted, "no such amount", pool.run({1, -1, 2}));

  service.quiesce().get();
  test::barrier();
  const auto fail_and_wait = [&] {
    service.flush().then([](const auto&) { throw std::runtime_error("something new"); });
    service.inbox().pop();
  };
  CHECK_FAILS_SAYING(aborted, "something new", fail_and_wait());
}

TEST_CASE("a job that cannot be packed aborts the run") {
  Service service(MPI_COMM_WORLD);
  skipring::WorkPool<Path, long> pool(service, "unpackable",
                                      [](const Path&, auto& context) {
                                        context.spawn(path_of("unpackable"));
                                        context.spawn(path_of("next"));
                                      },
                                      {.threads = 2});
  std::vector<Path> roots;
  roots.push_back(path_of(""));
  CHECK_FAILS_SAYING(aborted, "it will not be packed", pool.run(std::move(roots)));
}

TEST_CASE("ranks make pools in any order, and a late one holds up only the end") {
  Service service(MPI_COMM_WORLD);
  std::optional<Numbers> first, second;
  const auto work = [&](long jobs, auto& context) {
    if (jobs == 500 && service.size() > 1) service.send(0, "begun");
    halve(jobs, context);
  };
  if (service.rank() == 0 && service.size() > 1) {
    CHECK(service.inbox().pop().has_value());
    second.emplace(service, "second", halve);
  }
  first.emplace(service, "first", work);
  if (!second) second.emplace(service, "second", halve);
  CHECK(first->run({500}) == 500);
  CHECK(second->run({70}) == 70);
}

TEST_CASE("misuse is refused with its cause") {
  Service service(MPI_COMM_WORLD);
  CHECK_FAILS_SAYING(invalid_argument, "is 0", Numbers(service, "a", halve, {.threads = 0}));
  CHECK_FAILS_SAYING(invalid_argument, "empty function", Numbers(service, "a", nullptr));
  CHECK_FAILS_SAYING(invalid_argument, "empty function", Numbers(service, "a", halve, 0, nullptr));
  Numbers pool(service, "a", [&](long, auto&) { pool.run({}); });
  CHECK_FAILS_SAYING(invalid_argument, "\"a\"", Numbers(service, "a", halve));
  CHECK_FAILS_SAYING(aborted, "under way on this rank", pool.run({1}));

  Numbers sound(service, "b", halve);
  test::Gate tried;
  service.flush().then([&](const auto&) {
    CHECK_FAILS(would_deadlock, sound.run({1}));
    tried.open();
  });
  tried.pass();
  if (service.size() > 1) {
    CHECK_FAILS_SAYING(mismatch, "roots", sound.run(std::vector<long>(1 + service.rank(), 1)));
  }
  if (service.rank() > 0) CHECK_FAILS_SAYING(mismatch, "rank 0 called shutdown()", sound.run({9}));
  service.shutdown();
  CHECK_FAILS(closed, sound.run({1}));
}

TEST_CASE("pools that differ in their types are a mismatch") {
  if (test::size() == 1) return;
  Service service(MPI_COMM_WORLD);
  const auto run = [&]<class Job>(Job root) {
    skipring::WorkPool<Job, long>(service, "odd", [](Job, auto&) {}).run({root});
  };
  CHECK_FAILS_SAYING(mismatch, "\"odd\"", service.rank() == 0 ? run(1) : run(1.0));
}

TEST_CASE("idle ranks stop asking, and a stall report names the rank that holds them") {
  if (test::size() == 1) return;
  test::Journal log;
  Service service(MPI_COMM_WORLD,
                  {.log_sink = test::sink_into(log), .tuning = {.stall_timeout = 40ms}});
  const auto tell_when_logged = [&](const char* cause) {
    return std::jthread([&, cause] {
      test::wait_until([&] { return log.has_line({"WorkPool \"slow\"", cause}); });
      service.broadcast("seen");
    });
  };
  Numbers pool(service, "slow", [&](long, auto&) { CHECK(service.inbox().pop().has_value()); });

  std::jthread watcher;
  if (service.rank() == 0) {
    CHECK(service.inbox().pop().has_value());
  } else if (service.rank() == 1) {
    watcher = tell_when_logged("rank 0 has not called run()");
  }
  pool.run({});
  watcher = {};
  service.quiesce().get();
  test::drain(service.inbox());
  service.quiesce().get();

  // Whichever rank runs the job, all others log it.
  const std::uint64_t before = service.stats().steal_attempts;
  std::atomic<bool> returned = false;
  const std::jthread last_watcher([&] {
    test::wait_until([&] { return returned || log.has_line({"is inside a long job"}); });
    if (!returned) service.broadcast("seen");
  });
  pool.run({0});
  returned = true;
  CHECK(service.stats().steal_attempts - before <= 2 * (2 + std::uint64_t(service.size())));
}

TEST_CASE("the trace shows jobs and steals") {
  if (test::size() == 1) return;
  const auto path = std::filesystem::temp_directory_path() /
                    ("skipring-pool-" + std::to_string(test::allreduce(getpid(), MPI_MAX)));
  setenv("SKIPRING_TRACE", path.c_str(), 1);
  {
    Service service(MPI_COMM_WORLD);
    unsetenv("SKIPRING_TRACE");
    Numbers pool(service, "traced", [&](long children, auto& context) {
      if (children == 0) return service.broadcast("it has moved");
      context.spawn(0);
      service.inbox().pop();
    });
    pool.run({1});
  }
  test::barrier();
  if (test::rank() != 0) return;
  std::ostringstream trace;
  trace << std::ifstream(path).rdbuf();
  for (const char* word : {"\"stole\"", "\"gave\"", "\"jobs\"", "\"traced\""}) {
    CHECK(test::contains(trace.str(), word));
  }
  std::filesystem::remove(path);
}
