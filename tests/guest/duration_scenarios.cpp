// Durations of any type saturate.

#include "runtime/helpers.hpp"
#include "support/scenario.hpp"

#include <skipring/skipring.h>

#include <limits>
#include <thread>

using namespace skipring;
using namespace std::chrono;
using namespace test;

namespace {

using Real = duration<double>;
using Unsigned = duration<std::uint64_t, std::nano>;
using Optional = std::optional<nanoseconds>;
constexpr Real infinite(std::numeric_limits<double>::infinity());
constexpr Real not_a_number(std::numeric_limits<double>::quiet_NaN());

constexpr Optional taken(const decltype(ProposalOptions::timeout)& timeout) { return timeout; }

static_assert(taken(5s) == 5s && taken(Real(0.3)) == 300ms && taken(-7ms) == -7ms);
static_assert(taken(nanoseconds::max() - 1ns) == nanoseconds::max() - 1ns);
static_assert(taken(years::max()) == nanoseconds::max());
static_assert(taken(std::optional(seconds::max())) == nanoseconds::max());
static_assert(taken(hours::min()) == nanoseconds::min());
static_assert(!taken({}) && !taken(std::nullopt) && !taken(Optional()));

// The fields serve as the std::optional<nanoseconds> that they once were.
static_assert([] {
  Tuning tuning{.poll_interval = std::nullopt, .stall_timeout = Optional(5s)};
  const Tuning unset;
  tuning.failure_timeout = 2ms;
  Optional& field = tuning.failure_timeout;
  *field += 1ms;
  const bool reads = tuning.stall_timeout->count() == 5'000'000'000 &&
                     *tuning.failure_timeout == 3ms && tuning.poll_interval.value_or(1s) == 1s;
  tuning.failure_timeout = {};
  return reads && tuning.stall_timeout == 5s && tuning.stall_timeout < 6s &&
         tuning.failure_timeout == std::nullopt && tuning.failure_timeout == unset.stall_timeout &&
         Optional() == unset.stall_timeout && tuning.stall_timeout != unset.stall_timeout;
}());

/// Runs `wait` while what it waits for is held back by some round trips.
void with_late(Service& service, const Task& event, const Task& wait) {
  const std::jthread later([&] {
    let_traffic_pass(service, 20);
    event();
  });
  wait();
}

}  // namespace

SCENARIO(durations_saturate) {
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD,
                  {.tuning = {.stall_timeout = seconds::max(), .failure_timeout = infinite}});
  const auto send = [&] { service.send(0, "late"); };
  std::optional<Hold> hold;

  const auto waits = [&](auto forever) {
    with_late(service, send, [&] { EXPECT(service.inbox().pop_for(forever)); });
    hold = service.hold();
    const auto quiet = service.quiesce();
    with_late(
        service, [&] { hold.reset(); },
        [&] { EXPECT(quiet.wait_for(forever) == std::future_status::ready); });
    EXPECT(service.submit_proposal("", {.timeout = forever}).get().approved());
  };
  waits(seconds::max());
  waits(nanoseconds::max());
  waits(Unsigned::max());
  waits(infinite);

  hold = service.hold();
  const auto never = service.quiesce();
  const auto does_not_wait = [&](auto past) {
    EXPECT(!service.inbox().pop_for(past) && never.wait_for(past) == std::future_status::timeout);
    EXPECT(thrown_by([&] { service.submit_proposal("", {.timeout = past}); }).kind_name ==
           "invalid_argument");
  };
  does_not_wait(nanoseconds::min());
  does_not_wait(seconds(-10'000'000'000));  // wraps around to 267 years
  does_not_wait(not_a_number);
  EXPECT(!service.inbox().pop_for({}) && !service.inbox().pop_for(Real(0.001)));
  hold.reset();

  skipring_tuning tuning = skipring_default_tuning();
  tuning.stall_timeout_ns = tuning.failure_timeout_ns = INT64_MAX;
  skipring_options options = skipring_default_options();
  options.tuning = &tuning;
  skipring_service* handle = nullptr;
  EXPECT(skipring_service_create(MPI_COMM_WORLD, &options, &handle) == SKIPRING_OK);
  const skipring_message* message = nullptr;
  with_late(
      service, [&] { skipring_send(handle, 0, 0, "late", 4); },
      [&] { EXPECT(skipring_pop(handle, 0, INT64_MAX, &message) == SKIPRING_OK && message); });
  skipring_message_free(message);
  EXPECT(skipring_service_destroy(handle) == SKIPRING_OK);
}
