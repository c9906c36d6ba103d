// Costs that must stay in proportion. Memory is kept once it has been used, so each figure comes
// from a fresh job.
#include "cases/workloads.hpp"

#include <latch>
#include <thread>

namespace bench {
namespace {

using namespace std::chrono_literals;

/// Rank 0 submits them all while every judge is held back, so that they are all open at once.
template <int Proposals>
void measure_open(Run& run) {
  const int count = run.count(Proposals);
  std::latch all_open(1);
  skipring::Service service(MPI_COMM_WORLD, {.judge = [&](const skipring::Proposal& p) {
                              all_open.wait();
                              return acceptable(p.as<std::int64_t>());
                            }});
  const double before = resident_mib();
  const double seconds = time_on_all_ranks([&] {
    std::vector<skipring::Future<skipring::Decision>> futures;
    for (std::int64_t i = 0; run.rank() == 0 && i < count; ++i) {
      futures.push_back(service.submit_proposal(skipring::Payload::of(i)));
    }
    while (std::cmp_less(service.stats().proposals_open, count)) std::this_thread::sleep_for(50us);
    barrier();
    all_open.count_down();
    for (const auto& future : futures) require(future.get().approved(), "each one is approved");
    service.quiesce().get();
  });
  require(std::cmp_equal(service.stats().approvals, count), "every rank learns every approval");
  const Samples time{seconds * 1e3}, memory{largest(peak_resident_mib() - before)};
  run.report({.work = "time", .unit = "ms", .ours = time, .theirs = time});
  run.report({.work = "memory", .unit = "MiB", .ours = memory, .theirs = memory});
}

void compare_open(Run& run) {
  Row time{.work = "100,000 open proposals, time", .baseline = "10,000", .unit = "ms", .ranks = 2};
  Row memory = time;
  memory.work = "100,000 open proposals, added memory";
  memory.unit = "MiB";
  for (int i = 0; i < run.setup().runs; ++i) {
    const auto many = run.launch("scale-open-100000"), few = run.launch("scale-open-10000");
    time.ours.push_back(many.at(0).ours.at(0));
    time.theirs.push_back(few.at(0).ours.at(0));
    memory.ours.push_back(many.at(1).ours.at(0));
    memory.theirs.push_back(few.at(1).ours.at(0));
  }
  run.report(time);
  run.report(memory);
}

void measure_churn(Run& run) {
  constexpr int together = 8;
  skipring::Service service(MPI_COMM_WORLD, with_judge());
  const auto submit_from_new_threads = [&](int threads) {
    for (int begun = 0; begun < threads; begun += together) {
      std::array<std::jthread, together> group;
      for (auto& thread : group) thread = std::jthread([&] { service.broadcast("from a thread"); });
      for (int i = 0; i < together * (run.size() - 1); ++i) {
        require(service.inbox().pop().value().text() == "from a thread", "each message arrives");
      }
    }
  };
  const auto probe = [&] {
    const double latency = proposal_latency(service, run.count(2000));
    return std::pair(Samples{latency}, Samples{largest(resident_mib())});
  };
  submit_from_new_threads(together);  // the C library keeps their stacks and heaps for the next
  const auto [first_latency, first_memory] = probe();
  submit_from_new_threads(run.count(10'000));
  const auto [latency, memory] = probe();
  run.report({.work = "latency", .unit = "us", .ours = latency, .theirs = first_latency});
  run.report({.work = "memory", .unit = "MiB", .ours = memory, .theirs = first_memory});
}

void compare_churn(Run& run) {
  std::array<Row, 2> rows;
  for (int i = 0; i < run.setup().runs; ++i) {
    const auto job = run.launch("scale-threads-once");
    for (std::size_t n = 0; n < rows.size(); ++n) {
      rows[n].work = job.at(n).work + " after 10,000 short-lived threads";
      rows[n].baseline = "before them";
      rows[n].unit = job[n].unit;
      rows[n].ranks = job[n].ranks;
      rows[n].ours.push_back(job[n].ours.at(0));
      rows[n].theirs.push_back(job[n].theirs.at(0));
    }
  }
  for (const Row& row : rows) run.report(row);
}

const Registered open_proposals({.name = "scale-open",
                                 .summary = "100,000 open proposals against 10,000",
                                 .measure = compare_open,
                                 .ranks = starts_jobs});
const Registered open_few({.name = "scale-open-10000",
                           .measure = measure_open<10'000>,
                           .part = true});
const Registered open_many({.name = "scale-open-100000",
                            .measure = measure_open<100'000>,
                            .part = true});
const Registered churn({.name = "scale-threads",
                        .summary = "latency and memory after 10,000 submitting threads",
                        .measure = compare_churn,
                        .ranks = starts_jobs});
const Registered churn_once({.name = "scale-threads-once", .measure = measure_churn, .part = true});

}  // namespace
}  // namespace bench
