#include "support/mpi.hpp"

#include <skipring/skipring.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace {

using skipring::Collectives;
using skipring::Errc;
using skipring::Op;

struct Job {
  skipring::Service service{MPI_COMM_WORLD};
  Collectives collectives{service};
  const int rank = test::rank();
  const int size = test::size();

  bool still_works() {
    std::array ones{1};
    collectives.allreduce(ones, Op::sum);
    return ones[0] == size;
  }
};

std::optional<Errc> code_of(const std::function<void()>& call, const char* text = "") {
  try {
    call();
  } catch (const skipring::Error& error) {
    CHECK_MESSAGE(std::string(error.what()).find(text) != std::string::npos, error.what());
    return error.code();
  }
  return std::nullopt;
}

std::vector<std::byte> bytes_of(std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

template <class T>
void check_operations(Job& job) {
  const auto reduce = [&](Op op, int value) {
    std::array values{static_cast<T>(value)};
    job.collectives.allreduce(values, op);
    return static_cast<int>(values[0]);
  };
  const int lowest = std::is_signed_v<T> ? -2 : 2;
  CHECK(reduce(Op::sum, job.rank + 1) == job.size * (job.size + 1) / 2);
  CHECK(reduce(Op::min, lowest + job.rank) == lowest);
  CHECK(reduce(Op::max, lowest + job.rank) == lowest + job.size - 1);
  if (std::integral<T>)
    CHECK(reduce(Op::bit_or, 1 << job.rank % 7) == (1 << std::min(job.size, 7)) - 1);
}

}  // namespace

TEST_CASE_FIXTURE(Job, "allreduce knows every number type and operation") {
  [&]<class... T>(T...) { (check_operations<T>(*this), ...); }(
      std::int8_t{}, std::uint8_t{}, short{}, std::uint16_t{}, 0, 0U, 0L, 0ULL, 0.F, 0., 0.L);

  std::array most{std::numeric_limits<std::int32_t>::max()};
  collectives.allreduce(most, Op::sum);
  CHECK(static_cast<std::uint32_t>(most[0]) == 0x7FFFFFFFU * static_cast<unsigned>(size));
  std::array<double, 2> numbers{rank == 0 ? NAN : 1, rank == size - 1 ? NAN : 1};
  collectives.allreduce(numbers, Op::min);
  CHECK((std::isnan(numbers[0]) && std::isnan(numbers[1])));
}

TEST_CASE_FIXTURE(Job, "all ranks get the same bits, by tree and by ring") {
  for (const std::size_t count : {0, 1, 8191, 8192, 400'003}) {
    std::vector<double> values(count);
    int prepared = 0;
    collectives.allreduce(std::span(values), Op::sum, [&] {
      ++prepared;
      std::iota(values.begin(), values.end(), 0.1 * rank);
    });
    CHECK(prepared == 1);
    double worst = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double exact = size * (static_cast<double>(i) + 0.05 * (size - 1));
      worst = std::max(worst, std::abs(values[i] - exact));
    }
    CHECK(worst < 1e-6);
    const std::string_view bits(reinterpret_cast<const char*>(values.data()), count * 8);
    CHECK(test::same_everywhere(std::to_string(std::hash<std::string_view>()(bits))));
  }
}

