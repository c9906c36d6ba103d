// G1 in a view that stays. Changes of view are in joining_scenarios.cpp.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>

using namespace skipring;
using namespace test;

TEST_SUITE_BEGIN("routed");

TEST_CASE("G1: open gathers of any sizes match by their order, and outlive the service") {
  constexpr std::array<std::size_t, 9> sizes{0, 1, 79, 80, 1023, 1024, 16384, 200001, 0};
  const auto size_of = [&](int call, int origin) { return sizes[(call + origin) % sizes.size()]; };
  std::vector<Future<std::vector<Content>>> calls;
  {
    Service service(MPI_COMM_WORLD, {.inbox_limit_bytes = 16 << 10, .tuning = small_pieces()});
    for (int call = 0; call < 20; ++call) {
      calls.push_back(service.all_gather(pattern(size_of(call, rank()), 100 * call + rank())));
      if (call % 7 == rank()) calls.back().wait();
    }
  }
  for (int call = 0; call < 20; ++call) {
    const std::vector<Content> parts = calls[call].get();
    REQUIRE(std::ssize(parts) == size());
    for (int origin = 0; origin < size(); ++origin) {
      REQUIRE(parts[origin].origin() == origin);
      REQUIRE(is_pattern(parts[origin].bytes(), size_of(call, origin), 100 * call + origin));
    }
  }
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("details");

TEST_CASE("G1: a gather waits for the last rank, and holds nothing else up") {
  Service service(MPI_COMM_WORLD);
  Future<std::vector<Content>> gathered;
  if (rank() != 1) {
    gathered = service.all_gather("early");
    CHECK(service.submit_proposal("").get().approved());
    let_traffic_pass(service);
    CHECK_FALSE(gathered.ready());
  }
  barrier();
  if (rank() == 1) gathered = service.all_gather("late");
  CHECK(gathered.get().at(1).text() == "late");
}

TEST_CASE("G1: a rank in shutdown makes the gathers that it has not called a mismatch") {
  Service service(MPI_COMM_WORLD);
  const auto first = service.all_gather("all");
  if (rank() == 1) {
    await_signal(0);
    service.shutdown();
    CHECK_FAILS(closed, service.all_gather(""));
  } else {
    const auto before = service.all_gather("");
    let_traffic_pass(service);
    if (rank() == 0) signal_rank(1);
    CHECK_FAILS_SAYING(mismatch, "rank 1 called shutdown()", before.get());
    CHECK_FAILS_SAYING(mismatch, "rank 1 called shutdown()", service.all_gather("").get());
  }
  CHECK(std::ssize(first.get()) == size());
}

TEST_CASE("G1: a gather that one rank leaves open does not hang the shutdown") {
  Service service(MPI_COMM_WORLD);
  Future<std::vector<Content>> alone;
  if (rank() == 2) alone = service.all_gather("");
  service.shutdown();
  if (rank() == 2) CHECK_FAILS(mismatch, alone.get());
}

TEST_CASE("G1: a part that is too large is refused, and does not count as a call") {
  Service service(MPI_COMM_WORLD, {.tuning = {.max_message_bytes = 1000}});
  if (rank() == 0) CHECK_FAILS(too_large, service.all_gather(pattern(1001, 0)));
  CHECK(service.all_gather(pattern(1000, 0)).get().at(0).bytes().size() == 1000);
}

TEST_CASE("G1 E4: a failure ends an open gather") {
  Service service(MPI_COMM_WORLD);
  if (rank() == 1)
    service.flush().then([](const Future<void>&) { throw std::runtime_error("no"); });
  if (rank() == 1) CHECK_FAILS(aborted, service.inbox().pop());
  if (rank() != 1) CHECK_FAILS_SAYING(aborted, "rank 1", service.all_gather("").get());
}

TEST_SUITE_END();
