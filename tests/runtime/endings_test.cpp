// E1 to E5. The suite "routed" runs at any size on every route; "details" needs three ranks.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>

#include <thread>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

namespace {

/// Each approval makes the next rank broadcast and propose, until the count runs out.
void pass_the_baton(const Decision& decision) {
  Service& service = Service::current();
  const int left = decision.as<int>();
  if (left == 0 || service.rank() != (decision.origin() + 1) % service.size()) return;
  service.broadcast("baton");
  service.submit_proposal(Payload::of(left - 1));
}

void check_failed_for_good(Service& service, const std::string& culprit) {
  CHECK_FAILS_SAYING(aborted, culprit, service.inbox(9).pop());
  CHECK_FAILS_SAYING(aborted, culprit, service.broadcast("x"));
  CHECK_FAILS_SAYING(aborted, culprit, service.send(0, "x"));
  CHECK_FAILS_SAYING(aborted, culprit, service.submit_proposal("x").get());
  CHECK_FAILS_SAYING(aborted, culprit, service.flush().get());
  CHECK_FAILS_SAYING(aborted, culprit, service.quiesce().get());
  CHECK_FAILS_SAYING(aborted, culprit, service.inbox(9).pop_until_quiet());
  CHECK_FAILS_SAYING(aborted, culprit, service.shutdown());
}

}  // namespace

TEST_SUITE_BEGIN("routed");

TEST_CASE("E1 E3: quiesce and shutdown wait for all that callbacks begin in response") {
  constexpr int hops = 12;
  std::atomic<int> learnt = 0;
  Service service(MPI_COMM_WORLD, {.on_decision = [&](const Decision& d) {
                    pass_the_baton(d);
                    ++learnt;
                  }});
  if (rank() == 0) service.submit_proposal(Payload::of(hops));
  service.quiesce().get();
  CHECK(learnt == hops + 1);
  CHECK(allreduce(std::ssize(drain(service.inbox()))) == hops * (size() - 1));

  if (rank() == last_rank()) service.submit_proposal(Payload::of(hops));
  service.shutdown();
  CHECK(learnt == 2 * (hops + 1));
  CHECK(allreduce(std::ssize(drain(service.inbox()))) == hops * (size() - 1));
}

TEST_CASE("E2: each quiet round has all of its own messages and none of the next") {
  struct Work {
    int round, depth;
  };
  constexpr int rounds = 12, depth = 5;
  Service service(MPI_COMM_WORLD);
  int handled = 0;
  for (int round = 0; round < rounds; ++round) {
    if (round % 3 != 2) {
      service.send((rank() + round) % size(), Payload::of(Work{round, depth}));
      service.broadcast(Payload::of(Work{round, 0}));
    }
    while (const auto message = service.inbox().pop_until_quiet()) {
      const auto work = message->as<Work>();
      CHECK(work.round == round);
      ++handled;
      for (int i = 0; i < 2 && work.depth > 0; ++i) {
        service.send((rank() * 3 + handled + i) % size(), Payload::of(Work{round, work.depth - 1}));
      }
    }
  }
  CHECK(allreduce(handled) == 8 * size() * ((2 << depth) - 1 + size() - 1));
}

