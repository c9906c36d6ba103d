// M6: Inbox::drain and Inbox::close. The suite "details" needs three ranks.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>

#include <thread>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

namespace {

struct Interrupted {};

std::size_t lent_bytes(int number) {
  constexpr std::array<std::size_t, 7> sizes{4, 8, 4, 300, 4, 3000, 70000};
  return sizes[number % sizes.size()];
}

/// The previous rank fills this one's inbox with the numbers from 0.
void fill_inbox(Service& service, int count) {
  for (int i = 0; i < count; ++i) service.send((rank() + 1) % size(), numbered(i, lent_bytes(i)));
  service.quiesce().get();
}

void submit_numbers(Service& service, int count) {
  for (int i = 0; rank() == 0 && i < count; ++i) {
    service.submit_proposal(numbered(i, lent_bytes(i)), {.key = "key"});
  }
  service.quiesce().get();
}

/// Reads the numbers from 0 to `count`, with a visitor that throws again and again.
template <class T>
void read_with_interruptions(Inbox<T>& inbox, int count) {
  int next = 0;
  const auto visit = [&](const T& item) {
    CHECK(number_of(item) == next);
    if (++next % 37 == 0) throw Interrupted{};
  };
  while (next + 37 <= count) {
    CHECK_THROWS_AS(inbox.drain(visit), Interrupted);
    REQUIRE(next % 37 == 0);
    if (next < count) CHECK(number_of(inbox.try_pop().value()) == next++);
  }
  const int rest = count - next;
  CHECK(std::cmp_equal(inbox.drain(visit), rest));
  CHECK_FALSE(inbox.try_pop());
}

}  // namespace

TEST_SUITE_BEGIN("details");

TEST_CASE("M6: copies of what drain lends outlive more traffic and the service") {
  constexpr int count = 300;
  std::vector<Message> kept;
  {
    Service service(MPI_COMM_WORLD);
    CHECK(service.inbox(1).drain([](const Message&) { FAIL("the inbox is empty"); }) == 0);
    fill_inbox(service, count);
    CHECK(service.inbox().drain([&](const Message& lent) { kept.push_back(lent); }) == count);
    CHECK(service.stats().messages_unread == 0);
    barrier();
    for (int i = 0; i < count; ++i) service.broadcast(pattern(lent_bytes(i), 999));
  }
  REQUIRE(kept.size() == count);
  for (int i = 0; i < count; ++i) {
    REQUIRE(number_of(kept[i]) == i);
    REQUIRE(kept[i].bytes().size() == lent_bytes(i));
    REQUIRE((kept[i].origin() + 1) % size() == rank());
  }
}

TEST_CASE("M6: drain lends decisions too") {
  Service service(MPI_COMM_WORLD, {.keep_decisions = true});
  submit_numbers(service, 50);
  std::vector<Decision> kept;
  CHECK(service.decisions().drain([&](const Decision& lent) { kept.push_back(lent); }) == 50);
  for (int i = 0; i < 50; ++i) {
    REQUIRE(number_of(kept.at(i)) == i);
    REQUIRE(std::cmp_equal(kept[i].sequence(), i));
    REQUIRE(kept[i].key() == "key");
  }
}

TEST_CASE("M6: after a visitor has thrown, the later items are still there, in order") {
  Service service(MPI_COMM_WORLD, {.keep_decisions = true});
  fill_inbox(service, 300);
  read_with_interruptions(service.inbox(), 300);
  submit_numbers(service, 100);
  read_with_interruptions(service.decisions(), 100);
}

TEST_CASE("M6: drain ends though its visitor keeps the inbox full") {
  Service service(MPI_COMM_WORLD);
  const auto refill = [&](const Message&) {
    service.send(rank(), "more");
    service.flush().get();
  };
  refill({});
  CHECK(service.inbox().drain(refill) == 1);
  CHECK(service.inbox().try_pop());
}

