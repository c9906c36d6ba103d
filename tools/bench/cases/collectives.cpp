// What it costs to be able to lose a rank, and what losing one costs.
#include "../bench.hpp"

#include <skipring/skipring.hpp>

#include <algorithm>
#include <csignal>

namespace {

using skipring::Op;

constexpr std::size_t mib = 1 << 20;

const bench::Command launcher = bench::find_launcher();

double milliseconds_each(int calls, const std::function<void()>& call) {
  const auto all = [&] {
    for (int i = 0; i < calls; ++i) call();
  };
  return 1e3 * bench::time_on_all_ranks(all) / calls;
}

void allreduce(bench::Run& run) {
  skipring::Service service(MPI_COMM_WORLD, {.survive_failures = true});
  skipring::Collectives collectives(service);
  collectives.load_checkpoint();
  std::vector<double> values(8 * mib / sizeof(double));
  const auto measure = [&](const std::function<void()>& call) {
    const int calls = run.count(20);
    std::ranges::fill(values, 1.0);
    const double each = milliseconds_each(calls, call);
    double expected = 1;
    for (int i = 0; i < calls; ++i) expected *= run.size();
    bench::require(values.front() == expected && values.back() == expected, "the sum is right");
    collectives.checkpoint("");
    return each;
  };
  const auto ours = [&] { collectives.allreduce(values, Op::sum); };
  const auto ours_and_checkpoint = [&] {
    ours();
    collectives.checkpoint("");
  };
  const auto theirs = [&] {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
  };
  const auto samples =
      run.interleave({[&] { return measure(ours_and_checkpoint); }, [&] { return measure(ours); },
                      [&] { return measure(theirs); }});
  bench::Row row{.work = "fault-tolerant allreduce of 8 MiB, then a checkpoint",
                 .baseline = "MPI_Allreduce, also over TCP",
                 .unit = "ms",
                 .target = 1.3,
                 .ours = samples[0],
                 .theirs = samples[2]};
  run.report(row);
  row.work = "fault-tolerant allreduce of 8 MiB, 20 results kept";
  row.ours = samples[1];
  run.report(row);
}

void checkpoint(bench::Run& run) {
  skipring::Service service(MPI_COMM_WORLD, {.survive_failures = true});
  skipring::Collectives collectives(service);
  collectives.load_checkpoint();
  const std::vector<std::byte> state(10 * mib, std::byte{7});
  const auto at_both_sizes = [&](const std::string& kind, int calls, auto save) {
    const auto measure = [&](std::size_t bytes) {
      return milliseconds_each(run.count(calls), [&] { save(std::span(state).first(bytes)); });
    };
    const auto [large, small] =
        run.interleave([&] { return measure(10 * mib); }, [&] { return measure(mib); });
    run.report({.work = kind + " checkpoint of 10 MiB",
                .baseline = "the same of 1 MiB",
                .unit = "ms",
                .ours = large,
                .theirs = small});
  };
  at_both_sizes("global", 20, [&](auto bytes) { collectives.checkpoint(bytes); });
  at_both_sizes("local", 10, [&](auto bytes) { collectives.checkpoint("", bytes); });
  at_both_sizes("lazy", 200, [&](auto bytes) {
    collectives.lazy_checkpoint([bytes] { return std::vector(bytes.begin(), bytes.end()); });
  });
}

constexpr int members = 8;

void count_members(skipring::Collectives& collectives) {
  std::array count{1};
  collectives.allreduce(count, Op::sum);
  bench::require(count[0] == members, "all members take part");
}

/// Rank 0 times the call that a death interrupts, until the replacement has done its part.
void lose_a_rank(bench::Run& run) {
  skipring::Service service(MPI_COMM_WORLD, {.survive_failures = true, .spares = 1});
  skipring::Collectives collectives(service);
  const std::vector<std::byte> state(mib, std::byte{7});
  const skipring::Checkpoint saved = collectives.load_checkpoint();
  if (saved.version == 0) collectives.checkpoint(state, state);
  bench::require(saved.version == 0 || saved.local == state, "the state is restored");
  count_members(collectives);
  if (run.rank() == members / 2) std::raise(SIGKILL);
  const auto start = bench::Clock::now();
  count_members(collectives);
  run.report({.ours = {1e3 * bench::seconds_since(start)}, .theirs = {1}});
  bench::require(service.view().epoch == 1, "one rank was replaced");
}

/// Rank 0 tells the time at which a new job has made its first call. It reloads nothing.
void start_afresh(bench::Run& run) {
  skipring::Service service(MPI_COMM_WORLD);
  skipring::Collectives collectives(service);
  count_members(collectives);
  run.report({.ours = {bench::seconds_since({})}, .theirs = {1}});
}

void recovery(bench::Run& run) {
  const auto [ours, theirs] =
      run.interleave([&] { return run.launch("recovery-death").front().ours.front(); },
                     [&] {
                       const double start = bench::seconds_since({});
                       return 1e3 * (run.launch("recovery-restart").front().ours.front() - start);
                     });
  run.report({.work = "recovery from a killed rank, with 1 MiB each of global and local state",
              .baseline = "starting the job again, up to its first call",
              .unit = "ms",
              .ratio = bench::Ratio::sooner,
              .target = 1,
              .ours = ours,
              .theirs = theirs,
              .ranks = members});
}

const bench::Registered allreduce_case({.name = "allreduce",
                                        .summary = "a large allreduce that survives failures",
                                        .measure = allreduce,
                                        .any_size = true,
                                        .launcher = launcher});
const bench::Registered checkpoint_case({.name = "checkpoint",
                                         .summary = "checkpoints in memory, at two sizes",
                                         .measure = checkpoint,
                                         .any_size = true,
                                         .launcher = launcher});
const bench::Registered recovery_case({.name = "recovery",
                                       .summary = "replacing a killed rank",
                                       .measure = recovery,
                                       .ranks = bench::starts_jobs});
const bench::Registered death_part({.name = "recovery-death",
                                    .measure = lose_a_rank,
                                    .ranks = members + 1,
                                    .launcher = launcher,
                                    .part = true});
const bench::Registered restart_part(
    {.name = "recovery-restart", .measure = start_afresh, .ranks = members, .part = true});

}  // namespace
