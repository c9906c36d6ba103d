#include "bookmark/traffic.hpp"

#include <skipring/bookmark.h>

#include <cstdlib>

namespace traffic {
namespace {

TEST_CASE("the C interface drains, saves and restores" * doctest::test_suite("pair")) {
  skipring_service* service = nullptr;
  REQUIRE(skipring_service_create(MPI_COMM_WORLD, nullptr, &service) == SKIPRING_OK);
  put(5, 0);
  skipring_bookmark_held held{};
  CHECK(skipring_bookmark_drain(service, &held) == SKIPRING_OK);
  CHECK(held.bytes == (receiver() ? sizeof(int) : 0));
  void* data = nullptr;
  std::size_t size = 0;
  REQUIRE(skipring_bookmark_save(&data, &size) == SKIPRING_OK);
  if (receiver()) CHECK(get(0, 0) == 5);

  CHECK(skipring_bookmark_restore(data, size - 1, nullptr) == SKIPRING_INVALID_ARGUMENT);
  CHECK(std::string(skipring_last_error()).find("truncated") != std::string::npos);
  CHECK(skipring_bookmark_restore(nullptr, size, nullptr) == SKIPRING_INVALID_ARGUMENT);
  CHECK(skipring_bookmark_drain(nullptr, &held) == SKIPRING_INVALID_ARGUMENT);
  CHECK(skipring_bookmark_restore(data, size, nullptr) == SKIPRING_OK);
  std::free(data);
  if (receiver()) CHECK(get(0, 0) == 5);
  CHECK(skipring_bookmark_drain_comm(MPI_COMM_WORLD, &held) == SKIPRING_OK);
  CHECK(held.messages == 0);
  CHECK(skipring_service_destroy(service) == SKIPRING_OK);
}

}  // namespace
}  // namespace traffic