TEST_CASE_FIXTURE(Job, "allreduce takes a reduction of the program's own") {
  struct Best {
    int score, rank, votes;
  };
  for (const int count : {3, 50'001}) {
    std::vector<Best> best;
    best.reserve(static_cast<std::size_t>(count));
    for (int i = 0; i < count; ++i) best.push_back({i % size == rank ? 1 : 0, rank, 1});
    collectives.allreduce(best, [](Best a, const Best& b) {
      return Best{std::max(a.score, b.score), a.score > b.score ? a.rank : b.rank,
                  a.votes + b.votes};
    });
    int i = 0;
    CHECK(
        std::ranges::all_of(best, [&](Best b) { return b.rank == i++ % size && b.votes == size; }));
  }
}

TEST_CASE_FIXTURE(Job, "broadcast gives the root's bytes, whatever was there") {
  for (const int root : {0, size - 1}) {
    for (const std::size_t count : {0, 5, 1'300'001}) {
      std::vector<std::byte> expected(count);
      for (std::size_t i = 0; i < count; ++i) expected[i] = static_cast<std::byte>(i % 251);
      std::vector<std::byte> data = rank == root ? expected : bytes_of("stale bytes");
      collectives.broadcast(data, root);
      CHECK((data == expected));
    }
  }
}

TEST_CASE_FIXTURE(Job, "checkpoints count up and can be loaded") {
  CHECK(collectives.load_checkpoint().version == 0);
  collectives.checkpoint("one", std::to_string(rank));
  skipring::Checkpoint saved = collectives.load_checkpoint();
  CHECK(saved.version == 1);
  CHECK((saved.global == bytes_of("one") && saved.local == bytes_of(std::to_string(rank))));

  int serialized = 0;
  collectives.lazy_checkpoint([&] { return bytes_of(std::to_string(++serialized)); });
  CHECK(still_works());
  collectives.checkpoint("three");
  CHECK(serialized == 0);
  saved = Collectives(service).load_checkpoint();
  CHECK((saved.version == 3 && saved.global == bytes_of("three") && saved.local.empty()));
  CHECK(collectives.version() == 3);
}

TEST_CASE_FIXTURE(Job, "calls that differ are a mismatch on every rank, and change nothing") {
  if (size == 1) return;
  const bool odd = rank == size - 1;
  std::vector<int> ints(odd ? 100'000 : 4, 7);
  std::vector<float> floats(4);
  std::vector<std::byte> bytes;
  const auto differ = [&](const std::function<void()>& call, const char* text) {
    CHECK(code_of(call, text) == Errc::mismatch);
  };
  differ([&] { collectives.allreduce(ints, Op::sum); }, "400000 bytes");
  CHECK(ints[0] == 7);
  ints.resize(4);
  differ([&] { collectives.allreduce(ints, odd ? Op::min : Op::max); }, "min of int32");
  differ(
      [&] { odd ? collectives.allreduce(floats, Op::sum) : collectives.allreduce(ints, Op::sum); },
      "sum of float");
  differ([&] { collectives.broadcast(bytes, odd ? 1 : 0); }, "root 1");
  differ([&] { odd ? collectives.broadcast(bytes, 0) : collectives.checkpoint("a", "b"); },
         "checkpoint");
  CHECK(collectives.version() == 0);
  CHECK(still_works());
}

TEST_CASE("data that ends at or near the edge of a piece is reduced whole") {
  constexpr std::size_t piece_bytes = (512 << 10) - 64;
  Job job;
  const skipring::Reduction bit_or{
      .combine = [](std::byte* out, const std::byte* a, const std::byte* b, std::size_t count) {
        CHECK(count > 0);
        std::transform(a, a + count, b, out, std::bit_or());
      }};
  const std::size_t turn_bytes = piece_bytes * job.size;
  for (const std::size_t bytes : {turn_bytes - 1, turn_bytes, turn_bytes + 1}) {
    std::vector data(bytes, std::byte{1} << job.rank);
    job.collectives.allreduce_bytes(data, bit_or);
    CHECK(std::cmp_equal(std::ranges::count(data, std::byte((1 << job.size) - 1)), bytes));
  }
}

TEST_CASE("a rank in shutdown answers mismatch, even one that never made a Collectives") {
  if (test::size() == 1) return;
  for (const int quitter : {0, test::size() - 1}) {
    skipring::Service service(MPI_COMM_WORLD);
    if (test::rank() == quitter) continue;
    Collectives collectives(service);
    std::array value{1};
    for (int call = 0; call < 2; ++call) {
      CHECK(code_of([&] { collectives.allreduce(value, Op::sum); }, "shutdown") == Errc::mismatch);
    }
  }
}

TEST_CASE_FIXTURE(Job, "misuse is refused, and the next call works") {
  std::vector<std::byte> bytes(3);
  std::array real{1.0};
  const auto refused = [](const std::function<void()>& call, const char* text) {
    CHECK(code_of(call, text) == Errc::invalid_argument);
  };
  refused([&] { collectives.broadcast(bytes, -1); }, "-1");
  refused([&] { collectives.broadcast(bytes, size); }, "root");
  refused([&] { collectives.allreduce(real, Op::bit_or); }, "integers");
  refused([&] { collectives.allreduce_bytes(bytes, {2, 0, [](auto...) {}}); }, "3 bytes");
  refused([&] { collectives.allreduce_bytes(bytes, {}); }, "combine");
  refused([&] { collectives.lazy_checkpoint({}); }, "function");
  refused([&] { Collectives(service, {.local_copies = -1}); }, "local_copies");
  refused([&] { Collectives(service, {.result_copies = 0}); }, "result_copies");
  refused([&] { collectives.allreduce(real, Op::sum, [&] { collectives.checkpoint(""); }); },
          "one at a time");
  CHECK_THROWS_AS(collectives.allreduce(real, Op::sum, [] { throw std::domain_error("no"); }),
                  std::domain_error);
  CHECK(still_works());
  service.shutdown();
  CHECK(code_of([&] { collectives.checkpoint(""); }) == Errc::closed);
}

TEST_CASE("a call from a callback would deadlock") {
  const auto judge = [](const skipring::Proposal&) {
    return code_of([] { Collectives(skipring::Service::current()).checkpoint(""); }) ==
           Errc::would_deadlock;
  };
  skipring::Service service(MPI_COMM_WORLD, {.judge = judge});
  CHECK(service.submit_proposal("").get().approved());
}

TEST_CASE("without callback threads, a rank that waits in a call still votes") {
  skipring::Service service(
      MPI_COMM_WORLD,
      {.judge = [](const skipring::Proposal&) { return true; }, .callback_threads = 0});
  if (test::rank() == 0) CHECK(service.submit_proposal("").get().approved());
  Collectives(service).checkpoint("");
}

TEST_CASE_FIXTURE(Job, "a reduction that throws fails the calls of every rank") {
  if (size == 1) return;
  std::array value{1};
  CHECK_THROWS_WITH(
      collectives.allreduce(value, [](int, int) -> int { throw std::domain_error("no sum"); }),
      doctest::Contains("no sum"));
  CHECK(code_of([&] { collectives.checkpoint(""); }, "no sum") == Errc::aborted);
}

TEST_CASE("a call that waits is released when the service fails") {
  if (test::size() == 1) return;
  try {
    skipring::Service service(MPI_COMM_WORLD);
    if (test::rank() == 0) throw std::domain_error("gone");
    CHECK(code_of([&] { Collectives(service).checkpoint(""); }, "rank 0") == Errc::aborted);
  } catch (const std::domain_error&) {
    CHECK(test::rank() == 0);
  }
}
