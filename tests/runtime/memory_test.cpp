// Memory follows the job. Each case runs in a job of two ranks of its own, as it measures the heap.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>
#include <malloc.h>

using namespace skipring;
using namespace test;

namespace {

/// How much the heap has grown since it was made.
class HeapGrowth {
 public:
  std::int64_t bytes() const { return in_use() - start_; }

 private:
  static std::int64_t in_use() {
    const auto heap = mallinfo2();
    return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
  }

  std::int64_t start_ = in_use();
};

/// Sends each message only once the one before has arrived, until the inbox takes no more.
void trickle_until_refused(Service& service, std::size_t bytes, int channel) {
  for (int refusals = 0; refusals < 10; service.flush().get()) {
    refusals = service.try_send(1, pattern(bytes, 0), {channel}) ? 0 : refusals + 1;
  }
}

/// A service whose judges keep all proposals open until `verdicts` opens.
Options undecided(const Gate& verdicts) {
  return {.judge = [&](const Proposal&) {
    verdicts.pass();
    return true;
  }};
}

}  // namespace

TEST_SUITE_BEGIN("memory");

TEST_CASE("the inbox limit holds within a factor of two for messages that come one by one") {
  constexpr std::int64_t limit = 256 << 10;
  Service service(MPI_COMM_WORLD, {.inbox_limit_bytes = limit});
  let_traffic_pass(service, 20);
  int channel = 0;
  for (const std::size_t bytes : {0, 8, 100, 1100}) {
    CAPTURE(bytes);
    barrier();
    const HeapGrowth growth;
    barrier();
    if (rank() == 0) trickle_until_refused(service, bytes, channel++);
    barrier();
    CHECK(growth.bytes() < 2 * limit);
    if (rank() == 1) CHECK(growth.bytes() > limit / 2);
  }
}

TEST_CASE("one kept message in a thousand does not keep the flood alive") {
  constexpr std::int64_t count = 2'000'000;
  enum Way { pop, bulk, lent, handler };
  std::vector<Message> kept;
  std::atomic<std::int64_t> seen = 0;
  const auto see = [&](const Message& message) {
    if (message.as<std::int64_t>() % 1000 == 0) kept.push_back(message);
    ++seen;
  };
  // The heap also holds free buffers: of each size, as many as were ever in use at once. That
  // depends on scheduling, and only so small a limit keeps it far below the bound.
  Options options{.inbox_limit_bytes = 64 << 10};
  options.on_message[handler] = see;
  Service service(MPI_COMM_WORLD, options);
  let_traffic_pass(service, 20);

  for (const Way way : {pop, bulk, lent, handler}) {
    CAPTURE(way);
    kept.clear();
    seen = 0;
    barrier();
    const HeapGrowth growth;
    for (std::int64_t i = 0; rank() == 0 && i < count; ++i) service.send(1, Payload::of(i), {way});
    if (rank() == 1 && way == handler) wait_until([&] { return seen == count; });
    for (std::array<Message, 100> room; rank() == 1 && seen < count;) {
      Inbox<Message>& inbox = service.inbox(way);
      see(inbox.pop().value());
      if (way == bulk) std::ranges::for_each(std::span(room).first(inbox.try_pop_bulk(room)), see);
      if (way == lent) inbox.drain(see);
    }
    service.quiesce().get();
    CHECK(growth.bytes() < count * 8 / 5);
    CHECK(kept.size() == (rank() == 1 ? count / 1000 : 0));
    for (std::int64_t i = 0; const Message& message : kept) {
      REQUIRE(message.as<std::int64_t>() == 1000 * i++);
    }
  }
}

TEST_CASE("an open proposal costs at most 300 bytes beyond its payload, on every rank") {
  constexpr std::int64_t count = 100000, payload_bytes = 8;
  Gate verdicts;
  std::vector<Future<Decision>> futures;
  futures.reserve(count);
  Service service(MPI_COMM_WORLD, undecided(verdicts));
  let_traffic_pass(service, 20);
  barrier();
  const HeapGrowth growth;
  barrier();
  for (std::int64_t i = 0; rank() == 0 && i < count; ++i) {
    futures.push_back(service.submit_proposal(Payload::of(i)));
    // A backlog leaves free buffers behind, and scheduling decides how long it gets.
    if (i % 500 == 0) let_traffic_pass(service, 1);
  }
  wait_until([&] { return service.stats().proposals_open == count; });
  let_traffic_pass(service);
  CHECK(growth.bytes() / count <= 300 + payload_bytes);
  barrier();
  verdicts.open();
}

TEST_CASE("an origin that submits very many proposals does not grow the others without bound") {
  for (const auto& [count, payload_bytes] : {std::pair{500'000U, 8U}, {100'000U, 1000U}}) {
    CAPTURE(payload_bytes);
    Gate verdicts;
    Service service(MPI_COMM_WORLD, undecided(verdicts));
    const HeapGrowth growth;
    barrier();
    if (rank() == 0) {
      const std::vector<std::byte> payload = pattern(payload_bytes, 0);
      for (unsigned i = 0; i < count; ++i) service.submit_proposal(payload);
      service.flush().get();
    }
    barrier();
    for (std::uint64_t open = 0; rank() == 1; let_traffic_pass(service, 20)) {
      const std::uint64_t before = std::exchange(open, service.stats().proposals_open);
      if (open > 0 && open == before) break;
    }
    if (rank() == 1) CHECK(growth.bytes() < 48 << 20);
    barrier();
    verdicts.open();
    service.shutdown();
    CHECK(service.stats().approvals == count);
  }
}

TEST_SUITE_END();
