// The smallest steps that all ranks take together.
#include "bench.hpp"

#include <skipring/skipring.hpp>

namespace bench {
namespace {

/// The median microseconds of a step, in groups that are long enough to be timed.
template <class Step>
double time_steps(int steps, Step step) {
  constexpr int group = 10;
  Samples times;
  barrier();
  for (int done = 0; done < steps; done += group) {
    const auto start = Clock::now();
    for (int i = 0; i < group; ++i) step();
    times.push_back(seconds_since(start) * 1e6 / group);
  }
  return largest(median(times));
}

void report_both_ways(Run& run, Row row, const std::function<double(skipring::Service&)>& ours,
                      const std::function<double()>& theirs, std::optional<double> driven_target) {
  const auto with = [&](bool waiters_drive) {
    skipring::Service service(MPI_COMM_WORLD, {.tuning = {.waiters_drive = waiters_drive}});
    return ours(service);
  };
  const auto samples =
      run.interleave({[&] { return with(false); }, [&] { return with(true); }, theirs});
  row.unit = "us";
  row.ours = samples[0];
  row.theirs = samples[2];
  run.report(row);
  row.work += ", waiters_drive";
  row.target = driven_target;
  row.ours = samples[1];
  run.report(row);
}

void measure_quiet_round(Run& run) {
  const auto ours = [&](skipring::Service& service) {
    auto& inbox = service.inbox();
    return time_steps(run.count(10'000), [&] { require(!inbox.pop_until_quiet(), "it is quiet"); });
  };
  const auto theirs = [&] {
    return time_steps(run.count(50'000), [] {
      // The least that finds termination by counting: two equal sums of sent and received.
      for (int pass = 0; pass < 2; ++pass) {
        std::array<std::uint64_t, 2> counts{};
        MPI_Allreduce(MPI_IN_PLACE, counts.data(), 2, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
      }
    });
  };
  report_both_ways(run, {.work = "an empty quiet round", .baseline = "two MPI_Allreduce of counts"},
                   ours, theirs, std::nullopt);
}

void measure_small_allreduce(Run& run) {
  const auto timed = [&](int calls, const auto& sum) {
    return time_steps(run.count(calls), [&] {
      std::array value{1.0};
      sum(value);
      require(value[0] == run.size(), "the sum is right");
    });
  };
  const auto ours = [&](skipring::Service& service) {
    skipring::Collectives collectives(service);
    return timed(10'000, [&](auto& value) { collectives.allreduce(value, skipring::Op::sum); });
  };
  const auto theirs = [&] {
    return timed(100'000, [](auto& value) {
      MPI_Allreduce(MPI_IN_PLACE, value.data(), 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    });
  };
  report_both_ways(
      run, {.work = "Collectives::allreduce of 8 B", .baseline = "MPI_Allreduce", .target = 10},
      ours, theirs, 4);
}

const Registered quiet_round({.name = "round-quiet",
                              .summary = "pop_until_quiet with nothing to deliver",
                              .measure = measure_quiet_round,
                              .any_size = true});
const Registered small_allreduce({.name = "round-allreduce",
                                  .summary = "an allreduce of one number",
                                  .measure = measure_small_allreduce,
                                  .any_size = true});

}  // namespace
}  // namespace bench
