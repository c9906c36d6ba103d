// C1 to C3, executors and Future::then.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>

#include <deque>
#include <set>
#include <thread>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

namespace {

/// Counts how many threads are inside at once.
class Crowd {
 public:
  void visit(const Task& inside = [] { std::this_thread::sleep_for(50us); }) {
    const int now = ++inside_;
    for (int seen = most_; now > seen && !most_.compare_exchange_weak(seen, now);) {
    }
    inside();
    --inside_;
  }
  int most() const { return most_; }

 private:
  std::atomic<int> inside_ = 0, most_ = 0;
};

/// An application's own thread pool.
class Pool {
 public:
  explicit Pool(int threads) {
    for (int i = 0; i < threads; ++i) {
      threads_.emplace_back([this](const std::stop_token& stop) {
        is_pool_thread = true;
        wait_until([&] {
          while (const Task task = take()) task();
          return stop.stop_requested();
        });
      });
    }
  }
  void post(Task task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }

  static inline thread_local bool is_pool_thread = false;

 private:
  // Newest first: the service may not count on an executor's order.
  Task take() {
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) return {};
    Task task = std::move(tasks_.back());
    tasks_.pop_back();
    return task;
  }

  std::mutex mutex_;
  std::deque<Task> tasks_;
  std::vector<std::jthread> threads_;
};

}  // namespace

TEST_SUITE_BEGIN("details");

TEST_CASE("C1: with one thread nothing overlaps, and a judge comes before its on_decision") {
  Crowd crowd;
  std::set<ProposalId> decided;
  int continuations = 0;
  const auto main_thread = std::this_thread::get_id();
  Service service(MPI_COMM_WORLD, {.judge =
                                       [&, me = rank()](const Proposal& p) {
                                         crowd.visit();
                                         CHECK(std::this_thread::get_id() != main_thread);
                                         CHECK_FALSE(decided.contains(p.id()));
                                         return p.as<int>() % 7 != me;
                                       },
                                   .on_decision =
                                       [&](const Decision& d) {
                                         crowd.visit();
                                         decided.insert(d.id());
                                       },
                                   .on_view = [&](const View&) { crowd.visit(); }});
  for (int i = 0; i < 50; ++i) {
    service.submit_proposal(Payload::of(i)).then([&](const Future<Decision>&) {
      crowd.visit();
      ++continuations;
    });
  }
  service.shutdown();
  CHECK(crowd.most() == 1);
  CHECK(continuations == 50);
}

TEST_CASE("C1: with three threads three judges overlap, and on_decision stays serial") {
  Crowd all, deciding;
  Service service(MPI_COMM_WORLD,
                  {.judge =
                       [&](const Proposal&) {
                         all.visit([&] { wait_until([&] { return all.most() >= 3; }); });
                         return true;
                       },
                   .on_decision = [&](const Decision&) { all.visit([&] { deciding.visit(); }); },
                   .callback_threads = 3});
  for (int i = 0; i < 50; ++i) service.submit_proposal("");
  service.shutdown();
  CHECK(all.most() == 3);
  CHECK(deciding.most() == 1);
}

TEST_CASE("C1: on_decision waits for this rank's judge, though another's veto has decided") {
  Gate judging, verdict, learnt;
  Service service(MPI_COMM_WORLD, {.judge =
                                       [&, me = rank()](const Proposal&) {
                                         judging.open();
                                         verdict.pass();
                                         return me != 0;
                                       },
                                   .on_decision = [&](const Decision&) { learnt.open(); },
                                   .callback_threads = 2});
  if (rank() == 0) service.submit_proposal("");
  judging.pass();
  barrier();
  if (rank() == 0) {
    verdict.open();
    learnt.pass();
  }
  barrier();
  let_traffic_pass(service);
  CHECK(learnt.is_open() == (rank() == 0));
  verdict.open();
  learnt.pass();
}

