// WorkPool: its speed-up on Unbalanced Tree Search, and what a job, survival and a death cost.
#include "../examples/uts/tree.hpp"
#include "bench.hpp"

#include <skipring/error.hpp>
#include <skipring/service.hpp>
#include <skipring/toolkit/work_pool.hpp>

#ifdef SKIPRING_WITH_TBB
#include <tbb/combinable.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>
#endif

#include <csignal>
#include <filesystem>
#include <thread>

namespace bench {
namespace {

struct SampleTree {
  const char* name;
  long nodes;

  uts::Tree tree() const { return *uts::Tree::named(name); }
};
constexpr std::array sample_trees{SampleTree{"T1", 4'130'071}, SampleTree{"T3", 4'112'897}};

using TreePool = skipring::WorkPool<uts::Node, long>;

TreePool pool_for(skipring::Service& service, const std::string& name, const uts::Tree& tree) {
  return {service, name, [tree](const uts::Node& node, auto& pool) {
            pool.add(1);
            tree.for_each_child(node, [&](const uts::Node& child) { pool.spawn(child); });
          }};
}

template <class Count>
double milliseconds_to_count(long nodes, Count count) {
  const auto start = Clock::now();
  require(count() == nodes, "the tree has its known size");
  return seconds_since(start) * 1e3;
}

/// Unlike barrier(), it sleeps, and works after a death.
void meet(skipring::Service& service) { service.quiesce().get(); }

double time_pool(skipring::Service& service, TreePool& pool, const SampleTree& sample) {
  meet(service);
  return milliseconds_to_count(sample.nodes, [&] { return pool.run({sample.tree().root()}); });
}

template <class Count>
double time_on_first_rank(skipring::Service& service, const SampleTree& sample, Count count) {
  meet(service);
  if (service.rank() != 0) return 1;
  return milliseconds_to_count(sample.nodes, [&] { return count(sample.tree()); });
}

long count_in_a_loop(const uts::Tree& tree) {
  long nodes = 0;
  for (std::vector stack{tree.root()}; !stack.empty(); ++nodes) {
    const uts::Node node = stack.back();
    stack.pop_back();
    tree.for_each_child(node, [&](const uts::Node& child) { stack.push_back(child); });
  }
  return nodes;
}

#ifdef SKIPRING_WITH_TBB
long count_with_tbb(const uts::Tree& tree) {
  tbb::combinable<long> nodes;
  tbb::task_arena(2).execute([&] {
    tbb::task_group tasks;
    const auto visit = [&](const auto& self, const uts::Node& node) -> void {
      ++nodes.local();
      tree.for_each_child(
          node, [&](const uts::Node& child) { tasks.run([&self, child] { self(self, child); }); });
    };
    visit(visit, tree.root());
    tasks.wait();
  });
  return nodes.combine(std::plus<>());
}
#endif

void measure_uts(Run& run, double target) {
  skipring::Service service(MPI_COMM_WORLD);
  for (const SampleTree& sample : sample_trees) {
    TreePool pool = pool_for(service, sample.name, sample.tree());
    std::vector<std::function<double()>> ways{
        [&] { return time_pool(service, pool, sample); },
        [&] { return time_on_first_rank(service, sample, count_in_a_loop); }};
#ifdef SKIPRING_WITH_TBB
    if (run.size() == 2) {
      ways.emplace_back([&] { return time_on_first_rank(service, sample, count_with_tbb); });
    }
#endif
    const std::vector<Samples> times = run.interleave(ways);
    Row row{.work = std::string("UTS ") + sample.name + " on a WorkPool",
            .baseline = "a sequential loop",
            .unit = "ms",
            .ratio = Ratio::sooner,
            .target = target,
            .ours = times[0],
            .theirs = times[1]};
    run.report(row);
    if (times.size() < 3) continue;
    row.baseline = "oneTBB's task_group, 2 threads";
    row.target.reset();
    row.theirs = times[2];
    run.report(row);
  }
}

/// A job stands for that many jobs, itself included.
using HalvingPool = skipring::WorkPool<long, long>;

void halve(long jobs, HalvingPool::Context& pool) {
  pool.add(1);
  if (jobs > 1) pool.spawn(jobs / 2);
  if (jobs > 2) pool.spawn((jobs - 1) / 2);
}

void measure_empty_jobs(Run& run) {
  constexpr double limit_ns = 50;
  skipring::Service service(MPI_COMM_WORLD);
  HalvingPool pool(service, "empty", halve);
  const auto [ours, theirs] = run.interleave(
      [&] {
        const long jobs = run.count(30'000'000);
        const double seconds =
            time_on_all_ranks([&] { require(pool.run({jobs}) == jobs, "each job runs once"); });
        return seconds * run.size() * 1e9 / static_cast<double>(jobs);
      },
      [] { return limit_ns; });
  run.report({.work = "an empty job, in a rank's time",
              .baseline = "the limit",
              .unit = "ns",
              .target = 1,
              .ours = ours,
              .theirs = theirs});
}

/// For a part, whose figures its case sets against those of another.
void report_figure(Run& run, const Samples& samples) {
  run.report({.work = "part", .unit = "", .ours = samples, .theirs = samples});
}

void measure_memory_once(Run& run, long jobs) {
  skipring::Service service(MPI_COMM_WORLD);
  HalvingPool pool(service, "memory", halve);
  require(pool.run({jobs}) == jobs, "each job runs once");
  report_figure(run, {largest(peak_resident_mib())});
}

void measure_pool_memory(Run& run) {
  const auto peak = [&](const char* part) { return run.launch(part).at(0).ours; };
  run.report({.work = "a pool's peak memory, 100 million jobs",
              .baseline = "10 million jobs",
              .unit = "MiB",
              .target = 1.2,
              .ours = peak("pool-memory-large"),
              .theirs = peak("pool-memory-small"),
              .ranks = 2});
}

/// Null, after saying why, where ranks cannot outlive a death.
std::unique_ptr<skipring::Service> start_service(Run& run, bool survives) {
  try {
    return std::make_unique<skipring::Service>(MPI_COMM_WORLD,
                                               skipring::Options{.survive_failures = survives});
  } catch (const skipring::Error& error) {
    if (error.code() != skipring::Errc::unsupported) throw;
    run.skip(error.what());
    return nullptr;
  }
}

void time_trees_once(Run& run, bool survives) {
  const auto service = start_service(run, survives);
  if (!service) return;
  for (const SampleTree& sample : sample_trees) {
    TreePool pool = pool_for(*service, sample.name, sample.tree());
    report_figure(run, run.interleave({[&] { return time_pool(*service, pool, sample); }})[0]);
  }
}

void measure_survival(Run& run) {
  const std::vector<Row> ours = run.launch("pool-surviving");
  if (ours.empty()) return;  // the job has said why
  const std::vector<Row> theirs = run.launch("pool-mortal");
  for (std::size_t i = 0; i < sample_trees.size(); ++i) {
    run.report({.work = std::string("UTS ") + sample_trees[i].name + " with survive_failures",
                .baseline = "the same without",
                .unit = "ms",
                .target = 1.1,
                .ours = ours.at(i).ours,
                .theirs = theirs.at(i).ours,
                .ranks = 2});
  }
}

void measure_saving(Run& run) {
  std::array<char, 64> directory{"skipring-bench-saves-XXXXXX"};
  if (run.rank() == 0) require(mkdtemp(directory.data()) != nullptr, "this folder can be written");
  MPI_Bcast(directory.data(), directory.size(), MPI_CHAR, 0, MPI_COMM_WORLD);
  {
    skipring::Service saving(MPI_COMM_WORLD, {.tuning = {.save_interval = std::chrono::seconds(1)},
                                              .save_directory = directory.data()});
    skipring::Service plain(MPI_COMM_WORLD);
    const SampleTree& sample = sample_trees[0];
    TreePool ours = pool_for(saving, sample.name, sample.tree());
    TreePool theirs = pool_for(plain, sample.name, sample.tree());
    const auto time = [&](TreePool& pool) {
      const int count = run.count(10);
      return 1e3 * time_on_all_ranks([&] {
               const long nodes = pool.run(std::vector(count, sample.tree().root()));
               require(nodes == count * sample.nodes, "the trees have their known size");
             });
    };
    const auto [with, without] =
        run.interleave([&] { return time(ours); }, [&] { return time(theirs); });
    saving.shutdown();
    require(saving.stats().saves_made > 0 && saving.stats().saves_failed == 0, "saves were made");
    run.report({.work = "UTS T1 ten times, saved every second",
                .baseline = "the same without saves",
                .unit = "ms",
                .target = 1.05,
                .ours = with,
                .theirs = without});
  }
  if (run.rank() == 0) std::filesystem::remove_all(directory.data());
}

void time_death_once(Run& run) {
  const auto service = start_service(run, true);
  if (!service) return;
  const SampleTree& sample = sample_trees[0];
  TreePool pool = pool_for(*service, sample.name, sample.tree());
  time_pool(*service, pool, sample);
  const double unharmed = time_pool(*service, pool, sample);
  std::jthread killer;
  if (service->rank() == 3) {
    killer = std::jthread([unharmed] {
      std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(unharmed / 2));
      std::raise(SIGKILL);
    });
  }
  const double harmed = time_pool(*service, pool, sample);
  require(service->view().members.size() == 7, "a rank has died during the search");
  report_figure(run, {harmed});
  report_figure(run, {unharmed});
}

void measure_death(Run& run) {
  Row row{.work = "UTS T1, one rank killed halfway",
          .baseline = "the same without a death",
          .unit = "ms",
          .target = 1.2,
          .ranks = 8};
  for (int i = 0; i < run.setup().runs; ++i) {
    const std::vector<Row> figures = run.launch("pool-death-once");
    if (figures.empty()) return;
    row.ours.push_back(figures.at(0).ours.at(0));
    row.theirs.push_back(figures.at(1).ours.at(0));
  }
  run.report(row);
}

/// Installed, it lies beside this program; in a build folder, in the folder next to it.
Command surviving_launcher() {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const auto installed = folder / "skipring-launch";
  return {exists(installed) ? installed : folder / "../launch/skipring-launch"};
}

const std::array pool_cases{
    Registered({.name = "pool-uts",
                .summary = "Unbalanced Tree Search on a WorkPool",
                .measure = [](Run& run) { measure_uts(run, 1.8); },
                .any_size = true}),
    Registered({.name = "pool-uts-crowded",
                .summary = "the same with 8 ranks",
                .measure = [](Run& run) { measure_uts(run, 1.6); },
                .ranks = 8}),
    Registered({.name = "pool-empty-jobs",
                .summary = "what a WorkPool costs for each job",
                .measure = measure_empty_jobs}),
    Registered({.name = "pool-memory",
                .summary = "a pool's memory as the search grows",
                .measure = measure_pool_memory,
                .ranks = starts_jobs}),
    Registered({.name = "pool-memory-small",
                .measure = [](Run& run) { measure_memory_once(run, run.count(10'000'000)); },
                .part = true}),
    Registered({.name = "pool-memory-large",
                .measure = [](Run& run) { measure_memory_once(run, run.count(100'000'000)); },
                .part = true}),
    Registered({.name = "pool-survival",
                .summary = "a search that could outlast a death, and has none",
                .measure = measure_survival,
                .ranks = starts_jobs}),
    Registered({.name = "pool-surviving",
                .measure = [](Run& run) { time_trees_once(run, true); },
                .launcher = surviving_launcher(),
                .part = true}),
    Registered({.name = "pool-mortal",
                .measure = [](Run& run) { time_trees_once(run, false); },
                .part = true}),
    Registered({.name = "pool-saving",
                .summary = "a search that is saved every second, in the current folder",
                .measure = measure_saving}),
    Registered({.name = "pool-death",
                .summary = "a search that loses one of 8 ranks",
                .measure = measure_death,
                .ranks = starts_jobs}),
    Registered({.name = "pool-death-once",
                .measure = time_death_once,
                .ranks = 8,
                .launcher = surviving_launcher(),
                .part = true}),
};

}  // namespace
}  // namespace bench
