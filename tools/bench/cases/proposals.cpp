// The rate of decisions, and their latency while ranks compute.
#include "cases/workloads.hpp"

#include <deque>
#include <random>
#include <thread>

namespace bench {
namespace {

using namespace std::chrono_literals;

double decide_by_service(const Run& run, int per_rank) {
  constexpr std::size_t open_per_rank = 1024;
  skipring::Service service(MPI_COMM_WORLD, with_judge());
  std::deque<skipring::Future<skipring::Decision>> open;
  const auto finish_oldest = [&] {
    require(open.front().get().approved(), "every proposal is approved");
    open.pop_front();
  };
  const double seconds = time_on_all_ranks([&] {
    for (std::int64_t i = 0; i < per_rank; ++i) {
      if (open.size() == open_per_rank) finish_oldest();
      open.push_back(service.submit_proposal(skipring::Payload::of(i)));
    }
    while (!open.empty()) finish_oldest();
    service.quiesce().get();
  });
  const std::int64_t total = std::int64_t{per_rank} * run.size();
  require(std::cmp_equal(service.stats().approvals, total), "every rank learns every approval");
  return static_cast<double>(total) / seconds;
}

double decide_by_collectives(const Run& run, int per_rank) {
  std::int64_t approvals = 0;
  const double seconds = time_on_all_ranks([&] {
    for (std::int64_t i = 0; i < per_rank; ++i) {
      for (int root = 0; root < run.size(); ++root) {
        std::int64_t value = root == run.rank() ? i : -1;
        MPI_Bcast(&value, 1, MPI_INT64_T, root, MPI_COMM_WORLD);
        int vote = acceptable(value) ? 1 : 0;
        MPI_Allreduce(MPI_IN_PLACE, &vote, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
        approvals += vote;
      }
    }
  });
  require(approvals == std::int64_t{per_rank} * run.size(), "every proposal is approved");
  return static_cast<double>(approvals) / seconds;
}

void measure_rate(Run& run) {
  const auto [ours, theirs] =
      run.interleave([&] { return decide_by_service(run, run.count(100'000)) / 1e6; },
                     [&] { return decide_by_collectives(run, run.count(100'000)) / 1e6; });
  run.report({.work = "decisions, many open, with a judge",
              .baseline = "MPI_Bcast + MPI_Allreduce",
              .unit = "M/s",
              .ratio = Ratio::rate,
              .target = 5,
              .ours = ours,
              .theirs = theirs});
}

void compute_for(Clock::duration time) {
  for (const auto end = Clock::now() + time; Clock::now() < end;) compute(1000);
}

constexpr auto polling_period = 10ms;

/// Rank 0 computes for a random part of the period, then asks; `ask` returns microseconds.
Samples ask_between_computing(int questions, const std::function<double(int)>& ask) {
  std::mt19937 random(1);
  std::uniform_int_distribution<Clock::rep> pause(0, Clock::duration(polling_period).count());
  Samples times;
  for (int i = 0; i < questions; ++i) {
    compute_for(Clock::duration(pause(random)));
    times.push_back(ask(i));
  }
  return times;
}

Samples ask_by_service(const Run& run, int questions) {
  skipring::Service service(MPI_COMM_WORLD, with_judge());
  Samples times{0};
  barrier();
  if (run.rank() == 0) {
    times = ask_between_computing(questions, [&](int i) { return time_proposal(service, i); });
    service.broadcast("stop");
  } else {
    while (!service.inbox().try_pop()) compute_for(polling_period);
  }
  return times;
}

Samples ask_by_polling(const Run& run, int questions) {
  Samples times{0};
  barrier();
  if (run.rank() == 0) {
    times = ask_between_computing(questions, [&](std::int64_t value) {
      const auto start = Clock::now();
      for (int rank = 1; rank < run.size(); ++rank) {
        MPI_Send(&value, 1, MPI_INT64_T, rank, 0, MPI_COMM_WORLD);
      }
      for (int rank = 1; rank < run.size(); ++rank) {
        int vote = 0;
        MPI_Recv(&vote, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        require(vote == 1, "the proposal is approved");
      }
      return seconds_since(start) * 1e6;
    });
    return times;
  }
  for (int i = 0; i < questions; ++i) {
    std::int64_t value = -1;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&value, 1, MPI_INT64_T, 0, 0, MPI_COMM_WORLD, &request);
    for (int done = 0; done == 0;) {
      compute_for(polling_period);
      // One test can move the message without completing the request, which would cost a period.
      for (int n = 0; n < 4 && done == 0; ++n) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    const int vote = acceptable(value) ? 1 : 0;
    MPI_Send(&vote, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  return times;
}

void measure_beside_computing(Run& run) {
  constexpr int questions = 200;
  Samples our_tails, their_tails;
  const auto summarise = [&](const Samples& times, Samples& tails) {
    tails.push_back(largest(percentile(times, 0.99)));
    if (std::ssize(tails) > run.setup().runs) tails.erase(tails.begin());  // the warm-up's
    return largest(median(times));
  };
  const auto [ours, theirs] = run.interleave(
      [&] { return summarise(ask_by_service(run, run.count(questions)), our_tails); },
      [&] { return summarise(ask_by_polling(run, run.count(questions)), their_tails); });
  run.report({.work = "a proposal beside computing ranks, median",
              .baseline = "the vote polled every 10 ms",
              .unit = "us",
              .ratio = Ratio::sooner,
              .target = 50,
              .ours = ours,
              .theirs = theirs});
  run.report({.work = "a proposal beside computing ranks, p99",
              .baseline = "the vote polled every 10 ms",
              .unit = "us",
              .ratio = Ratio::sooner,
              .target = 10,
              .ours = our_tails,
              .theirs = their_tails});
}

const Registered decision_rate({.name = "proposal-rate",
                                .summary = "decisions per second, many open",
                                .measure = measure_rate,
                                .any_size = true});
const Registered beside_computing({.name = "proposal-busy",
                                   .summary = "a proposal while the ranks compute",
                                   .measure = measure_beside_computing,
                                   .any_size = true});

}  // namespace
}  // namespace bench
