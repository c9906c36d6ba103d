#include "support/mpi.hpp"

#include <doctest/doctest.h>

TEST_CASE("the sleeping collectives combine every rank's value" * doctest::test_suite("helpers")) {
  REQUIRE(test::size() == 3);
  CHECK(test::allreduce(test::rank() + 1) == 6);
  CHECK(test::allgather(10 * test::rank()) == std::vector<std::int64_t>{0, 10, 20});
  CHECK(test::allgather(std::string(test::rank(), 'x')) == std::vector<std::string>{"", "x", "xx"});
  CHECK(test::same_everywhere("same"));
  CHECK_FALSE(test::same_everywhere(test::rank() == 2 ? "odd" : "same"));
}

// These two fail on purpose; meson.build says how the job must end.
TEST_CASE("fails on rank 1") { CHECK(test::rank() != 1); }

TEST_CASE("hangs" * doctest::timeout(0.1)) {
  test::wait_until([] { return false; });
}
