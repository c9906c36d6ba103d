// T1, T2, R1 and R2, and how a Remote keeps M4, H1, C1 to C3 and E1 to E5.

#include "runtime/helpers.hpp"

#include <skipring/toolkit/remote.hpp>

#include <doctest/doctest.h>

#include <thread>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

namespace {

using Function = Remote<int(int)>;
using Procedure = Remote<void(int)>;
using Text = Remote<std::string(const std::string&)>;

int twice(int /*origin*/, int number) { return 2 * number; }
std::string echo(int /*origin*/, const std::string& text) { return text; }
int next_rank() { return (rank() + 1) % size(); }

/// Notes the threads that pack and unpack it.
struct Witness {
  static inline Journal threads;
  int value = 0;
  void serialize(auto& archive) {
    threads.add(thread_name());
    archive(value);
  }
};

Options narrow() { return {.inbox_limit_bytes = 4096, .tuning = {.window_bytes = 4096}}; }

Options reporting_to(Journal& log) {
  Options options = narrow();
  options.tuning.stall_timeout = 40ms;
  options.on_log = [&log](LogLevel, std::string_view line) { log.add(std::string(line)); };
  return options;
}

}  // namespace

TEST_SUITE_BEGIN("any size");

TEST_CASE("R1: each call gets its own answer, from many threads and at any size") {
  Service service(MPI_COMM_WORLD, {.callback_threads = 2, .tuning = small_pieces()});
  Remote<std::vector<std::string>(std::string, int)> remote(
      service, "label", [own = rank()](int origin, std::string text, int number) {
        return std::vector{std::move(text), std::to_string(origin), std::to_string(own + number)};
      });
  const auto text_of = [](int i) {
    return std::string(i % 50 == 7 ? 70'000 : i, char('a' + i % 9));
  };
  std::atomic<int> right = 0;
  on_threads(3, [&, ranks = size(), own = rank()](int thread) {
    std::vector<Future<std::vector<std::string>>> answers;
    answers.reserve(300);
    for (int i = 0; i < 300; ++i) answers.push_back(remote.call(i % ranks, text_of(i), thread));
    for (int i = 0; i < 300; ++i) {
      const std::vector expected{text_of(i), std::to_string(own),
                                 std::to_string(i % ranks + thread)};
      if (answers[i].get() == expected && answers[i].get() == expected) ++right;
    }
  });
  CHECK(right == 900);
}

TEST_CASE("R1: results may be void, plain or large, and arguments may be none") {
  struct Wide {
    std::array<double, 9> values;
  };
  Service service(MPI_COMM_WORLD);
  std::atomic<int> pings = 0;
  Remote<void()> ping(service, "ping", [&](int) { ++pings; });
  Remote<Wide(char, double)> widen(service, "widen", [](int, char place, double value) {
    Wide wide{};
    wide.values.at(place) = value;
    return wide;
  });
  ping.call(rank()).get();
  CHECK(pings == 1);
  CHECK(widen.call(next_rank(), 8, 0.5).get().values[8] == 0.5);

  detail::UntypedRemote bytes(service, "bytes", "", [](int, auto arguments, auto* answer) {
    answer->assign(arguments.rbegin(), arguments.rend());
  });
  const Content answer = bytes.call(next_rank(), Payload("abc").bytes()).get();
  CHECK(answer.text() == "cba");
  CHECK(answer.origin() == next_rank());
}

TEST_CASE("H1: calls, posts and posts to all run one at a time, in each caller's order") {
  constexpr int rounds = 2000;
  std::vector<int> latest(size(), -1);
  std::atomic<int> inside = 0;
  int handled = 0, faults = 0;
  Service service(MPI_COMM_WORLD, {.callback_threads = 3, .tuning = small_pieces()});
  {
    Procedure remote(service, "order", [&](int origin, int number) {
      faults += ++inside > 1 || number <= std::exchange(latest[origin], number) ? 1 : 0;
      ++handled;
      --inside;
    });
    for (int round = 0; round < rounds; ++round) {
      remote.post(next_rank(), 3 * round);
      remote.post_all(3 * round + 1);
      remote.call(next_rank(), 3 * round + 2);
    }
  }
  CHECK(faults == 0);
  CHECK(handled == rounds * (2 + size()));
  const Stats stats = service.stats();
  CHECK(stats.remote_calls_made == 3 * rounds);
  CHECK(stats.remote_calls_served == handled);
  CHECK(stats.remote_calls_open == 0);
  CHECK(stats.messages_sent + stats.messages_received + stats.messages_unread == 0);
}

TEST_CASE("R1: a call's exception goes to its future alone") {
  Service service(MPI_COMM_WORLD);
  Function remote(service, "even", [](int, int number) {
    if (number % 2 == 1) throw std::runtime_error("odd " + std::to_string(number));
    return number;
  });
  const std::array answers{remote.call(0, 2), remote.call(0, 3), remote.call(0, 4)};
  CHECK(answers[0].get() == 2);
  CHECK_FAILS_SAYING(aborted, "Remote \"even\" threw on rank 0: odd 3", answers[1].get());
  CHECK(answers[2].get() == 4);
  service.quiesce().get();
}

TEST_CASE("R1: a post's exception fails the service, and no destructor or future hangs") {
  Service service(MPI_COMM_WORLD, {.on_log = [](LogLevel, std::string_view) {}});
  Procedure remote(service, "fragile", [](int, int) { throw std::runtime_error("broken"); });
  barrier();
  if (rank() == 0) {
    CHECK_FAILS(aborted, remote.post(last_rank(), 0), remote.call(last_rank(), 0).get());
  }
  CHECK_FAILS_SAYING(aborted, "Remote \"fragile\" threw: broken", service.quiesce().get());
  CHECK_FAILS(aborted, remote.post_all(0));
}

TEST_CASE("R2: the destructor waits for chains of posts and of continuations") {
  for (const int threads : {0, 1, 2}) {
    int hops = 0;
    std::atomic<int> last_answer = 0;
    Service service(MPI_COMM_WORLD, {.callback_threads = threads});
    {
      Procedure relay(service, "relay", [&, next = next_rank()](int, int left) {
        ++hops;
        if (left > 1) relay.post(next, left - 1);
      });
      if (rank() == 0) relay.post(0, 200);
    }
    CHECK(allreduce(hops) == 200);

    std::function<void(Future<int>)> go_on;
    {
      Function count(service, "count", [](int, int number) { return number + 1; });
      go_on = [&, next = next_rank()](const Future<int>& answer) {
        last_answer = answer.get();
        if (last_answer < 100) count.call(next, last_answer).then(go_on);
      };
      count.call(0, 0).then(go_on);
    }
    CHECK(last_answer == 100);
  }
}

TEST_CASE("R2: a rank in shutdown serves on, and counts as having reached the destructor") {
  Service service(MPI_COMM_WORLD);
  Function remote(service, "late", twice);
  if (rank() == 0) {
    service.shutdown();
    CHECK_FAILS(closed, remote.call(0, 1));
    return;
  }
  service.quiesce().get();  // rank 0 takes part only by its shutdown
  CHECK(remote.call(0, 21).get() == 42);
}

TEST_CASE("E1, E2: quiesce and quiet rounds wait for handlers and for what they begin") {
  std::atomic<int> hops = 0;
  Service service(MPI_COMM_WORLD);
  Procedure relay(service, "relay", [&, next = next_rank()](int, int left) {
    ++hops;
    if (left > 1) relay.post(next, left - 1);
  });
  relay.post(0, 60);
  service.quiesce().get();
  CHECK(allreduce(hops) == 60 * size());
  relay.post(0, 60);
  CHECK_FALSE(service.inbox().pop_until_quiet());
  CHECK(allreduce(hops) == 120 * size());
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("several ranks");

TEST_CASE("T1: what comes early is kept within the limit, and holds up nothing else") {
  constexpr int posts = 5000;
  int handled = 0;
  const auto in_order = [&](int, int number) { handled += number == handled ? 1 : 0; };
  Service service(MPI_COMM_WORLD, narrow());
  Function other(service, "other", twice);
  for (const bool to_all : {false, true}) {
    handled = 0;
    std::optional<Procedure> late;
    const std::string name = to_all ? "late for all" : "late";
    if (rank() != last_rank()) late.emplace(service, name, in_order);
    if (rank() == 0) {
      std::atomic<int> posted = 0;
      const std::jthread poster([&, last = last_rank()] {
        for (; posted < posts; ++posted) to_all ? late->post_all(posted) : late->post(last, posted);
      });
      wait_until([&] { return posted >= 20; });
      for (int i = 0; i < 200; ++i) CHECK(other.call(last_rank(), i).get() == 2 * i);
      CHECK(posted <= 2 * 4096 / 32 + 1);
      signal_rank(last_rank());
    } else if (rank() == last_rank()) {
      await_signal(0);
      late.emplace(service, name, in_order);
    }
    late.reset();
    CHECK(handled == (to_all || rank() == last_rank() ? posts : 0));
  }
  if (rank() == 0) CHECK(service.stats().time_stalled > 0ns);
}

TEST_CASE("T1: the handler of what came early may use its own object at once") {
  constexpr int objects = 100;
  int returned = 0;
  Service service(MPI_COMM_WORLD);
  for (int i = 0; i < objects; ++i) {
    if (rank() == last_rank()) service.quiesce().get();
    Procedure bounce(service, std::to_string(i), [&](int origin, int hops) {
      if (hops > 0) return bounce.post(origin, hops - 1);
      ++returned;
    });
    if (rank() == 0) bounce.post(last_rank(), 1);
    if (rank() != last_rank()) service.quiesce().get();
  }
  CHECK(returned == (rank() == 0 ? objects : 0));
}

TEST_CASE("T1: a rank that never constructs the object holds up no ending") {
  Journal log;
  Service service(MPI_COMM_WORLD, reporting_to(log));
  if (rank() == last_rank()) {
    service.quiesce().get();
    service.shutdown();
    CHECK(log.has_line({"rank 0 posted to a Remote", "without having constructed"}));
    return;
  }
  Function remote(service, "unknown", twice);
  const Future<int> answer = remote.call(last_rank(), 1);
  for (int i = 0; rank() == 0 && i < 5000; ++i) remote.post(last_rank(), i);
  service.quiesce().get();
  CHECK_FAILS_SAYING(closed, "without having constructed Remote \"unknown\"", answer.get());
}

TEST_CASE("T1: ranks that differ in the types get a mismatch, and no handler runs") {
  std::atomic<bool> ran = false;
  Service service(MPI_COMM_WORLD, {.on_log = [](LogLevel, std::string_view) {}});
  CHECK_FAILS_SAYING(mismatch, "\"f\"", {
    if (rank() == 0) {
      Remote<int(float)> remote(service, "f", [&](int, float) { return (ran = true) ? 1 : 0; });
      remote.call(1, 1).get();
    } else {
      Function remote(service, "f", [&](int, int) { return (ran = true) ? 1 : 0; });
      remote.call(0, 1).get();
    }
  });
  CHECK_FALSE(ran);
}

TEST_CASE("T2, C1 to C3: the application's code runs in callbacks and in get()") {
  Service service(MPI_COMM_WORLD);
  Function inner(service, "inner", twice);
  Remote<Witness(Witness)> remote(service, "witness", [&](int origin, Witness witness) {
    CHECK(thread_name() == "skipring-call");
    CHECK(&Service::current() == &service);
    CHECK_FAILS(would_deadlock, inner.call(Service::current().rank(), origin).get());
    return witness;
  });
  CHECK(remote.call(next_rank(), {7}).get().value == 7);
  service.quiesce().get();
  const std::vector<std::string> threads = Witness::threads.lines();
  CHECK(std::ranges::count(threads, thread_name()) == 2);
  CHECK(std::ranges::count(threads, "skipring-call") == 2);
  CHECK(threads.size() == 4);
}

TEST_CASE("M4: callbacks have no window") {
  std::atomic<bool> has_posted = false;
  int handled = 0;
  Service service(MPI_COMM_WORLD, narrow());
  if (rank() != 0) await_signal(0);
  {
    Procedure remote(service, "burst", [&](int, int count) {
      ++handled;
      for (int i = 0; i < count; ++i) remote.post(1, 0);
      has_posted = true;
    });
    if (rank() == 0) {
      remote.post(0, 5000);
      wait_until([&] { return has_posted.load(); });
      for (int other = 1; other < size(); ++other) signal_rank(other);
    }
  }
  if (rank() == 1) CHECK(handled == 5000);
}

TEST_CASE("an answer waits neither for the next handler, nor for the caller's callbacks") {
  Gate gate;
  Service service(MPI_COMM_WORLD);
  Function remote(service, "slow", [&](int, int number) {
    if (number == 0) gate.pass();
    return number;
  });
  if (rank() == 0) {
    remote.post(0, 0);
    const std::array answers{remote.call(1, 5), remote.call(1, 0)};
    CHECK(answers[0].get() == 5);
    CHECK(service.stats().remote_calls_open <= 1);
    wait_until([&] { return service.stats().remote_calls_open == 1; });
  }
  barrier();
  gate.open();
}

TEST_CASE("E4: an exception that unwinds the object does not wait for the other ranks") {
  Service service(MPI_COMM_WORLD);
  if (rank() == 0) {
    CHECK_FAILS(invalid_argument, {
      Function remote(service, "unwound", twice);
      remote.post(-1, 0);
    });
    barrier();
    return;
  }
  Function remote(service, "unwound", twice);
  barrier();
  CHECK_FAILS_SAYING(aborted, "destroyed by an exception", remote.call(0, 1).get());
}

TEST_CASE("E5: the stall report names the object and the rank") {
  Journal log;
  Service service(MPI_COMM_WORLD, reporting_to(log));
  const std::string last = "rank " + std::to_string(last_rank());
  const auto await_report = [&](const std::string& wait, const std::string& cause) {
    wait_until([&] { return log.has_line({wait, last + cause}); });
  };
  std::optional<Function> remote;
  if (rank() == last_rank()) await_signal(0);
  remote.emplace(service, "tardy", twice);
  if (rank() == 0) {
    const std::jthread watcher([&, to = last_rank()] {
      await_report("a call of Remote \"tardy\"", " has not constructed it");
      await_report("post_all() of Remote \"tardy\"", " has not constructed it");
      signal_rank(to);
      await_report("the destructor of Remote \"tardy\"", " has not reached its destructor");
      signal_rank(to);
    });
    const Future<int> answer = remote->call(last_rank(), 4);
    for (int i = 0; i < 1000; ++i) remote->post_all(i);
    CHECK(answer.get() == 8);
    remote.reset();
  } else if (rank() == last_rank()) {
    await_signal(0);
  }
}

TEST_CASE("bad use is refused, and the object goes on") {
  Service service(MPI_COMM_WORLD, {.tuning = {.max_message_bytes = 1000}});
  CHECK_FAILS_SAYING(invalid_argument, "needs a handler", Function(service, "echo", nullptr));
  Text remote(service, "echo", echo);
  Text grow(service, "grow", [](int, const std::string& text) { return text + text; });
  CHECK_FAILS_SAYING(invalid_argument, "\"echo\"", Text(service, "echo", echo));
  for (const int bad : {-1, size()}) {
    remote.post_all("");  // its open batch must not take them
    CHECK_FAILS_SAYING(invalid_argument, "out of range", remote.call(bad, ""));
    CHECK_FAILS_SAYING(invalid_argument, "out of range", remote.post(bad, ""));
  }
  CHECK_FAILS(too_large, remote.call(0, std::string(2000, 'x')));
  CHECK_FAILS(aborted, grow.call(0, std::string(900, 'x')).get());
  CHECK(remote.call(0, "fine").get() == "fine");
}

TEST_CASE("a future and an object may outlive their service") {
  Future<std::string> answer;
  std::optional<Text> remote;
  {
    Service service(MPI_COMM_WORLD);
    remote.emplace(service, "echo", echo);
    answer = remote->call(next_rank(), "kept");
  }
  CHECK_FAILS(closed, remote->post(0, ""));
  remote.reset();
  std::string text;
  answer.then([&](const Future<std::string>& ready) { text = ready.get(); });
  CHECK(text == "kept");
}

TEST_SUITE_END();
