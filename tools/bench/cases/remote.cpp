// Rank 0 calls or posts to a Remote on rank 1 as fast as it can.
#include "bench.hpp"

#include <skipring/service.hpp>
#include <skipring/toolkit/remote.hpp>

namespace bench {
namespace {

using Number = std::uint64_t;

/// Counts the numbers 0, 1, 2 ... at the receiver.
struct Sequence {
  Number next = 0;
  void check(Number number) {
    if (number != next++) require(false, "each request arrives once and in order");
  }
};

/// Nanoseconds for each of rank 0's `count` steps, until all that they began is over.
double time_steps(const Run& run, skipring::Service& service, Number count, auto step) {
  const double seconds = time_on_all_ranks([&] {
    for (Number number = 0; run.rank() == 0 && number < count; ++number) step(number);
    service.quiesce().get();
  });
  return 1e9 * seconds / static_cast<double>(count);
}

double time_posts(const Run& run, Number count) {
  Sequence sequence;
  skipring::Service service(MPI_COMM_WORLD);
  skipring::Remote<void(Number)> remote(service, "post",
                                        [&](int, Number number) { sequence.check(number); });
  const double time = time_steps(run, service, count, [&](Number n) { remote.post(1, n); });
  require(sequence.next == (run.rank() == 1 ? count : 0), "every post arrives");
  return time;
}

double time_sends(const Run& run, Number count) {
  Sequence sequence;
  skipring::Options options;
  options.on_message[0] = [&](const skipring::Message& m) { sequence.check(m.as<Number>()); };
  skipring::Service service(MPI_COMM_WORLD, options);
  const double time =
      time_steps(run, service, count, [&](Number n) { service.send(1, skipring::Payload::of(n)); });
  require(sequence.next == (run.rank() == 1 ? count : 0), "every message arrives");
  return time;
}

/// Millions of calls a second. Each new one replaces the oldest of `calls_open`, a power of 2.
double rate_of_calls(const Run& run, Number count, Number calls_open) {
  skipring::Service service(MPI_COMM_WORLD);
  skipring::Remote<Number(Number)> remote(service, "call", [](int, Number n) { return 3 * n; });
  std::vector<skipring::Future<Number>> open(calls_open);
  const double time = time_steps(run, service, count + calls_open, [&](Number number) {
    auto& future = open[number & (calls_open - 1)];
    if (number >= calls_open && future.get() != 3 * (number - calls_open)) {
      require(false, "each call gets its own answer");
    }
    if (number < count) future = remote.call(1, number);
  });
  return 1e3 / time * static_cast<double>(count) / static_cast<double>(count + calls_open);
}

/// The same by hand: a handler sends each answer, and rank 0 reads them in order from its inbox.
double rate_of_round_trips(const Run& run, Number count, Number calls_open) {
  skipring::Options options;
  options.on_message[0] = [](const skipring::Message& m) {
    skipring::Service::current().send(m.origin(), skipring::Payload::of(3 * m.as<Number>()),
                                      {.channel = 1});
  };
  skipring::Service service(MPI_COMM_WORLD, options);
  auto& answers = service.inbox(1);
  const double time = time_steps(run, service, count + calls_open, [&](Number number) {
    if (number >= calls_open && answers.pop().value().as<Number>() != 3 * (number - calls_open)) {
      require(false, "each message gets its own answer");
    }
    if (number < count) service.send(1, skipring::Payload::of(number));
  });
  return 1e3 / time * static_cast<double>(count) / static_cast<double>(count + calls_open);
}

void measure_remote(Run& run) {
  const auto count = [&](int full) { return static_cast<Number>(run.count(full)); };
  const auto [posts, sends] = run.interleave([&] { return time_posts(run, count(4'000'000)); },
                                             [&] { return time_sends(run, count(4'000'000)); });
  run.report({.work = "Remote::post of 8 bytes",
              .baseline = "send to a handler",
              .unit = "ns",
              .ratio = Ratio::cost,
              .target = 1.3,
              .ours = posts,
              .theirs = sends});

  for (const Number open : {1 << 12, 1 << 16}) {
    const auto [calls, trips] =
        run.interleave([&] { return rate_of_calls(run, count(1'000'000), open); },
                       [&] { return rate_of_round_trips(run, count(1'000'000), open); });
    Row row{.work = "Remote::call of 8 bytes, " + std::to_string(open) + " open",
            .baseline = "two sends, with no futures",
            .unit = "M/s",
            .ratio = Ratio::rate,
            .ours = calls,
            .theirs = trips};
    run.report(row);
    row.baseline = "a fixed 5 M/s";
    row.target = 1;
    row.theirs = {5};
    run.report(row);
  }
}

const Registered remote_case({.name = "remote",
                              .summary = "posts and calls of a Remote",
                              .measure = measure_remote});

}  // namespace
}  // namespace bench
