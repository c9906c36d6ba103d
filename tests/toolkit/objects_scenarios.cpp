// T3 for Best, Stop and Exchange. The processes are killed with real signals.

#include <skipring/toolkit/best.hpp>
#include <skipring/toolkit/exchange.hpp>
#include <skipring/toolkit/stop.hpp>

#include "runtime/helpers.hpp"
#include "support/scenario.hpp"

#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

namespace {

/// Shares until every member has heard from every other in this view.
void hear_from_all(Service& service, Exchange& exchange) {
  const View view = service.view();
  std::set<int> heard{service.rank()};
  std::optional<Future<void>> all_done;
  while (!all_done || !all_done->ready()) {
    exchange.share(numbered(service.rank(), 64));
    while (const auto item = exchange.inbox().pop_for(1ms)) {
      EXPECT(number_of(*item) == item->origin() && item->origin() != service.rank());
      if (item->epoch() == view.epoch) heard.insert(item->origin());
    }
    if (!all_done && heard.size() == view.members.size()) all_done = service.quiesce();
  }
}

void await_view(const Service& service, std::uint64_t epoch) {
  wait_until([&] { return service.view().epoch >= epoch; });
}

}  // namespace

// Arguments: the number of spares, and the rank that dies while all improve.
SCENARIO(objects_outlast_a_death) {
  const Environment mpi(argc, argv);
  require_world_size();
  const int victim = std::stoi(argv[3]);
  Service service(MPI_COMM_WORLD, {.survive_failures = true, .spares = std::stoi(argv[2])});
  Best<int> kept(service, "kept"), raced(service, "raced");
  Stop stop(service, "stop");
  Exchange exchange(service, "items", {.period = 2ms});
  if (rank() < service.size()) {
    if (rank() == victim) kept.offer(5, "the victim's");
    if (rank() == victim) stop.request("its last word");
    service.quiesce().get();
    for (int step = 0; service.view().epoch == 0; ++step) {
      raced.offer(-step, numbered(rank(), 100));
      exchange.share(numbered(rank(), 64));
      if (rank() == victim && step == 50) raise(SIGKILL);
      exchange.inbox().pop_for(100us);
    }
  }
  EXPECT(kept.bound() == 5 && kept.current().value().witness.text() == "the victim's");
  EXPECT(stop.requested() && stop.reason().value().origin() == victim);
  hear_from_all(service, exchange);
  const auto entry = raced.current().value();
  EXPECT(number_of(entry.witness) == entry.origin);
  const std::array own{entry.score, entry.origin};
  const auto all = service.all_gather(own).get();
  for (const Content& other : all) EXPECT(other.as<std::array<int, 2>>() == own);
  say(std::to_string(all.size()) + " ranks agree");
}

// Four members and two spares. The job grows by both, and then shrinks to two.
SCENARIO(objects_outlast_resizes) {
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD, {.spares = 2});
  Best<int> best(service, "best");
  Stop stop(service, "stop");
  Exchange exchange(service, "items", {.period = 2ms});
  if (rank() < 4) {
    best.offer(10 + rank(), "first");
    if (rank() == 3) stop.request();
    service.quiesce().get();
    if (rank() == 0) service.resize(6).get();
    await_view(service, 1);
  }
  EXPECT(best.bound() == 10 && stop.requested());
  hear_from_all(service, exchange);

  int last = 10;
  if (rank() == 5) {
    service.resize(2);
    const Thrown thrown = thrown_by([&] {
      while (best.offer(last - 1)) --last;
    });
    EXPECT(thrown.kind_name == "closed");
  }
  last = static_cast<int>(allreduce(last, MPI_MIN));
  if (rank() >= 2) return;
  await_view(service, 2);
  hear_from_all(service, exchange);
  EXPECT(best.bound() == last);
  say("the last offer of a rank that left is here");
}

// A refused offer waits up to `stall_timeout` for the last view, so it must not hold that view up.
SCENARIO(a_rank_leaves_amid_offers) {
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD, {.tuning = {.stall_timeout = 1h}});
  Best<long> best(service, "best");
  service.quiesce().get();
  if (rank() == 0) return await_view(service, 1);
  std::atomic<long> score = 0;
  const auto offer_until_closed = [&] {
    const Thrown thrown = thrown_by([&] {
      while (true) best.offer(--score);
    });
    EXPECT(thrown.kind_name == "closed");
  };
  std::array<std::jthread, 8> threads;
  for (std::jthread& thread : threads) thread = std::jthread(offer_until_closed);
  wait_until([&] { return score < -100'000; });
  service.resize(1);
  for (std::jthread& thread : threads) thread.join();
  say("all offers have ended");
}

SCENARIO(a_joiner_differs) {
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD, {.spares = 1});
  const Thrown thrown = thrown_by([&] {
    const Best<int> best(service, "tour", rank() == last_rank() ? Goal::maximize : Goal::minimize);
    if (rank() == 0) service.resize(size());
    service.inbox().pop();
  });
  EXPECT(thrown.kind_name == "mismatch");
  say("caught: " + thrown.text);
}

SCENARIO(a_stall_names_the_silent_rank) {
  const Environment mpi(argc, argv);
  require_world_size();
  Journal log;
  Options options{.tuning = {.stall_timeout = 200ms}};
  options.log_sink = sink_into(log);
  Service service(MPI_COMM_WORLD, options);
  Best<int> best(service, "best");
  service.quiesce().get();
  const auto other = static_cast<pid_t>(allgather(getpid()).back());
  if (rank() > 0) return;
  EXPECT(kill(other, SIGSTOP) == 0);
  wait_until([&, score = 0]() mutable {
    best.offer(--score);
    return log.has_line({"a Best", "rank 1 does not answer"});
  });
  EXPECT(kill(other, SIGCONT) == 0);
  say("the stall is reported");
}
