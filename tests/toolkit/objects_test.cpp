// T1, T2, B1 to B3, X1 and X2.

#include <skipring/toolkit/best.hpp>
#include <skipring/toolkit/exchange.hpp>
#include <skipring/toolkit/stop.hpp>

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>

#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

namespace {

TEST_CASE("T1: a name serves one object, even after that has ended") {
  Service service(MPI_COMM_WORLD);
  {
    const Stop stop(service, "x");
  }
  CHECK_FAILS_SAYING(invalid_argument, "\"x\"", Stop(service, "x"));
  CHECK_FAILS_SAYING(invalid_argument, "\"x\"", Best<int>(service, "x"));
  CHECK_FAILS_SAYING(invalid_argument, "budget", Exchange(service, "y", {.budget_bytes = 0}));
  CHECK_FAILS_SAYING(invalid_argument, "period", Exchange(service, "y", {.period = 0s}));
  Best<int> best(service, "best");
  Exchange exchange(service, "y");
  service.shutdown();
  CHECK_FAILS(closed, Stop(service, "z"));
  CHECK_FAILS(closed, best.offer(1));
  CHECK_FAILS(closed, exchange.share("late"));
}

TEST_CASE("T1: ranks that differ on an object all get a mismatch that says how") {
  if (size() == 1) return;
  const auto differ = [](const char* words, auto usual, auto odd) {
    Service service(MPI_COMM_WORLD);
    const Thrown thrown = thrown_by([&] {
      rank() == last_rank() ? odd(service) : usual(service);
      service.quiesce().get();
    });
    INFO(thrown.text);
    CHECK(thrown.kind_name == "mismatch");
    CHECK(contains(thrown.text, "\"tour\""));
    CHECK(contains(thrown.text, words));
  };
  const auto best = [](Service& service) { Best<int>(service, "tour").offer(1); };
  differ("Stop", best, [](Service& service) { const Stop stop(service, "tour"); });
  differ("float64", best, [](Service& service) { const Best<double> real(service, "tour"); });
  differ("maximize", best, [](Service& service) { Best<int>(service, "tour", Goal::maximize); });
  differ(
      "budget_bytes = 7", [](Service& service) { const Exchange usual(service, "tour"); },
      [](Service& service) { const Exchange odd(service, "tour", {.budget_bytes = 7}); });
}

TEST_CASE("T1: what arrives before an object is made is kept") {
  Service service(MPI_COMM_WORLD);
  const ExchangeOptions quick{.period = 1ms};
  if (rank() == last_rank()) {
    Best<int>(service, "best").offer(7, "early");
    Stop(service, "stop").request("why");
    Exchange(service, "items", quick).share("item");
  }
  service.quiesce().get();
  if (rank() == last_rank()) return;
  wait_until([&] { return service.stats().items_received == 1; });
  Exchange exchange(service, "items", quick);
  const Stop stop(service, "stop");
  const Best<int> best(service, "best");
  CHECK(best.bound() == 7);
  CHECK(best.current().value().witness.text() == "early");
  CHECK(stop.token().stop_requested());
  CHECK(stop.reason().value().text() == "why");
  CHECK(exchange.inbox().try_pop().value().text() == "item");
}

template <class Score>
void check_order(Service& service, const std::string& name, std::vector<Score> ascending) {
  Best<Score> least(service, "least " + name), most(service, "most " + name, Goal::maximize);
  CHECK(least.bound() == ascending.back());
  CHECK(most.bound() == ascending.front());
  CHECK_FALSE(least.current());
  for (std::size_t i = 0; i < ascending.size(); ++i) {
    const Score down = ascending[ascending.size() - 1 - i];
    CHECK((least.offer(down) && least.bound() == down && !least.offer(down)));
    CHECK((most.offer(ascending[i]) && most.current().value().score == ascending[i]));
  }
  CHECK_FALSE(least.offer(ascending[1]));
}

TEST_CASE("B1: scores keep their order over the whole range of their type") {
  Service service(MPI_COMM_SELF);
  check_order<std::int64_t>(service, "long", {INT64_MIN, -1, 0, 1, INT64_MAX});
  check_order<std::uint64_t>(service, "unsigned", {0, 1, INT64_MAX, UINT64_MAX});
  check_order<std::int8_t>(service, "byte", {-128, -1, 0, 127});
  check_order<double>(service, "double", {-HUGE_VAL, -2.5, -1e-320, 0, 1e-320, 1e308, HUGE_VAL});
  check_order<float>(service, "float", {-HUGE_VALF, -0.1F, 0.1F, HUGE_VALF});
  Best<double> best(service, "odd");
  CHECK_FAILS_SAYING(invalid_argument, "NaN", best.offer(-std::nan("")));
  CHECK((best.offer(0.0) && !best.offer(-0.0)));
}

TEST_CASE("B1: after a quiesce all have the best entry, and among equals the lowest origin's") {
  Service service(MPI_COMM_WORLD, {.callback_threads = 0, .tuning = small_pieces()});
  Best<int> best(service, "best");
  for (int round = 0; round < 30; ++round) {
    const int winner = round % size();
    const int score = -10 * round;
    on_threads(2, [&](int thread) {
      best.offer(score + 1 + thread, "worse");
      if (rank() >= winner) best.offer(score, numbered(rank(), 4 + 300 * round));
    });
    service.quiesce().get();
    const auto entry = best.current().value();
    CHECK(entry.score == score);
    CHECK(entry.origin == winner);
    CHECK(number_of(entry.witness) == winner);
    barrier();
  }
}

TEST_CASE("B2: improving without pause takes no memory, little traffic, and holds up no quiesce") {
  Service service(MPI_COMM_WORLD);
  Best<std::int64_t> best(service, "best");
  const Payload witness = pattern(4096, 1);
  const std::int64_t before_kib = process_status("VmRSS");
  std::jthread improver([&](const std::stop_token& token) {
    for (std::int64_t seen = 0; !token.stop_requested(); seen = std::min(seen, best.bound())) {
      best.offer(seen - 1, witness);
      CHECK(best.bound() < seen);
    }
  });
  wait_until([&] { return service.stats().best_offers > 100'000; });
  for (int i = 0; i < 3; ++i) service.quiesce().get();
  improver = {};
  service.quiesce().get();
  const Stats stats = service.stats();
  CHECK(same_everywhere(std::to_string(best.bound())));
  CHECK(stats.wire_bytes_sent < stats.best_offers * witness.size() / 2);
  // ThreadSanitizer and AddressSanitizer take this much for themselves; the offers were 400 MB.
  CHECK(process_status("VmRSS") - before_kib < 128 << 10);
}

TEST_CASE(
    "T2: on_improved is a callback that sees ever better entries, and a quiesce waits for it") {
  Service service(MPI_COMM_WORLD, {.callback_threads = 2});
  std::vector<int> seen;
  Best<int> best(service, "best");
  best.offer(1000);
  best.on_improved([&](const Best<int>::Entry& entry) {
    CHECK(thread_name() == "skipring-call");
    seen.push_back(entry.score);
    if (entry.score > 900 && entry.score % size() == rank()) best.offer(entry.score - 1);
  });
  service.quiesce().get();
  CHECK(seen.back() == 900);
  CHECK(std::ranges::is_sorted(seen, std::greater()));
}

TEST_CASE("T2: a Best's destructor waits for on_improved, which may also destroy it") {
  Service service(MPI_COMM_SELF);
  std::atomic<int> step = 0;
  auto best = std::make_unique<Best<int>>(service, "waits");
  best->on_improved([&](const auto&) {
    step = 1;
    std::this_thread::sleep_for(20ms);
    step = 2;
  });
  best->offer(1);
  wait_until([&] { return step > 0; });
  best = std::make_unique<Best<int>>(service, "ends itself");
  CHECK(step == 2);
  best->offer(1);
  Gate registered;
  best->on_improved([&](const auto&) {
    registered.pass();
    best.reset();
  });
  registered.open();
  service.quiesce().get();
  CHECK(best == nullptr);
}

TEST_CASE("T2: an exception in on_improved fails the service") {
  Service service(MPI_COMM_WORLD);
  Best<int> best(service, "best");
  if (rank() == 0) best.on_improved([](const auto&) { throw std::runtime_error("no disk"); });
  barrier();
  if (rank() == last_rank()) best.offer(1);
  CHECK_FAILS_SAYING(aborted, "no disk", service.quiesce().get());
}

TEST_CASE("B3: a stop reaches flag and token on ranks that run no callbacks") {
  Service service(MPI_COMM_WORLD, {.callback_threads = 0});
  Stop stop(service, "stop");
  const std::stop_token token = stop.token();
  std::atomic<bool> called = false;
  const std::stop_callback callback(token, [&, requests = rank() == last_rank()] {
    CHECK((requests || thread_name() == "skipring-call"));
    called = true;
  });
  CHECK((!stop.requested() && !stop.reason() && !token.stop_requested()));
  barrier();
  if (rank() == last_rank()) stop.request("found");
  wait_until([&] { return called.load(); });
  CHECK(stop.requested());
  CHECK(stop.reason().value().origin() == last_rank());
  barrier();
  stop.request("again, " + std::to_string(rank()));
  service.quiesce().get();
  CHECK(stop.reason().value().text() == (size() == 1 ? "found" : "again, 0"));
  CHECK(service.stats().stops_requested == 1);
}

TEST_CASE(
    "X1: a round brings the cheapest items of the job, equal ones once, and not a rank's own") {
  constexpr int item_bytes = 100, fitting = 40, each = 500;
  Service service(MPI_COMM_WORLD, {.tuning = small_pieces()});
  Exchange exchange(service, "items", {.budget_bytes = item_bytes * fitting, .period = 500ms});
  CHECK_FAILS_SAYING(too_large, "\"items\"", exchange.share(pattern(item_bytes * fitting + 1, 0)));
  barrier();
  // Item 0 is everyone's, and item 1 all but rank 0's. Each other one is one rank's.
  std::set<int> expected;
  for (int item = each * size(); item >= 0; --item) {
    if (item == 0 || (item == 1 ? rank() > 0 || size() == 1 : item % size() == rank())) {
      exchange.share(numbered(item, item_bytes), item);
    } else if (item < fitting) {
      expected.insert(item);
    }
  }
  while (!expected.empty()) {
    const Message message = exchange.inbox().pop().value();
    CHECK(expected.erase(number_of(message)) == 1);
    CHECK(message.origin() == number_of(message) % size());
  }
  wait_until([&] { return service.stats().items_dropped > 0; });
  service.shutdown();
  CHECK_FALSE(exchange.inbox().pop());
  const Stats stats = service.stats();
  CHECK(allreduce(static_cast<std::int64_t>(stats.items_shared - stats.items_dropped)) == fitting);
}

TEST_CASE("X1 X2: a flood keeps to the budget, and holds up no ending") {
  constexpr std::size_t budget = 256;
  const auto period = 2ms;
  const auto start = std::chrono::steady_clock::now();
  barrier();
  Service service(MPI_COMM_WORLD);
  Exchange exchange(service, "paced", {budget, period}), hectic(service, "hectic", {budget, 1ns});
  std::jthread sharer([&](const std::stop_token& token) {
    for (int item = rank(); !token.stop_requested(); item += size()) {
      for (Exchange* each : {&exchange, &hectic}) each->share(numbered(item, 16), item % 7);
      std::this_thread::yield();
    }
  });
  std::size_t bytes = 0;
  while (size() > 1 && bytes < 10 * budget) bytes += exchange.inbox().pop().value().bytes().size();
  CHECK(bytes <=
        budget * static_cast<std::size_t>((std::chrono::steady_clock::now() - start) / period));
  service.quiesce().get();
  CHECK_FALSE(service.inbox().pop_until_quiet());
  // Nor when the rounds pass through a rank that has shut down.
  if (rank() == 0) sharer = {};
  if (rank() == 0) service.shutdown();
  CHECK_FALSE(service.inbox().pop_until_quiet());
}

TEST_CASE("X2: an idle exchange sends nothing, and shutdown waits for no period") {
  Service service(MPI_COMM_WORLD);
  Exchange exchange(service, "quick", {.period = 1ms});
  Exchange slow(service, "slow", {.period = std::chrono::nanoseconds::max()});
  slow.share("never sent");
  if (rank() == 0) exchange.share("once");
  if (rank() != 0) CHECK(exchange.inbox().pop().value().text() == "once");
  service.quiesce().get();
  barrier();
  const std::uint64_t batches = service.stats().batches_sent;
  std::this_thread::sleep_for(30ms);
  CHECK(service.stats().batches_sent == batches);
  barrier();
}

TEST_CASE("X2: an unread inbox drops its oldest items, and slows nobody") {
  if (size() == 1) return;
  constexpr int count = 40;
  Service service(MPI_COMM_WORLD, {.inbox_limit_bytes = 4000});
  Exchange exchange(service, "items", {.period = 100us});
  for (int item = 0; item < count; ++item) {
    if (rank() == 0) exchange.share(numbered(item, 1000));
    if (rank() > 0)
      wait_until([&] { return std::cmp_greater(service.stats().items_received, item); });
    barrier();
  }
  service.shutdown();
  if (rank() == 0) return;
  const std::vector<Message> left = drain(exchange.inbox());
  REQUIRE(left.size() == 4);
  CHECK(number_of(left.front()) == count - 4);
  CHECK(service.stats().items_dropped == count - 4);
}

TEST_CASE("the trace shows each kind's events, under the object's name") {
  const auto path = std::filesystem::temp_directory_path() /
                    ("skipring-objects-" + std::to_string(allreduce(getpid(), MPI_MAX)) + ".json");
  setenv("SKIPRING_TRACE", path.c_str(), 1);
  {
    Service service(MPI_COMM_WORLD);
    unsetenv("SKIPRING_TRACE");
    Best<int> best(service, "a \"tour\"");
    Stop stop(service, "halt");
    Exchange exchange(service, "clauses", {.period = 1ms});
    barrier();
    best.offer(1);
    stop.request();
    exchange.share(numbered(rank(), 8));
    if (size() > 1) exchange.inbox().pop();
  }
  barrier();
  if (rank() > 0) return;
  Journal events;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) events.add(line);
  CHECK(events.has_line({R"("name":"improved")", R"("object":"a \"tour\"")", R"("origin":0)"}));
  CHECK(events.has_line({R"("name":"stop requested")", R"("object":"halt")"}));
  CHECK(events.has_line({R"("name":"round")", R"("object":"clauses")"}) == (size() > 1));
  std::filesystem::remove(path);
}

}  // namespace
