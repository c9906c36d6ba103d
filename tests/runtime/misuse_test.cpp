// Bad use is an error that names the cause, or does not compile.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>

#include <list>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

namespace {

template <class T>
constexpr bool is_payload = std::is_convertible_v<T, Payload>;
template <class T>
constexpr bool is_value = requires(T value) { Payload::of(value); };
template <class T>
constexpr bool is_readable = requires(Message message) { message.as<T>(); };
template <class P>
constexpr bool takes_literal_zero = requires { P(0); };

static_assert(is_payload<const char*> && is_payload<std::string> && is_payload<std::string_view>);
static_assert(is_payload<std::vector<double>> && is_payload<std::span<const int>>);
static_assert(is_payload<std::array<short, 3>> && is_payload<int (&)[3]>);
static_assert(!is_payload<int> && !is_payload<int*> && !is_payload<void*>);
static_assert(!is_payload<std::nullptr_t> && !takes_literal_zero<Payload>);
static_assert(!is_payload<std::list<int>> && !is_payload<std::vector<bool>>);
static_assert(!is_payload<std::vector<std::string>> && !is_payload<std::vector<int*>>);
static_assert(!is_payload<std::vector<std::string_view>>);

static_assert(is_value<double> && is_value<ProposalId> && is_value<std::array<int, 2>>);
static_assert(!is_value<const char*> && !is_value<std::string> && !is_value<std::string_view>);
static_assert(!is_value<std::span<int>> && !is_value<std::array<int*, 2>>);
static_assert(is_readable<int> && !is_readable<int*> && !is_readable<std::string>);

static_assert(std::is_convertible_v<bool, Vote> && !std::is_constructible_v<Vote, int>);
static_assert(!std::is_constructible_v<Vote, const char*>);
static_assert(!std::is_constructible_v<decltype(Options::judge), int (*)(const Proposal&)>);

static_assert(!std::is_copy_constructible_v<Service> && !std::is_move_constructible_v<Service>);
static_assert(!std::is_copy_constructible_v<Hold> && std::is_nothrow_move_constructible_v<Hold>);
static_assert(!std::is_copy_constructible_v<Inbox<Message>>);
static_assert(std::is_copy_constructible_v<Future<Decision>> && std::is_aggregate_v<Options>);

void construct(const Options& options) { const Service service(MPI_COMM_WORLD, options); }

}  // namespace

TEST_SUITE_BEGIN("details");

TEST_CASE("text ends at its first NUL only in a char array") {
  const char padded[8] = "ab";
  const char unterminated[2] = {'a', 'b'};
  CHECK(Payload(padded).size() == 2);
  CHECK(Payload(unterminated).size() == 2);
  CHECK(Payload(std::string("a\0b", 3)).size() == 3);
  CHECK(Payload(std::array<char, 4>{}).size() == 4);
  CHECK_FAILS(invalid_argument, (void)Payload(static_cast<const char*>(nullptr)));
  CHECK_FAILS(invalid_argument, Future<void>().get());
}

TEST_CASE("a bad argument is an error that names the value, and the service stays usable") {
  Service service(MPI_COMM_WORLD, {.tuning = {.max_message_bytes = 1000}});
  CHECK_FAILS_SAYING(invalid_argument, "-1", service.send(-1, "x"));
  CHECK_FAILS_SAYING(invalid_argument, std::to_string(size()), service.send(size(), "x"));
  CHECK_FAILS_SAYING(invalid_argument, "99", (void)service.try_send(99, "x"));
  CHECK_FAILS_SAYING(invalid_argument, "256", service.broadcast("x", {.channel = 256}));
  CHECK_FAILS_SAYING(invalid_argument, "-1", service.send(0, "x", {.channel = -1}));
  CHECK_FAILS_SAYING(invalid_argument, "256", (void)service.try_broadcast("x", {.channel = 256}));
  CHECK_FAILS_SAYING(invalid_argument, "256", service.inbox(256));
  CHECK_FAILS_SAYING(invalid_argument, "-1", service.inbox(-1));
  CHECK_FAILS_SAYING(invalid_argument, "keep_decisions", service.decisions());
  CHECK_FAILS(invalid_argument, service.resize(0).get());

  Payload large = pattern(1001, 0);
  CHECK_FAILS_SAYING(too_large, "1001", service.broadcast(large));
  CHECK_FAILS_SAYING(too_large, "1000", service.send(rank(), large));
  CHECK_FAILS_SAYING(too_large, "max_message_bytes", service.submit_proposal(large));
  CHECK_FAILS(too_large, (void)service.try_broadcast(std::move(large)));
  CHECK(large.size() == 1001);  // NOLINT(bugprone-use-after-move): it was refused

  service.broadcast(pattern(1000, 0));
  int count = 0;
  for (; const auto message = service.inbox().pop_until_quiet(); ++count) {
    CHECK_FAILS_SAYING(invalid_argument, "1000", message->as<int>());
    CHECK_FAILS_SAYING(invalid_argument, "1000", message->as_vector<std::array<char, 3>>());
    CHECK(message->as_vector<double>().size() == 125);
  }
  CHECK(count == size() - 1);
}