TEST_CASE("C1: an executor runs every callback, at most callback_threads at once") {
  Pool pool(4);
  Crowd all, deciding;
  std::uint64_t sequence = 0;
  const auto visit = [&] {
    CHECK(Pool::is_pool_thread);
    all.visit();
  };
  Service service(MPI_COMM_WORLD, {.judge =
                                       [&](const Proposal&) {
                                         visit();
                                         return Service::current().size() == size();
                                       },
                                   .on_decision =
                                       [&](const Decision& d) {
                                         deciding.visit(visit);
                                         CHECK(d.sequence() == sequence++);
                                       },
                                   .callback_threads = 2,
                                   .executor = [&](Task task) { pool.post(std::move(task)); }});
  for (int i = 0; i < 40; ++i) service.submit_proposal("").then([&](const auto&) { visit(); });
  service.shutdown();
  CHECK(std::cmp_equal(sequence, 40 * size()));
  CHECK(all.most() <= 2);
  CHECK(deciding.most() == 1);
}

TEST_CASE("C1: an executor that blocks, and runs its task in place, holds up no message") {
  Gate called, go_on;
  Service service(MPI_COMM_WORLD, {.judge = [](const Proposal&) { return true; },
                                   .executor =
                                       [&](const Task& task) {
                                         called.open();
                                         go_on.pass();
                                         task();
                                       }});
  const auto future = service.submit_proposal("");
  called.pass();
  let_traffic_pass(service);
  barrier();
  go_on.open();
  CHECK(future.get().approved());
}

TEST_CASE("C1: what a continuation captured is not destroyed on the progress thread") {
  Journal threads;
  {
    Service service(MPI_COMM_WORLD);
    for (int i = 0; i < 20; ++i) {
      std::shared_ptr<void> captured(nullptr, [&](void*) { threads.add(thread_name()); });
      service.submit_proposal("").then([captured](const auto&) {});
    }
  }
  CHECK(threads.lines().size() == 20);
  CHECK_FALSE(contains(threads.text(), "skipring\n"));
}

TEST_CASE("C2: with zero threads callbacks run in run_callbacks, and never inside a send") {
  int judged = 0, learnt = 0;
  Service service(MPI_COMM_WORLD, {.judge = [&](const Proposal&) { return ++judged > 0; },
                                   .on_decision = [&](const Decision&) { ++learnt; },
                                   .callback_threads = 0,
                                   .tuning = {.window_bytes = 4096}});
  const auto future = service.submit_proposal("");
  wait_until([&] { return std::cmp_greater_equal(service.stats().callbacks_queued, size()); });
  for (int i = 0; i < 50; ++i) service.broadcast(pattern(3000, i));
  // Nor do they run on another thread that waits.
  on_threads(1, [&](int) { let_traffic_pass(service); });
  CHECK(judged == 0);
  CHECK_FALSE(future.ready());
  barrier();

  std::size_t ran = 0;
  wait_until([&] {
    ran += service.run_callbacks();
    return learnt == size();
  });
  CHECK(judged == size());
  CHECK(std::cmp_equal(ran, 2 * size()));
  CHECK(future.get().approved());
}

TEST_CASE("C2: with zero threads callbacks run while the constructing thread waits") {
  const auto main_thread = std::this_thread::get_id();
  const auto on_main_thread = [&] { return std::this_thread::get_id() == main_thread; };
  Service service(MPI_COMM_WORLD, {.judge = [&](const Proposal&) { return on_main_thread(); },
                                   .on_decision = [&](const Decision&) { CHECK(on_main_thread()); },
                                   .callback_threads = 0});
  const std::vector<Task> ways_to_wait = {
      [&] { CHECK(service.inbox().pop()); },
      [&] { CHECK(service.inbox().pop_for(1h)); },
      [&] { CHECK_FALSE(service.inbox(1).pop_until_quiet()); },
      [&] { service.quiesce().get(); },
      [&] { CHECK(service.quiesce().wait_for(1h) == std::future_status::ready); },
      [&] { service.shutdown(); }};
  for (std::size_t way = 0; way < ways_to_wait.size(); ++way) {
    barrier();
    if (rank() == 0) {
      CHECK(service.submit_proposal("").get().approved());
      if (way < 2) {
        service.broadcast("wake up");
        continue;
      }
    }
    ways_to_wait[way]();
  }
}

