// Every rank sends single numbers to random ranks, as a graph algorithm or a hash table does.
#include "bench.hpp"

#include <skipring/service.hpp>

#include <thread>

namespace bench {
namespace {

/// Picks ranks, this one too, and sums what is sent and received, so that a loss shows.
class Tally {
 public:
  explicit Tally(const Run& run)
      : ranks_(static_cast<std::uint64_t>(run.size())),
        state_(static_cast<std::uint64_t>(run.rank())) {}

  std::pair<int, std::uint64_t> next() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    balance_ += state_;
    return {static_cast<int>((state_ >> 32) * ranks_ >> 32), state_};
  }
  void receive(std::uint64_t value) { balance_ -= value; }
  /// Collective.
  void check() {
    barrier();
    MPI_Allreduce(MPI_IN_PLACE, &balance_, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    require(balance_ == 0, "each number arrives once");
  }

 private:
  std::uint64_t ranks_;
  std::uint64_t state_;
  std::uint64_t balance_ = 0;
};

// Both return the millions of sends per second of all ranks together.

double scatter_by_service(const Run& run, int per_rank) {
  skipring::Service service(MPI_COMM_WORLD);
  auto& inbox = service.inbox();
  Tally tally(run);
  const auto read = [&](const skipring::Message& m) { tally.receive(m.as<std::uint64_t>()); };
  const double seconds = time_on_all_ranks([&] {
    for (int sent = 1; sent <= per_rank; ++sent) {
      const auto [rank, value] = tally.next();
      service.send(rank, skipring::Payload::of(value));
      if (sent % 1024 == 0) inbox.drain(read);
    }
    while (const auto message = inbox.pop_until_quiet()) {
      read(*message);
      inbox.drain(read);
    }
  });
  tally.check();
  return 1e-6 * per_rank * run.size() / seconds;
}

/// In steps that all ranks take together, which the service does not need.
double scatter_by_alltoall(const Run& run, int per_rank) {
  constexpr int step = 1 << 16;
  const auto ranks = static_cast<std::size_t>(run.size());
  std::vector<std::uint64_t> out(ranks * step), in(ranks * step);
  std::vector<int> out_counts(ranks), in_counts(ranks), starts(ranks);
  for (std::size_t rank = 0; rank < ranks; ++rank) starts[rank] = static_cast<int>(rank) * step;
  MPI_Request request = MPI_REQUEST_NULL;
  const auto wait = [&] {
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
      std::this_thread::yield();
    }
  };
  Tally tally(run);
  const double seconds = time_on_all_ranks([&] {
    for (int left = per_rank; left > 0; left -= step) {
      std::ranges::fill(out_counts, 0);
      for (int i = std::min(left, step); i > 0; --i) {
        const auto [rank, value] = tally.next();
        out[starts[rank] + out_counts[rank]++] = value;
      }
      MPI_Ialltoall(out_counts.data(), 1, MPI_INT, in_counts.data(), 1, MPI_INT, MPI_COMM_WORLD,
                    &request);
      wait();
      MPI_Ialltoallv(out.data(), out_counts.data(), starts.data(), MPI_UINT64_T, in.data(),
                     in_counts.data(), starts.data(), MPI_UINT64_T, MPI_COMM_WORLD, &request);
      wait();
      for (std::size_t rank = 0; rank < ranks; ++rank) {
        for (int i = 0; i < in_counts[rank]; ++i) tally.receive(in[starts[rank] + i]);
      }
    }
  });
  tally.check();
  return 1e-6 * per_rank * run.size() / seconds;
}

void measure_scatter(Run& run) {
  const int per_rank = 16'000'000 / run.size();
  const auto [ours, theirs] =
      run.interleave([&] { return scatter_by_service(run, run.count(per_rank)); },
                     [&] { return scatter_by_alltoall(run, run.count(per_rank)); });
  run.report({.work = "8 B sends to random ranks",
              .baseline = "MPI_Ialltoallv of 65,536 at a time",
              .unit = "M/s",
              .ratio = Ratio::rate,
              .ours = ours,
              .theirs = theirs});
}

const Registered scatter_few({.name = "scatter",
                              .summary = "8 B sends to random ranks",
                              .measure = measure_scatter,
                              .any_size = true});
const Registered scatter_many({.name = "scatter-8-ranks",
                               .summary = "8 B sends to random ranks, on 8 ranks",
                               .measure = measure_scatter,
                               .ranks = 8});

}  // namespace
}  // namespace bench