TEST_CASE("E3: after shutdown submissions are closed, and the rest still answers") {
  std::optional<Service> service(std::in_place, MPI_COMM_WORLD);
  service->send(rank(), "left over");
  service->shutdown();
  service->shutdown();
  CHECK_FAILS(closed, service->broadcast("x"));
  CHECK_FAILS(closed, service->send(0, "x"));
  CHECK_FAILS(closed, (void)service->try_broadcast("x"));
  CHECK_FAILS(closed, (void)service->try_send(0, "x"));
  CHECK_FAILS(closed, service->submit_proposal("x"));
  CHECK_FAILS(closed, (void)service->hold());
  CHECK_FAILS(closed, service->make_comm());
  CHECK(service->rank() == rank());
  CHECK(service->size() == size());
  CHECK(service->run_callbacks() == 0);
  CHECK(service->inbox().pop_until_quiet()->text() == "left over");
  CHECK_FALSE(service->inbox().pop_until_quiet());
  CHECK_FALSE(service->inbox(200).pop());
  CHECK_FALSE(service->inbox(201).pop_for(1h));
}

TEST_CASE("a null communicator or an inter-communicator is refused") {
  CHECK_FAILS_SAYING(invalid_argument, "MPI_COMM_NULL", const Service service(MPI_COMM_NULL));
  MPI_Comm half = MPI_COMM_NULL, inter = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank() % 2, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank() % 2, 0, &inter);
  CHECK_FAILS_SAYING(invalid_argument, "inter", const Service service(inter));
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}

TEST_CASE("options that must agree and differ are mismatch on every rank") {
  const bool odd_one = rank() == 1;
  CHECK_FAILS_SAYING(mismatch, "route",
                     construct({.route = odd_one ? Route::direct : Route::binomial}));
  CHECK_FAILS_SAYING(mismatch, "spares", construct({.spares = odd_one ? 1 : 0}));
  CHECK_FAILS_SAYING(mismatch, "direct_max_ranks",
                     construct({.tuning = {.direct_max_ranks = odd_one ? 1 : 9}}));
  CHECK_FAILS_SAYING(mismatch, "relay_min_nodes",
                     construct({.tuning = {.relay_min_nodes = odd_one ? 2 : 9}}));
  CHECK_FAILS_SAYING(mismatch, "survive_failures", construct({.survive_failures = odd_one}));
}

TEST_CASE("an option that cannot work is named, and leaves no rank waiting") {
  CHECK_FAILS_SAYING(invalid_argument, "callback_threads", construct({.callback_threads = -1}));
  CHECK_FAILS_SAYING(invalid_argument, "spares", construct({.spares = size()}));
  CHECK_FAILS_SAYING(invalid_argument, "chunk_bytes", construct({.tuning = {.chunk_bytes = 0}}));
  CHECK_FAILS_SAYING(unsupported, "skipring-launch", construct({.survive_failures = true}));

  const Thrown thrown = thrown_by([] { construct({.callback_threads = rank() == 1 ? -1 : 1}); });
  CHECK(contains(thrown.text, rank() == 1 ? "callback_threads" : "rank 1"));
  construct({});
}

TEST_SUITE_END();