TEST_CASE("E4: a callback that throws fails the service on every rank") {
  const int culprit = size() / 2;
  Service service(MPI_COMM_WORLD, {.on_decision =
                                       [&, me = rank()](const Decision&) {
                                         if (me == culprit)
                                           throw std::runtime_error("out of {ink}");
                                       },
                                   .tuning = small_pieces()});
  barrier();
  const Thrown thrown = thrown_by([&] {
    for (int i = 0; i < 20; ++i) service.broadcast(pattern(50000, i));
    if (rank() == 0) service.submit_proposal("");
    service.inbox(9).pop();
  });
  CHECK(contains(thrown.text, "out of {ink}"));
  check_failed_for_good(service, "rank " + std::to_string(culprit));
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("details");

TEST_CASE("E1: the n-th quiesce waits for every rank's n-th call, and for holds") {
  Service service(MPI_COMM_WORLD);
  std::optional<Hold> hold;
  std::vector<Future<void>> calls = {service.quiesce()};
  if (rank() != 1) calls.push_back(service.quiesce());
  calls[0].get();
  let_traffic_pass(service);
  if (rank() != 1) CHECK_FALSE(calls[1].ready());
  barrier();

  if (rank() == 1) {
    Hold moved = service.hold();
    hold.emplace(std::move(moved));
    calls.push_back(service.quiesce());
  }
  let_traffic_pass(service);
  CHECK_FALSE(calls[1].ready());
  barrier();
  on_threads(1, [&](int) { hold.reset(); });
  calls[1].get();
}

TEST_CASE("E1: quiesce waits for a running callback, but not for a hold taken after the call") {
  Gate entered, leave;
  Service service(MPI_COMM_WORLD);
  if (rank() == 2) {
    service.flush().then([&](const auto&) {
      entered.open();
      leave.pass();
    });
    entered.pass();
  }
  const auto quiet = service.quiesce();
  const Hold later = service.hold();
  let_traffic_pass(service);
  CHECK_FALSE(quiet.ready());
  barrier();
  leave.open();
  quiet.get();
}

TEST_CASE("E1: quiesce ends though other threads never stop submitting") {
  Service service(MPI_COMM_WORLD, {.judge = [](const Proposal&) { return true; }});
  const std::jthread chatter([&](const std::stop_token& stop) {
    auto previous = service.submit_proposal("");
    while (!stop.stop_requested()) {
      service.broadcast("chatter", {.channel = 1});
      std::exchange(previous, service.submit_proposal("")).wait();
    }
  });
  for (int round = 0; round < 5; ++round) {
    service.broadcast(pattern(100000, round));
    service.quiesce().get();
    for (int i = 1; i < size(); ++i) CHECK(service.inbox().try_pop());
  }
}

TEST_CASE("E2: a hold keeps the round open for work on another thread") {
  Service service(MPI_COMM_WORLD);
  std::vector<std::jthread> workers;
  service.send(rank(), Payload::of(4));
  int handled = 0;
  for (; const auto message = service.inbox().pop_until_quiet(); ++handled) {
    if (message->as<int>() == 0) continue;
    workers.emplace_back([&, left = message->as<int>(), hold = service.hold()] {
      std::this_thread::sleep_for(3ms);
      service.send((service.rank() + 1) % service.size(), Payload::of(left - 1));
    });
  }
  CHECK(handled == 5);
}

TEST_CASE("E2: quiet rounds work on decisions, and wait for open proposals") {
  Service service(MPI_COMM_WORLD,
                  {.judge = [](const Proposal&) { return true; }, .keep_decisions = true});
  for (int round = 0; round < 10; ++round) {
    service.submit_proposal(Payload::of(round));
    int count = 0;
    for (; const auto decision = service.decisions().pop_until_quiet(); ++count) {
      CHECK(decision->as<int>() == round);
    }
    CHECK(count == size());
  }
}

TEST_CASE("E2: ranks that wait on different inboxes get mismatch, and can go on") {
  Service service(MPI_COMM_WORLD);
  CHECK_FAILS(mismatch, service.inbox(rank() == 1 ? 4 : 0).pop_until_quiet());
  service.broadcast("again");
  int count = 0;
  while (service.inbox().pop_until_quiet()) ++count;
  CHECK(count == size() - 1);
}

TEST_CASE("E3: a rank in shutdown still judges, and takes part in quiesce and quiet rounds") {
  Service service(MPI_COMM_WORLD, {.judge = [](const Proposal&) { return Vote::approve(1); }});
  if (rank() != 0) {
    for (int round = 0; round < 3; ++round) {
      CHECK(service.submit_proposal("").get().tally().count == size());
      service.broadcast("late", {.channel = 3});
      service.quiesce().get();
      service.broadcast("later", {.channel = 3});
      int count = 0;
      while (service.inbox(3).pop_until_quiet()) ++count;
      CHECK(count == 2 * (size() - 2));
    }
  }
  service.shutdown();
  CHECK(std::ssize(drain(service.inbox(3))) == (rank() == 0 ? 6 * (size() - 1) : 0));
}

TEST_CASE("E3: what another thread submits during shutdown is delivered or closed, never lost") {
  Service service(MPI_COMM_WORLD, {.tuning = {.window_bytes = 4096}});
  std::atomic<int> sent = 0, proposed = 0;
  on_threads(5, [&](int thread) {
    if (thread < 2) {
      wait_until([&] { return sent > 100 && proposed > 3; });
      service.shutdown();
    } else if (thread < 4) {
      CHECK_FAILS(closed, for (;; ++sent) service.broadcast(pattern(100, 0)));
    } else {
      CHECK_FAILS(closed, for (;; ++proposed) service.submit_proposal("").get());
    }
  });
  CHECK(std::ssize(drain(service.inbox())) == allreduce(sent) - sent);
  CHECK(std::cmp_equal(service.stats().approvals, allreduce(proposed)));
}

TEST_CASE("E3: shutdown waits for a hold, and wakes the threads that wait for an item") {
  Service service(MPI_COMM_WORLD, {.keep_decisions = true});
  std::optional<Hold> hold;
  if (rank() == 1) hold = service.hold();
  Gate released;
  on_threads(4, [&](int thread) {
    if (thread == 0) {
      service.shutdown();
      CHECK(released.is_open());
    } else if (thread == 1) {
      wait_until(
          [&] { return thrown_by([&] { service.send(0, "", {1}); }).kind_name == "closed"; });
      released.open();
      barrier();
      hold.reset();
    } else {
      CHECK_FALSE((thread == 2 ? service.inbox().pop().has_value()
                               : service.decisions().pop().has_value()));
    }
  });
}

TEST_CASE("E4: an exception that unwinds a service ends every kind of wait on the others") {
  const auto run = [] {
    Service service(
        MPI_COMM_WORLD,
        {.callback_threads = 0, .inbox_limit_bytes = 4096, .tuning = {.window_bytes = 4096}});
    service.broadcast("arrived", {.channel = 2});
    service.flush().get();
    const auto quiet = rank() == 0 ? service.quiesce() : Future<void>();
    barrier();
    if (rank() == 1) {
      let_traffic_pass(service);
      throw std::logic_error("the application's own");
    }
    on_threads(4, [&](int thread) {
      if (thread == 0) CHECK_FAILS(aborted, for (;;) service.broadcast(pattern(1000, 0)));
      if (thread == 1) CHECK_FAILS(aborted, service.inbox(3).pop_for(1h));
      if (thread == 2) CHECK_FAILS(aborted, service.inbox(4).pop_until_quiet());
      if (thread == 3 && quiet.valid()) CHECK_FAILS(aborted, quiet.get());
    });
    for (int i = 1; i < size(); ++i) CHECK(service.inbox(2).pop()->text() == "arrived");
    check_failed_for_good(service, "rank 1");
  };
  if (rank() == 1) {
    CHECK_THROWS_AS(run(), std::logic_error);
  } else {
    run();
  }
  Service next(MPI_COMM_WORLD);
  CHECK(next.submit_proposal("a new service is not harmed").get().approved());
}

TEST_CASE("E4: a failure ends a shutdown that has begun, and leaves other services alone") {
  Service bystander(MPI_COMM_WORLD);
  Service service(MPI_COMM_WORLD);
  barrier();
  if (rank() == 2) {
    let_traffic_pass(service);
    service.flush().then([](const auto&) { throw 42; });
  }
  CHECK_FAILS_SAYING(aborted, "rank 2", service.shutdown());
  CHECK(bystander.submit_proposal("").get().approved());
}

TEST_CASE("E4: all ranks may fail at once, and an executor that throws is a failure too") {
  Service service(MPI_COMM_WORLD,
                  {.judge = [](const Proposal&) { return true; },
                   .executor = [](const Task&) { throw std::runtime_error("pool is full"); }});
  CHECK_FAILS_SAYING(aborted, "pool is full", service.submit_proposal("").get());
}

TEST_CASE("E4: a service that lives inside a destructor during unwinding ends normally") {
  struct Cleanup {
    ~Cleanup() {
      Service service(MPI_COMM_WORLD, {.on_decision = [this](const Decision&) { ++learnt; }});
      service.submit_proposal("");
    }
    int& learnt;
  };
  int learnt = 0;
  const auto run = [&] {
    const Cleanup cleanup{learnt};
    throw std::logic_error("earlier");
  };
  CHECK_THROWS_AS(run(), std::logic_error);
  CHECK(learnt == size());
}

TEST_CASE("E5: a stalled wait is logged with the rank that holds it up, and is not aborted") {
  Journal log;
  Gate verdict;
  Service service(MPI_COMM_WORLD, {.judge =
                                       [&, me = rank()](const Proposal&) {
                                         if (me == 2) verdict.pass();
                                         return true;
                                       },
                                   .inbox_limit_bytes = 4096,
                                   .log_sink = sink_into(log),
                                   .tuning = {.window_bytes = 4096, .stall_timeout = 30ms}});
  // Rank 0 waits; rank 2 does its part only once rank 0's log has named it.
  const auto stall = [&](const char* topic, const Task& wait, const Task& relent,
                         const Task& others) {
    if (rank() == 0) {
      const std::jthread watcher([&] {
        wait_until([&] { return log.has_line({topic, "rank 2"}); });
        signal_rank(2);
      });
      wait();
    } else if (rank() == 2) {
      await_signal(0);
      relent();
    } else {
      others();
    }
    barrier();
  };
  const Task quiesce = [&] { service.quiesce().get(); };
  const Task quiet_round = [&] { CHECK_FALSE(service.inbox().pop_until_quiet()); };
  const Task shutdown = [&] { service.shutdown(); };
  const Task send_much = [&] {
    for (int i = 0; i < 50; ++i) service.broadcast(pattern(1000, i), {.channel = 7});
  };
  const Task read_much = [&] {
    for (int i = 0; i < 50; ++i) CHECK(service.inbox(7).pop());
  };
  stall(
      "proposal", [&] { CHECK(service.submit_proposal("").get().approved()); },
      [&] { verdict.open(); }, [] {});
  stall("channel 7", send_much, read_much, read_much);
  CHECK((service.stats().time_stalled > 0ns) == (rank() == 0));
  stall("quiesce", quiesce, quiesce, quiesce);
  stall("quiet", quiet_round, quiet_round, quiet_round);
  stall("shutdown", shutdown, shutdown, shutdown);
}

TEST_SUITE_END();
