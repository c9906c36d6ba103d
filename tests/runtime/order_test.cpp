// M5, to_self, and what stats() counts. The suite "routed" runs at any size on every route.

#include "runtime/helpers.hpp"

#include <skipring/collectives.hpp>

#include <doctest/doctest.h>

using namespace skipring;
using namespace test;

namespace {

/// The calls of one origin: sends to each rank in turn among both kinds of broadcast, in runs of
/// uneven length, with sizes on both sides of the edges of small_pieces().
struct MixedCall {
  enum Kind { broadcast, broadcast_to_self, send };
  Kind kind;
  int to;
  std::size_t bytes;

  static MixedCall number(int i) {
    constexpr std::array kinds{broadcast, send, broadcast,         broadcast, send,
                               send,      send, broadcast_to_self, broadcast, broadcast_to_self,
                               send};
    constexpr std::array<std::size_t, 13> sizes{4, 8,   40000, 4, 100, 1500, 4,
                                                4, 900, 20000, 4, 8,   4};
    return {kinds[i % kinds.size()], i / 3 % size(), sizes[i % sizes.size()]};
  }
  bool reaches(int origin, int receiver) const {
    return kind == send ? to == receiver : kind == broadcast_to_self || origin != receiver;
  }
};

constexpr int mixed_calls = 400;

void make_mixed_calls(Service& service) {
  for (int i = 0; i < mixed_calls; ++i) {
    const MixedCall call = MixedCall::number(i);
    if (call.kind == MixedCall::send) {
      service.send(call.to, numbered(i, call.bytes));
    } else {
      service.broadcast(numbered(i, call.bytes),
                        {.to_self = call.kind == MixedCall::broadcast_to_self});
    }
  }
}

void check_mixed_calls(const std::vector<Message>& messages) {
  std::vector<std::vector<int>> numbers(size());
  for (const Message& message : messages) {
    const int number = number_of(message);
    REQUIRE(number >= 0);
    REQUIRE(message.bytes().size() == MixedCall::number(number).bytes);
    REQUIRE(message.is_broadcast() == (MixedCall::number(number).kind != MixedCall::send));
    REQUIRE(message.epoch() == 0);
    numbers.at(message.origin()).push_back(number);
  }
  for (int origin = 0; origin < size(); ++origin) {
    std::vector<int> expected;
    for (int i = 0; i < mixed_calls; ++i) {
      if (MixedCall::number(i).reaches(origin, rank())) expected.push_back(i);
    }
    CHECK(numbers[origin] == expected);
  }
}

}  // namespace

TEST_SUITE_BEGIN("routed");

TEST_CASE("M5: no send overtakes the broadcast before it, and no broadcast the send") {
  constexpr int count = 4000;
  Service service(MPI_COMM_WORLD);
  for (int i = 0; rank() == 0 && i < count; i += 2) {
    service.broadcast(Payload::of(i), {.to_self = true});
    service.send(last_rank(), Payload::of(i + 1));
  }
  int next = 0;
  while (const auto message = service.inbox().pop_until_quiet()) {
    REQUIRE(message->as<int>() == next);
    next += rank() == last_rank() ? 1 : 2;
  }
  CHECK(next == count);
}

TEST_CASE("M5: all ranks mix sends and broadcasts, large and small") {
  Service service(MPI_COMM_WORLD, {.tuning = small_pieces()});
  make_mixed_calls(service);
  service.quiesce().get();
  check_mixed_calls(drain(service.inbox()));
}

TEST_CASE("M5 H1: a handler gets the same mixture in order, within a tight window") {
  std::vector<Message> kept;
  Options options{.callback_threads = 3, .inbox_limit_bytes = 64 << 10, .tuning = small_pieces()};
  options.on_message[0] = [&](const Message& message) { kept.push_back(message); };
  {
    Service service(MPI_COMM_WORLD, options);
    make_mixed_calls(service);
  }
  check_mixed_calls(kept);
}

TEST_CASE("to_self: the origin has its own broadcast by the time flush is ready") {
  Service service(MPI_COMM_WORLD, {.tuning = small_pieces()});
  for (int i = 0; rank() == last_rank() && i < 3; ++i) {
    service.broadcast("not for me");
    service.broadcast(numbered(i, 50000), {.to_self = true});
    CHECK(service.try_broadcast(pattern(100, i), {.to_self = true}));
    service.flush().get();
    const std::vector<Message> own = drain(service.inbox());
    REQUIRE(own.size() == 2);
    CHECK(number_of(own[0]) == i);
    CHECK(is_pattern(own[1].bytes(), 100, i));
    CHECK((own[1].origin() == rank() && own[1].is_broadcast()));
  }
  service.quiesce().get();
  CHECK(drain(service.inbox()).size() == (rank() == last_rank() ? 0 : 9));
}

TEST_CASE("to_self: a send ignores it") {
  Service service(MPI_COMM_WORLD);
  service.send((rank() + 1) % size(), "once", {.to_self = true});
  service.quiesce().get();
  CHECK(drain(service.inbox()).size() == 1);
}

TEST_CASE("stats() counts the user's messages, and not those of Collectives or all_gather") {
  Service service(MPI_COMM_WORLD);
  Collectives collectives(service);
  std::vector<int> ones(10000, 1);
  collectives.allreduce(std::span(ones), Op::sum);
  CHECK(ones.back() == size());
  std::vector<std::byte> bytes = pattern(100, rank());
  collectives.broadcast(bytes, 0);
  service.all_gather("part").get();
  service.broadcast("12345");
  service.quiesce().get();

  const Stats stats = service.stats();
  const auto others = static_cast<std::uint64_t>(size() - 1);
  CHECK(stats.messages_sent == 1);
  CHECK(stats.bytes_sent == 5);
  CHECK(stats.batches_sent <= 1);
  CHECK(stats.messages_received == others);
  CHECK(stats.bytes_received == 5 * others);
  CHECK(stats.messages_unread == others);
  CHECK(stats.proposals_submitted == 0);
}

TEST_SUITE_END();