TEST_CASE("C2: threads that all call run_callbacks still run one callback at a time") {
  Crowd crowd;
  std::atomic<int> learnt = 0;
  Service service(MPI_COMM_WORLD,
                  {.judge =
                       [&](const Proposal&) {
                         crowd.visit();
                         return true;
                       },
                   .on_decision =
                       [&](const Decision&) {
                         // Nor may a callback start another.
                         crowd.visit([] { thrown_by([] { Service::current().run_callbacks(); }); });
                         ++learnt;
                       },
                   .callback_threads = 0});
  for (int i = 0; i < 50; ++i) service.submit_proposal("");
  on_threads(3, [&](int) {
    wait_until([&] {
      service.run_callbacks();
      return learnt == 50 * size();
    });
  });
  CHECK(crowd.most() == 1);
}

TEST_CASE("C3: a callback may submit, and may not wait") {
  for (const int threads : {0, 1}) {
    CAPTURE(threads);
    Future<void> done;
    Gate checked;
    Service service(MPI_COMM_WORLD,
                    {.judge = [](const Proposal&) { return true; }, .callback_threads = threads});
    done = service.flush();
    done.get();
    done.then([&](const Future<void>& self) {
      Service& current = Service::current();
      CHECK(&current == &service);
      self.get();
      done.wait();
      current.broadcast("from a callback", {.channel = 1});
      const auto open = current.submit_proposal("from a callback");
      CHECK(open.wait_for(0s) == std::future_status::timeout);
      CHECK_FALSE(current.inbox().try_pop());
      CHECK_FAILS(would_deadlock, open.get());
      CHECK_FAILS(would_deadlock, open.wait());
      CHECK_FAILS(would_deadlock, open.wait_for(1h));
      CHECK_FAILS(would_deadlock, current.inbox().pop());
      CHECK_FAILS(would_deadlock, current.inbox().pop_for(1h));
      CHECK_FAILS(would_deadlock, current.inbox().pop_until_quiet());
      CHECK_FAILS(would_deadlock, current.shutdown());
      checked.open();
    });
    service.quiesce().get();
    CHECK(checked.is_open());
    CHECK(std::ssize(drain(service.inbox(1))) == size() - 1);
    CHECK(std::cmp_equal(service.stats().approvals, size()));
    CHECK_FAILS(invalid_argument, Service::current());
  }
}

TEST_CASE("C3: Service::current works before the constructor returns and inside the destructor") {
  std::vector<View> views;
  int learnt = 0;
  {
    const Service service(MPI_COMM_WORLD,
                          {.on_decision =
                               [&](const Decision& d) {
                                 ++learnt;
                                 if (d.origin() != Service::current().rank() || d.as<int>() == 9)
                                   return;
                                 Service::current().submit_proposal(Payload::of(d.as<int>() + 1));
                               },
                           .on_view =
                               [&](const View& view) {
                                 views.push_back(view);
                                 CHECK(Service::current().view().members == view.members);
                                 Service::current().submit_proposal(Payload::of(0));
                               }});
  }
  CHECK(learnt == 10 * size());
  REQUIRE(views.size() == 1);
  CHECK(views[0].epoch == 0);
  CHECK(std::ssize(views[0].members) == size());
  CHECK(views[0].left.empty());
}

TEST_CASE("then runs each continuation once, whenever it was attached") {
  std::atomic<int> ran = 0;
  Future<Decision> future;
  const auto count = [&](const Future<Decision>& ready) {
    CHECK(ready.ready());
    ran += ready.get().text() == "kept";
  };
  {
    Service service(MPI_COMM_WORLD);
    future = service.submit_proposal("kept");
    future.then(count);
    future.then([&, move_only = std::make_unique<int>(1)](const auto&) { ran += *move_only; });
    future.wait();
    future.then(count);
    service.flush().then([&](const Future<void>&) { future.then(count); });
  }
  CHECK(ran == 4);
  future.then(count);
  CHECK(ran == 5);
  CHECK(future.get().text() == "kept");
}

TEST_SUITE_END();