TEST_CASE("M6: threads that drain and pop share the messages, and make room for the sender") {
  constexpr int count = 20000;
  Service service(MPI_COMM_WORLD, {.inbox_limit_bytes = 32 << 10});
  if (rank() == 0) {
    for (int i = 0; i < count; ++i) service.send(1, Payload::of(i));
  } else if (rank() == 1) {
    std::vector<std::atomic<int>> times_seen(count);
    std::atomic<int> total = 0;
    const auto see = [&](const Message& message) {
      ++times_seen.at(message.as<int>());
      ++total;
    };
    on_threads(3, [&](int) {
      while (total < count) {
        if (const auto message = service.inbox().pop_for(1ms)) see(*message);
        service.inbox().drain(see);
      }
    });
    CHECK(std::count(times_seen.begin(), times_seen.end(), 1) == count);
  }
}

TEST_CASE("a view from bytes() outlives a move of its message") {
  Service service(MPI_COMM_WORLD);
  fill_inbox(service, 14);
  std::vector<Message> moved;
  std::vector<std::span<const std::byte>> views;
  const auto keep = [&](Message message) {
    views.push_back(message.bytes());
    moved.push_back(std::move(message));
  };
  for (int i = 0; i < 7; ++i) keep(service.inbox().pop().value());
  service.inbox().drain(keep);
  service.shutdown();
  for (int i = 0; i < 14; ++i) {
    CHECK(views.at(i).data() == moved[i].bytes().data());
    CHECK(number_of(moved[i]) == i);
  }
}

TEST_CASE("a bulk pop leaves alone the copies of the messages that it overwrites") {
  Service service(MPI_COMM_WORLD);
  for (int i = 0; i < 100; ++i) service.send(rank(), Payload::of(i));
  service.flush().get();
  std::array<Message, 10> room;
  std::vector<Message> kept;
  while (service.inbox().try_pop_bulk(room) == room.size()) kept.push_back(room[3]);
  REQUIRE(kept.size() == 10);
  for (int i = 0; i < 10; ++i) CHECK(kept[i].as<int>() == 10 * i + 3);
}

TEST_CASE("M6: close wakes every pop, and drops what is there and what comes later") {
  Service service(MPI_COMM_WORLD, {.keep_decisions = true});
  {
    const std::jthread first([&] { CHECK_FALSE(service.inbox(1).pop()); });
    const std::jthread second([&] { CHECK_FALSE(service.inbox(1).pop_for(1h)); });
    const std::jthread third([&] { CHECK_FALSE(service.decisions().pop()); });
    let_traffic_pass(service, 20);
    service.inbox(1).close();
    service.decisions().close();
  }
  service.quiesce().get();
  service.inbox(255).close();
  fill_inbox(service, 10);
  CHECK_THROWS_AS(service.inbox().drain([](const Message&) { throw Interrupted{}; }), Interrupted);
  service.inbox().close();
  service.inbox().close();
  CHECK(service.stats().messages_unread == 0);

  fill_inbox(service, 10);
  submit_numbers(service, 3);
  CHECK(service.stats().messages_unread == 0);
  CHECK_FALSE(service.inbox().pop());
  CHECK_FALSE(service.decisions().try_pop());
  CHECK(service.inbox().drain([](const Message&) {}) == 0);
  CHECK_FALSE(service.inbox().pop_until_quiet());
}

TEST_CASE("M6: closing a full inbox frees its sender, and the other ranks miss nothing") {
  constexpr int count = 500;
  constexpr std::size_t limit = 16 << 10;
  Service service(MPI_COMM_WORLD, {.inbox_limit_bytes = limit});
  if (rank() == 0) {
    for (int i = 0; i < count; ++i) service.broadcast(numbered(i, 1000));
    service.flush().get();
    signal_rank(1);
  } else if (rank() == 1) {
    // The limit also counts what keeping a message costs, so its last bytes may never come.
    wait_until([&] { return service.stats().bytes_received > limit * 3 / 4; });
    let_traffic_pass(service, 20);
    CHECK(service.stats().messages_received < count / 2);
    service.inbox().close();
    await_signal(0);  // and not shutdown(), which would lift the limit
  } else {
    for (int i = 0; i < count; ++i) REQUIRE(number_of(service.inbox().pop().value()) == i);
  }
}

TEST_SUITE_END();
