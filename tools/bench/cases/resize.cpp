// One rank grows to many, while it keeps proposing. Each figure takes a fresh job.
#include "bench.hpp"
#include "topology/spawn_plan.hpp"

#include <skipring/error.hpp>
#include <skipring/service.hpp>

#include <iostream>

namespace bench {
namespace {

/// The rows that one growth reports.
enum GrowthFigure { whole_time, longest_pause, usual_wait };

void grow_once(Run& run, int size, const skipring::Options& options) {
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  // A spawned process is rank 0 of its own world, and must not print a report as well.
  if (parent != MPI_COMM_NULL) std::cout.setstate(std::ios::failbit);
  skipring::Service service(MPI_COMM_WORLD, options);
  if (service.rank() != 0) return;

  const auto propose = [&] {
    const auto start = Clock::now();
    require(service.submit_proposal("tick").get().approved(), "traffic goes on");
    return seconds_since(start) * 1e3;
  };
  const auto start = Clock::now();
  auto resized = service.resize(size);
  double pause = propose();
  while (!resized.ready()) pause = std::max(pause, propose());
  const double time = seconds_since(start) * 1e3;
  try {
    require(std::ssize(resized.get().members) == size, "the job has its new size");
  } catch (const skipring::Error& error) {
    if (error.code() != skipring::Errc::unsupported) throw;
    return run.skip(error.what());
  }
  Samples waits(20);
  for (double& wait : waits) wait = propose();
  for (const double figure : {time, pause, median(waits)}) {
    run.report({.work = "growth", .unit = "ms", .ours = {figure}, .theirs = {figure}});
  }
}

std::string spawn_part_name(int groups, bool parallel) {
  return "spawn-" + std::to_string(groups) + (parallel ? "-parallel" : "-sequential");
}

void measure_spawning(Run& run) {
  constexpr int most_runs = 3;  // a run takes seconds
  const int runs = run.setup().quick ? 1 : std::min(run.setup().runs, most_runs);
  for (const int groups : run.setup().quick ? std::vector{8} : std::vector{8, 16}) {
    const std::string growth = "spawn from 1 to " + std::to_string(groups) + " groups, ";
    const auto row = [&](const char* what, const char* unit) {
      return Row{.work = growth + what,
                 .baseline = "one rank spawns them in turn",
                 .unit = unit,
                 .ratio = Ratio::sooner,
                 .ranks = groups};
    };
    Row time = row("time", "ms"), pause = row("pause", "ms"), steps = row("steps", "steps");
    for (int i = 0; i < runs; ++i) {
      for (const bool parallel : {true, false}) {
        const std::vector<Row> figures = run.launch(spawn_part_name(groups, parallel));
        if (figures.empty()) return;  // the job has said why
        const auto side = parallel ? &Row::ours : &Row::theirs;
        (time.*side).push_back(figures.at(whole_time).ours.at(0));
        (pause.*side).push_back(figures.at(longest_pause).ours.at(0));
        const skipring::topology::SpawnPlan plan(1, std::vector(groups - 1, 1), parallel);
        (steps.*side).push_back(plan.steps());
      }
    }
    for (const Row& done : {time, steps, pause}) run.report(done);
  }
}

void measure_spares(Run& run) {
  Row pause{.work = "resize from 1 to 8 with spares, pause",
            .baseline = "a proposal at the new size",
            .unit = "ms",
            .ranks = 8};
  for (int i = 0; i < (run.setup().quick ? 1 : run.setup().runs); ++i) {
    const std::vector<Row> figures = run.launch("resize-once");
    pause.ours.push_back(figures.at(longest_pause).ours.at(0));
    pause.theirs.push_back(figures.at(usual_wait).ours.at(0));
  }
  run.report(pause);
}

Case spawn_part(int groups, bool parallel) {
  return {.name = spawn_part_name(groups, parallel),
          .measure = [=](Run& run) { grow_once(run, groups, {.spawn = {.parallel = parallel}}); },
          .ranks = 1,
#if defined(OPEN_MPI)
          .environment = {"OMPI_MCA_btl_tcp_if_include=lo"},
#elif defined(MPICH_NUMVERSION) && MPICH_NUMVERSION >= 50000000
          .environment = {"MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp;ofi_rxm"},
#endif
          .part = true};
}

const Registered spawning({.name = "spawn",
                           .summary = "growth by spawning in parallel, and one group after another",
                           .measure = measure_spawning,
                           .ranks = starts_jobs});
const Registered spawn_8_parallel(spawn_part(8, true));
const Registered spawn_8_sequential(spawn_part(8, false));
const Registered spawn_16_parallel(spawn_part(16, true));
const Registered spawn_16_sequential(spawn_part(16, false));
const Registered from_spares({.name = "resize",
                              .summary = "how long growth from spares pauses proposals",
                              .measure = measure_spares,
                              .ranks = starts_jobs});
const Registered from_spares_once({.name = "resize-once",
                                   .measure = [](Run& run) { grow_once(run, 8, {.spares = 7}); },
                                   .ranks = 8,
                                   .part = true});

}  // namespace
}  // namespace bench
