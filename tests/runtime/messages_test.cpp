// M1 to M4. The suite "routed" runs at any size on every route; "details" needs three ranks.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>

#include <map>
#include <thread>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

namespace {

constexpr std::size_t tight_bytes = 16 << 10;

Options tight_limits() {
  return {.inbox_limit_bytes = tight_bytes, .tuning = {.window_bytes = tight_bytes}};
}

/// Offers messages of 1 KiB again and again, and returns how many were taken. Without flow control
/// each round would take a window's worth.
int offer_until_refused(Service& service, const std::function<bool(Payload&&)>& try_one) {
  int taken = 0;
  for (int round = 0; round < 20; ++round) {
    while (taken < 1000 && try_one(numbered(taken, 1024))) ++taken;
    service.flush().get();
  }
  return taken;
}

void read_in_order(Inbox<Message>& inbox, int count) {
  for (int i = 0; i < count; ++i) REQUIRE(number_of(inbox.pop().value()) == i);
}

}  // namespace

TEST_SUITE_BEGIN("routed");

TEST_CASE("M1 M3: every size reaches its receivers once and intact by the time flush is ready") {
  const std::vector<std::size_t> sizes = {
      0, 1, 79, 80, 127, 128, 4000, 4095, 4096, 4097, 16383, 16384, 16385, 32768, 200001, 0, 5};
  Service service(MPI_COMM_WORLD, {.tuning = small_pieces()});
  CHECK(service.rank() == rank());
  CHECK(service.size() == size());

  for (const auto bytes : sizes) {
    service.broadcast(pattern(bytes, rank() + bytes));
    for (const int to : {rank(), (rank() + 1) % size()}) {
      service.send(to, pattern(bytes, rank() + bytes), {.channel = to == rank() ? 255 : 1});
    }
  }
  service.flush().get();
  barrier();

  const auto check_stream = [&](const std::vector<Message>& all, int origin, bool is_broadcast) {
    std::size_t next = 0;
    for (const auto& message : all) {
      if (message.origin() != origin) continue;
      const auto bytes = sizes[next++ % sizes.size()];
      CHECK(is_pattern(message.bytes(), bytes, origin + bytes));
      CHECK(message.is_broadcast() == is_broadcast);
    }
    CHECK(next == sizes.size());
  };
  const auto broadcasts = drain(service.inbox());
  CHECK(broadcasts.size() == sizes.size() * (size() - 1));
  for (int origin = 0; origin < size(); ++origin) {
    if (origin != rank()) check_stream(broadcasts, origin, true);
  }
  if (size() > 1) {
    check_stream(drain(service.inbox(1)), (rank() + size() - 1) % size(), false);
    check_stream(drain(service.inbox(255)), rank(), false);
  } else {
    CHECK(drain(service.inbox(255)).size() == 2 * sizes.size());
  }

  service.shutdown();
  for (const int channel : {0, 1, 255}) CHECK_FALSE(service.inbox(channel).pop());
}

TEST_CASE("M2: calls that follow each other on different threads keep their order") {
  constexpr int count = 600;
  Service service(MPI_COMM_WORLD, {.tuning = small_pieces()});
  std::mutex turn;
  int next = 0;
  on_threads(4, [&](int) {
    for (int i = 0; i < count / 4; ++i) {
      {
        const std::lock_guard lock(turn);
        const std::size_t bytes = next % 97 == 0 ? 40000 : 4 + next % 150;
        service.broadcast(numbered(next, bytes));
        service.send(last_rank(), numbered(next, bytes));
        ++next;
      }
      if (i % 16 == 0) std::this_thread::yield();
    }
  });

  std::map<std::pair<int, bool>, int> expected;
  int out_of_order = 0;
  while (const auto message = service.inbox().pop_until_quiet()) {
    out_of_order += number_of(*message) != expected[{message->origin(), message->is_broadcast()}]++;
  }
  CHECK(out_of_order == 0);
  CHECK(std::ssize(expected) == size() - 1 + (rank() == last_rank() ? size() : 0));
  for (const auto& stream : expected) CHECK(stream.second == count);
}

