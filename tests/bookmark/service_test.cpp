// The layer beside services, and from one job to the next. Needs 2 ranks.
#include "bookmark/traffic.hpp"

#include <skipring/skipring.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace traffic {
namespace {

TEST_CASE("a drain quiesces the service, and holds none of its traffic" *
          doctest::test_suite("pair")) {
  // What a callback sends with MPI, in response to what was begun before the drain, is held too.
  skipring::Service service(MPI_COMM_WORLD,
                            {.on_decision = [](const skipring::Decision&) { put(7, 0); }});
  skipring::Service busy(MPI_COMM_WORLD);
  constexpr int rounds = 5;
  for (int round = 1; round <= rounds; ++round) {
    service.broadcast(counting(many));
    for (int i = 0; i < 20; ++i) busy.broadcast(counting(many / 10));
    if (receiver()) service.submit_proposal("send one");
    CHECK(bookmark::drain(service).messages == (receiver() ? round : 0));
    CHECK(service.inbox().try_pop().has_value());
  }
  for (int i = 0; i < 20 * rounds; ++i)
    CHECK(busy.inbox().pop()->as_vector<int>() == counting(many / 10));
  for (int i = 0; receiver() && i < rounds; ++i) CHECK(get(0, 0) == 7);

  MPI_Comm members = service.make_comm();
  put(8, 0, members);
  CHECK(bookmark::drain(service).messages == (receiver() ? 1 : 0));
  if (receiver()) CHECK(get(0, 0, members) == 8);
  MPI_Comm_free(&members);

  service.shutdown();
  expect_error(Errc::closed, "", [&] { bookmark::drain(service); });
}

// restart-test runs each of the following in a job of its own.

std::filesystem::path saved_file() {
  const char* folder = std::getenv("SKIPRING_TEST_FOLDER");
  REQUIRE(folder != nullptr);
  return std::filesystem::path(folder) / std::to_string(test::rank());
}

std::vector<std::byte> read_saved() {
  std::vector<std::byte> bytes(std::filesystem::file_size(saved_file()));
  std::ifstream(saved_file(), std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

MPI_Comm reversed(MPI_Comm parent) {
  MPI_Comm comm{};
  MPI_Comm_split(parent, 0, -test::rank(parent), &comm);
  return comm;
}

TEST_CASE("a job saves messages of several communicators" * doctest::test_suite("save")) {
  const skipring::Service first(MPI_COMM_WORLD);
  const Comm one;
  skipring::Service second(MPI_COMM_WORLD);
  const Comm two;
  MPI_Comm child = reversed(two);
  bookmark::drain(second);
  MPI_Comm members = second.make_comm();
  const Comm unnamed;
  const Comm named("named");

  put(0, 0), put(1, 0, one), put(2, 0, two), put(3, 0, members), put(4, 0, named);
  const int value = 5;
  if (sender()) MPI_Send(&value, 1, MPI_INT, 0, 0, child);
  CHECK(bookmark::drain(second).messages == (receiver() ? 6 : 0));
  const std::vector<std::byte> bytes = bookmark::save();
  std::ofstream(saved_file(), std::ios::binary)
      .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  MPI_Comm_free(&child);
  MPI_Comm_free(&members);
}

TEST_CASE("the next finds them, whatever its services" * doctest::test_suite("restore")) {
  const Comm one;
  CHECK(bookmark::restore(read_saved()).messages == (receiver() ? 6 : 0));
  MPI_Comm unrelated = reversed(MPI_COMM_WORLD);
  skipring::Service service(MPI_COMM_WORLD);
  const Comm two;
  MPI_Comm child = reversed(two);
  MPI_Comm members = service.make_comm();
  const Comm named("named");

  put(6, 0, two);
  CHECK(bookmark::drain(service).messages == (receiver() ? 7 : 0));
  if (receiver()) {
    CHECK(get(1, 0, child) == 5);
    CHECK(get(0, 0, named) == 4);
    CHECK(get(0, 0, members) == 3);
    CHECK(get(0, 0, two) == 2);
    CHECK(get(0, 0, two) == 6);
    CHECK(get(0, 0, one) == 1);
    CHECK(get(0, 0) == 0);
  }
  for (MPI_Comm* comm : {&unrelated, &child, &members}) MPI_Comm_free(comm);
  expect_held(0);
}

TEST_CASE("a job of another size refuses them" * doctest::test_suite("other-size")) {
  expect_error(Errc::mismatch, "a job of size 2", [] { bookmark::restore(read_saved()); });
  CHECK(bookmark::held().messages == 0);
}

}  // namespace
}  // namespace traffic
