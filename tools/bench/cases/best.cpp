// Best::offer in a tight loop on every rank: its cost, its memory, and how soon the last one
// arrives.
#include "cases/workloads.hpp"

#include <skipring/toolkit/best.hpp>

#include <thread>

namespace bench {
namespace {

using Best = skipring::Best<std::int64_t>;

/// The ranks share a host, and so a clock.
double now_us() {
  return std::chrono::duration<double, std::micro>(Clock::now().time_since_epoch()).count();
}

/// Each offer beats all that this rank knows. Returns how many it took.
int improve(Best& best, int offers) {
  int taken = 0;
  for (int i = 0; i < offers; ++i)
    taken += best.offer(std::min<std::int64_t>(best.bound(), 0) - 1) ? 1 : 0;
  return taken;
}

/// The median microseconds from `send(round)` on rank 0 until `arrived(round)` on the last rank to
/// see it. `before()` leads up to it on every rank.
template <class Before, class Send, class Arrived>
double time_to_all(const Run& run, skipring::Service& service, Before before, Send send,
                   Arrived arrived) {
  Samples times;
  for (int round = 1; round <= run.count(300); ++round) {
    service.quiesce().get();
    before();
    double sent = 0;
    if (run.rank() == 0) {
      sent = now_us();
      send(round);
    }
    while (run.rank() != 0 && !arrived(round)) std::this_thread::yield();
    const double seen = now_us();
    service.quiesce().get();
    times.push_back(largest(seen) - largest(sent));
  }
  return median(times);
}

void measure_last_offer(Run& run) {
  constexpr std::int64_t stride = std::int64_t{1} << 40;
  const auto [ours, theirs] = run.interleave(
      [&] {
        skipring::Service service(MPI_COMM_WORLD);
        Best best(service, "best");
        std::int64_t last = 0;
        return time_to_all(
            run, service,
            [&] {
              last -= stride;
              for (int i = 0; i < 2000 && best.bound() > last; ++i) improve(best, 1);
            },
            [&](int) { best.offer(last); }, [&](int) { return best.bound() <= last; });
      },
      [&] {
        skipring::Service service(MPI_COMM_WORLD);
        return time_to_all(
            run, service, [] {},
            [&](int round) { service.broadcast(skipring::Payload::of(round)); },
            [&](int) { return service.inbox().try_pop().has_value(); });
      });
  run.report({.work = "the last of 2,000 offers by every rank, until all have it",
              .baseline = "one broadcast on an idle service",
              .unit = "us",
              .target = 3,
              .ours = ours,
              .theirs = theirs});
}

void measure_offers(Run& run) {
  skipring::Service service(MPI_COMM_WORLD);
  Best best(service, "best");
  const auto resident_after = [&](int offers) {
    require(improve(best, offers) > 0, "offers improve");
    const double resident = resident_mib();
    service.quiesce().get();
    return largest(resident);
  };
  const double after_few = resident_after(run.count(1'000'000));
  run.report({.work = "a rank's memory after 10 M more improving offers",
              .baseline = "after the first 1 M",
              .unit = "MiB",
              .target = 1.05,
              .ours = {resident_after(run.count(10'000'000))},
              .theirs = {after_few}});

  const auto nanoseconds_each = [&](int count, const auto& work) {
    return time_on_all_ranks([&] {
             work(count);
             service.quiesce().get();
           }) *
           1e9 / count;
  };
  service.inbox().close();
  const auto [ours, theirs] = run.interleave(
      [&] {
        return nanoseconds_each(run.count(2'000'000), [&](int count) { improve(best, count); });
      },
      [&] {
        return nanoseconds_each(run.count(2'000'000), [&](int count) {
          for (std::int64_t i = 0; i < count; ++i) service.broadcast(skipring::Payload::of(i));
        });
      });
  run.report({.work = "Best::offer, improving on every rank",
              .baseline = "a broadcast of each score, never read",
              .unit = "ns",
              .ours = ours,
              .theirs = theirs});
}

const Registered best_case({.name = "best",
                            .summary = "Best::offer in a tight loop on every rank",
                            .measure =
                                [](Run& run) {
                                  measure_last_offer(run);
                                  measure_offers(run);
                                },
                            .any_size = true});

}  // namespace
}  // namespace bench