TEST_CASE("M4: an unread inbox stops its channel's senders and nothing else") {
  constexpr int total = 300;
  Service service(MPI_COMM_WORLD, tight_limits());
  if (size() == 1) {
    const auto try_one = [&](Payload&& p) { return service.try_send(0, std::move(p)); };
    const int taken = offer_until_refused(service, try_one);
    CHECK(taken <= 100);
    read_in_order(service.inbox(), taken);
    return;
  }

  // On every route but the direct one, the rank that does not read forwards for others.
  const int idle = size() / 2;
  int taken = 0;
  std::jthread reader;
  if (rank() == 0) {
    taken = offer_until_refused(service,
                                [&](Payload&& p) { return service.try_broadcast(std::move(p)); });
    CHECK(taken > 0);
    CHECK(taken <= 100);
  } else if (rank() != idle) {
    reader = std::jthread([&] { read_in_order(service.inbox(), total); });
  }
  barrier();

  service.broadcast("passes", {.channel = 1});
  for (int i = 1; i < size(); ++i) CHECK(service.inbox(1).pop()->text() == "passes");
  CHECK(service.submit_proposal("passes").get().approved());
  barrier();

  if (rank() == 0) {
    for (int i = taken; i < total; ++i) service.broadcast(numbered(i, 1024));
  } else if (rank() == idle) {
    read_in_order(service.inbox(), total);
  }
}

