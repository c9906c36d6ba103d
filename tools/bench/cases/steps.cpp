// What a time-stepping code pays for being able to agree on a step, and what a trace costs.
#include "cases/workloads.hpp"

#include <skipring/step_agreement.hpp>

#include <unistd.h>

#include <filesystem>

namespace bench {
namespace {

template <class Reached>
double nanoseconds_per_step(int steps, Reached reached) {
  bool any = false;
  const double seconds = time_on_all_ranks([&] {
    for (int step = 0; step < steps; ++step) any |= reached(step);
  });
  require(!any, "no step is agreed on without a request");
  return seconds * 1e9 / steps;
}

void measure_steps(Run& run) {
  skipring::Service service(MPI_COMM_WORLD);
  const auto [ours, theirs] = run.interleave(
      [&] {
        skipring::StepAgreement agreement(service);
        return nanoseconds_per_step(run.count(50'000'000),
                                    [&](int step) { return agreement.reached(step); });
      },
      [&] {
        return nanoseconds_per_step(run.count(50'000), [](int) {
          int wanted = 0;
          MPI_Allreduce(MPI_IN_PLACE, &wanted, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
          return wanted != 0;
        });
      });
  run.report({.work = "StepAgreement::reached with no request",
              .baseline = "MPI_Allreduce of a flag in each step",
              .unit = "ns",
              .ratio = Ratio::sooner,
              .ours = ours,
              .theirs = theirs});
}

void measure_trace(Run& run) {
  const auto owner = static_cast<long>(largest(getpid()));
  const auto path = std::filesystem::temp_directory_path() /
                    ("skipring-bench-" + std::to_string(owner) + ".json");
  const auto latency = [&](bool traced) {
    if (traced) setenv("SKIPRING_TRACE", path.c_str(), 1);
    skipring::Service service(MPI_COMM_WORLD, with_judge());
    unsetenv("SKIPRING_TRACE");
    return proposal_latency(service, run.count(2000));
  };
  const auto [ours, theirs] =
      run.interleave([&] { return latency(true); }, [&] { return latency(false); });
  barrier();
  if (run.rank() == 0) require(std::filesystem::remove(path), "a trace is written");
  run.report({.work = "one proposal at a time, with SKIPRING_TRACE",
              .baseline = "the same without",
              .unit = "us",
              .ours = ours,
              .theirs = theirs});
}

const Registered steps_case({.name = "steps",
                             .summary = "StepAgreement while nobody asks",
                             .measure = measure_steps});
const Registered trace_case({.name = "trace",
                             .summary = "the cost of writing a trace",
                             .measure = measure_trace});

}  // namespace
}  // namespace bench
