// What the heap holds for a full inbox, for kept messages and for open proposals, at two sizes.
#include "bench.hpp"

#include <skipring/service.hpp>

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace bench {
namespace {

constexpr double mebibyte = 1 << 20;

double heap_in_use() {
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

/// Collective. By how many bytes `work` grows the heap of rank 0, and of rank 1, beyond what MPI
/// and the service allocate for their first messages.
std::pair<double, double> heap_growth(skipring::Service& service,
                                      const std::function<void()>& work) {
  for (int i = 0; i < 20; ++i) service.all_gather({}).wait();
  barrier();
  const double before = heap_in_use();
  barrier();
  work();
  barrier();
  const double growth = std::max(heap_in_use() - before, 1.0);
  const double on_origin = largest(service.rank() == 0 ? growth : 0);
  return {on_origin, largest(service.rank() == 1 ? growth : 0)};
}

void measure_full_inbox(Run& run, int limit_kib) {
  const auto limit = static_cast<std::size_t>(std::max(run.count(limit_kib), 16)) << 10;
  skipring::Service service(MPI_COMM_WORLD, {.inbox_limit_bytes = limit});
  const auto trickle = [&] {
    for (int refusals = 0; run.rank() == 0 && refusals < 10; service.flush().get()) {
      refusals = service.try_send(1, skipring::Payload::of(0.0)) ? 0 : refusals + 1;
    }
  };
  run.report({.work = "heap of an inbox filled with 8 B messages one by one, limit " +
                      std::to_string(limit >> 10) + " KiB",
              .baseline = "the limit",
              .unit = "MiB",
              .target = 2,
              .ours = {heap_growth(service, trickle).second / mebibyte},
              .theirs = {static_cast<double>(limit) / mebibyte}});
}

void measure_kept(Run& run, int millions) {
  const std::int64_t count = run.count(millions * 1'000'000);
  skipring::Service service(MPI_COMM_WORLD, {.inbox_limit_bytes = 1 << 20});
  std::vector<skipring::Message> kept;
  const auto flood = [&] {
    for (std::int64_t i = 0; i < count; ++i) {
      if (run.rank() == 0) {
        service.broadcast(skipring::Payload::of(i));
      } else if (auto message = service.inbox().pop(); i % 1000 == 0) {
        require(message->as<std::int64_t>() == i, "messages come in order");
        kept.push_back(std::move(*message));
      }
    }
  };
  run.report(
      {.work = "heap after keeping one in 1,000 of " + std::to_string(count) + " messages of 8 B",
       .baseline = "the payload of them all",
       .unit = "MiB",
       .target = 0.2,
       .ours = {heap_growth(service, flood).second / mebibyte},
       .theirs = {static_cast<double>(count) * 8 / mebibyte}});
}

/// The heap on the origin and on the other rank, once the latter takes in no more of `count`
/// proposals of 8 B whose judges do not return.
std::pair<double, double> heap_of_open_proposals(const Run& run, int count) {
  std::atomic<bool> may_vote = false;
  skipring::Service service(MPI_COMM_WORLD, {.judge = [&](const skipring::Proposal&) {
                              may_vote.wait(false);
                              return true;
                            }});
  const auto growth = heap_growth(service, [&] {
    for (int i = 0; run.rank() == 0 && i < count; ++i) {
      service.submit_proposal(skipring::Payload::of(0.0));
    }
    for (double open = 0, before = -1; open == 0 || open != before;) {
      for (int i = 0; i < 20; ++i) service.all_gather({}).wait();
      before = open;
      open = largest(run.rank() == 1 ? static_cast<double>(service.stats().proposals_open) : 0);
    }
  });
  barrier();
  may_vote = true;
  may_vote.notify_all();
  service.shutdown();
  require(std::cmp_equal(service.stats().approvals, count), "every proposal is approved");
  return growth;
}

void measure_open(Run& run, int count) {
  const auto [origin, other] = heap_of_open_proposals(run, count);
  for (const auto& [bytes, where] : {std::pair{origin, "the origin"}, {other, "the other rank"}}) {
    run.report({.work = "heap beyond the payload for each of " + std::to_string(count) +
                        " open proposals, on " + where,
                .baseline = "the budget",
                .unit = "B",
                .target = 1,
                .ours = {bytes / count - 8},
                .theirs = {300}});
  }
}

void measure_backlog(Run& run, int count) {
  const auto [origin, other] = heap_of_open_proposals(run, count);
  run.report({.work = "heap of the other rank, with " + std::to_string(count) +
                      " proposals submitted and none judged",
              .baseline = "the origin's",
              .unit = "MiB",
              .ours = {other / mebibyte},
              .theirs = {origin / mebibyte}});
}

/// Each figure comes from a job of its own, because free buffers of an earlier one would hide some.
class MemoryCase {
 public:
  MemoryCase() {
    for (const int scale : {1, 10}) {
      add("inbox", scale, [=](Run& run) { measure_full_inbox(run, 256 * scale); });
      add("kept", scale, [=](Run& run) { measure_kept(run, 2 * scale); });
      add("open", scale, [=](Run& run) { measure_open(run, run.count(100'000 * scale)); });
      add("backlog", scale, [=](Run& run) { measure_backlog(run, run.count(100'000 * scale)); });
    }
    std::ranges::sort(parts_);
    const Registered whole({.name = "memory",
                            .summary = "the heap for inboxes, kept messages and open proposals",
                            .measure = [this](Run& run) { launch_parts(run); },
                            .ranks = starts_jobs});
  }

 private:
  void add(const std::string& name, int scale, std::function<void(Run&)> measure) {
    parts_.push_back("memory-" + name + "-" + std::to_string(scale));
    const Registered part({.name = parts_.back(), .measure = std::move(measure), .part = true});
  }
  void launch_parts(Run& run) const {
    for (const std::string& part : parts_) {
      for (Row& row : run.launch(part)) run.report(std::move(row));
    }
  }

  std::vector<std::string> parts_;
};

const MemoryCase memory_case;

}  // namespace
}  // namespace bench