TEST_CASE("M4: ranks that all flood a tight limit finish with try_broadcast") {
  constexpr int count = 200;
  Service service(MPI_COMM_WORLD, tight_limits());
  std::vector<int> expected(size());
  int out_of_order = 0;
  const auto take = [&](const Message& m) {
    out_of_order += number_of(m) != expected[m.origin()]++;
  };
  for (int i = 0; i < count; ++i) {
    Payload payload = numbered(i, i % 50 == 0 ? 3 * tight_bytes : 20 + i);
    // NOLINTNEXTLINE(bugprone-use-after-move): a refused payload is untouched
    while (!service.try_broadcast(std::move(payload))) {
      if (const auto message = service.inbox().pop_for(1ms)) take(*message);
    }
  }
  while (const auto message = service.inbox().pop_until_quiet()) take(*message);
  CHECK(out_of_order == 0);
  for (int origin = 0; origin < size(); ++origin) {
    CHECK(expected[origin] == (origin == rank() ? 0 : count));
  }
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("details");

TEST_CASE("M1: large and small messages mix at the default sizes, on all 256 channels") {
  const std::vector<std::size_t> sizes = {65535, 65536,        4, (1 << 20) - 1, 1 << 20,
                                          4,     (9 << 20) + 1};
  Service service(MPI_COMM_WORLD);
  for (int i = 0; i < std::ssize(sizes); ++i) service.broadcast(numbered(i, sizes[i]));
  for (int channel = 1; channel < 256; ++channel)
    service.broadcast(Payload::of(channel), {channel});
  service.quiesce().get();

  std::vector<int> expected(size());
  for (const auto& message : drain(service.inbox())) {
    const int number = expected[message.origin()]++;
    CHECK(number_of(message) == number);
    CHECK(message.bytes().size() == sizes.at(number));
  }
  CHECK(expected[(rank() + 1) % size()] == std::ssize(sizes));
  for (int channel = 1; channel < 256; ++channel) {
    const auto messages = drain(service.inbox(channel));
    REQUIRE(std::ssize(messages) == size() - 1);
    CHECK(messages.back().as<int>() == channel);
  }
}

TEST_CASE("M1: a message outlives its service, and a payload its source") {
  std::vector<Message> kept;
  {
    Service service(MPI_COMM_WORLD);
    for (const std::size_t count : {3, 3000, 300000}) {
      std::vector<int> source(count, 7);
      service.send((rank() + 1) % size(), source);
      source.assign(count, -1);
      kept.push_back(service.inbox().pop().value());
    }
  }
  // Buffers that were wrongly given back to the pool would be overwritten now.
  Service next(MPI_COMM_WORLD);
  for (int i = 0; i < 200; ++i) next.broadcast(pattern(12000, i));
  next.shutdown();
  CHECK(kept[0].as_vector<int>() == std::vector<int>(3, 7));
  CHECK(kept[1].as_vector<int>() == std::vector<int>(3000, 7));
  CHECK(kept[2].as_vector<int>() == std::vector<int>(300000, 7));
}

TEST_CASE("M1: each message goes to one of the threads that read an inbox") {
  constexpr int count = 6000;
  Service service(MPI_COMM_WORLD);
  std::vector<std::atomic<int>> seen(count * size());
  const auto take = [&](const Message& message) { ++seen.at(message.as<int>()); };
  on_threads(5, [&](int thread) {
    auto& inbox = service.inbox();
    if (thread == 0) {
      for (int i = 0; i < count; ++i) service.broadcast(Payload::of(rank() * count + i));
      service.shutdown();
      return;
    }
    std::vector<Message> some(7);
    while (const auto message = inbox.pop()) {
      take(*message);
      for (const auto& more : std::span(some).first(inbox.try_pop_bulk(some))) take(more);
      if (const auto more = thread % 2 ? inbox.try_pop() : inbox.pop_for(10us)) take(*more);
    }
  });
  int wrong = 0;
  for (int i = 0; i < std::ssize(seen); ++i) wrong += seen[i] != (i / count == rank() ? 0 : 1);
  CHECK(wrong == 0);
}

TEST_CASE("M1: waits end on time, and take any length of time") {
  Service service(MPI_COMM_WORLD);
  auto& inbox = service.inbox();
  CHECK_FALSE(inbox.try_pop());
  CHECK(inbox.try_pop_bulk({}) == 0);
  for (const std::chrono::nanoseconds timeout :
       {-1ns, 0ns, 1000000ns, std::chrono::nanoseconds::min()}) {
    CHECK_FALSE(inbox.pop_for(timeout));
  }
  barrier();
  if (rank() == 0) {
    let_traffic_pass(service);
    service.broadcast("at last");
  } else {
    CHECK(inbox.pop_for(std::chrono::nanoseconds::max()));
  }
  CHECK(service.quiesce().wait_for(std::chrono::nanoseconds::max()) == std::future_status::ready);
}

TEST_CASE("M3: flush covers what other threads sent before it, round after round") {
  Service service(MPI_COMM_WORLD, {.tuning = small_pieces()});
  service.flush().get();
  for (int round = 0; round < 20; ++round) {
    const int sender = round % size();
    if (rank() == sender) {
      on_threads(3, [&](int t) { service.broadcast(numbered(round, 4 + 30000 * t), {t}); });
      const auto first = service.flush();
      const auto second = service.flush();
      (round % 2 == 0 ? first : second).get();
    }
    barrier();
    for (int channel = 0; channel < 3; ++channel) {
      if (rank() != sender) CHECK(service.inbox(channel).try_pop());
    }
    barrier();
  }
}

TEST_CASE("M4: an unread inbox stops sends too, and reading lets them go on") {
  Service service(MPI_COMM_WORLD, tight_limits());
  if (rank() == 0) {
    const auto try_one = [&](Payload&& p) { return service.try_send(1, std::move(p)); };
    const int taken = offer_until_refused(service, try_one);
    CHECK(taken <= 100);
    signal_rank(1);
    for (int i = taken; i < 300; ++i) service.send(1, numbered(i, 1024));
  } else if (rank() == 1) {
    await_signal(0);
    read_in_order(service.inbox(), 300);
  }
  barrier();
}

TEST_CASE("M4: a refused payload is untouched, and so is a refused vector") {
  Service service(MPI_COMM_WORLD, tight_limits());
  for (int round = 0; round < 20; ++round) {
    while (service.try_broadcast(pattern(1024, 0))) {
    }
    service.flush().get();
  }
  // NOLINTBEGIN(bugprone-use-after-move)
  for (const std::size_t bytes : {10, 100000}) {
    Payload payload = pattern(bytes, 1);
    while (service.try_broadcast(std::move(payload))) payload = pattern(bytes, 1);
    CHECK(is_pattern(payload.bytes(), bytes, 1));
    auto vector = pattern(bytes, 2);
    while (service.try_broadcast(std::move(vector))) vector = pattern(bytes, 2);
    CHECK(is_pattern(vector, bytes, 2));
    while (service.try_send(0, std::move(vector))) vector = pattern(bytes, 2);
    CHECK(is_pattern(vector, bytes, 2));
  }
  // NOLINTEND(bugprone-use-after-move)
  barrier();
}

TEST_CASE("M4: empty messages count against the limit too") {
  Service service(MPI_COMM_WORLD, tight_limits());
  if (rank() == 0) {
    constexpr int far_too_many = 8 * tight_bytes;
    int taken = 0;
    for (int round = 0; round < 20; ++round) {
      while (taken < far_too_many && service.try_broadcast(Payload())) ++taken;
      service.flush().get();
    }
    CHECK(taken < far_too_many);
  }
  barrier();
}

TEST_CASE("M4: a message larger than the limit passes unread") {
  Service service(MPI_COMM_WORLD, tight_limits());
  service.broadcast(pattern(200 * tight_bytes, rank()));
  service.flush().get();
  barrier();
  const auto messages = drain(service.inbox());
  CHECK(std::ssize(messages) == size() - 1);
  for (const auto& m : messages) CHECK(is_pattern(m.bytes(), 200 * tight_bytes, m.origin()));
}

TEST_CASE("M4: a rank inside quiesce or shutdown lifts its limit, and only there") {
  Service service(MPI_COMM_WORLD, tight_limits());
  const auto send_much = [&] {
    for (int i = 0; i < 300 && rank() == 0; ++i) service.broadcast(numbered(i, 1024));
  };
  send_much();
  service.quiesce().get();
  if (rank() != 0) read_in_order(service.inbox(), 300);
  barrier();

  if (rank() == 0) {
    CHECK(offer_until_refused(service, [&](Payload&& p) {
            return service.try_broadcast(std::move(p), {.channel = 1});
          }) <= 100);
  }
  barrier();

  send_much();
  service.shutdown();
  if (rank() != 0) read_in_order(service.inbox(), 300);
}

TEST_CASE("M4: sends from a callback are not limited") {
  Options options = tight_limits();
  options.on_decision = [](const Decision&) {
    for (int i = 0; i < 300; ++i) Service::current().broadcast(numbered(i, 1024));
  };
  Service service(MPI_COMM_WORLD, options);
  if (rank() == 0) service.submit_proposal("flood").get();
  barrier();
  service.shutdown();
  CHECK(std::ssize(drain(service.inbox())) == 300 * (size() - 1));
}

TEST_CASE("M4: 64 threads submit against a tiny limit, and all finish") {
  constexpr int each = 4;
  Service service(MPI_COMM_WORLD, {.inbox_limit_bytes = 1, .tuning = {.window_bytes = 1024}});
  std::vector<int> expected(64 * size());
  on_threads(65, [&](int thread) {
    if (thread < 64) {
      for (int i = 0; i < each; ++i) service.broadcast(numbered(i * 64 + thread, 200));
      return;
    }
    for (int i = 0; i < 64 * each * (size() - 1); ++i) {
      const Message message = service.inbox().pop().value();
      const int number = number_of(message);
      CHECK(number / 64 == expected.at(message.origin() * 64 + number % 64)++);
    }
  });
}

TEST_CASE("services on several communicators share one progress thread, beside the program's MPI") {
  Service first(MPI_COMM_WORLD, {.callback_threads = 0});
  const auto threads = process_status("Threads");

  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank() % 2, -rank(), &part);
  const int part_size = size(part);
  Service reversed(part, {.callback_threads = 0});
  CHECK(reversed.rank() == rank(part));
  MPI_Comm_free(&part);
  Service alone(MPI_COMM_SELF, {.callback_threads = 0});
  Service second(MPI_COMM_WORLD, {.callback_threads = 0});
  CHECK(process_status("Threads") <= threads);

  int stolen = 0;
  MPI_Request wildcard{};
  MPI_Irecv(&stolen, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wildcard);
  first.broadcast("first");
  second.broadcast("second");
  reversed.broadcast("reversed");
  alone.send(0, "alone");
  const auto read_all = [](Service& service, const std::string& text) {
    int count = 0;
    for (; const auto message = service.inbox().pop_until_quiet(); ++count) {
      CHECK(message->text() == text);
    }
    return count;
  };
  CHECK(read_all(first, "first") == size() - 1);
  CHECK(read_all(second, "second") == size() - 1);
  CHECK(read_all(reversed, "reversed") == part_size - 1);
  CHECK(read_all(alone, "alone") == 1);
  const int own = 42;
  MPI_Send(&own, 1, MPI_INT, rank(), 0, MPI_COMM_WORLD);
  wait(wildcard);
  CHECK(stolen == own);
}

TEST_SUITE_END();
