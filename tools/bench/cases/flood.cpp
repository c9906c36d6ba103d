// Every rank broadcasts as fast as it can, and reads what the others broadcast.
#include "cases/flood_baselines.hpp"

#include <skipring/error.hpp>
#include <skipring/service.hpp>

#include <atomic>
#include <thread>

namespace bench {
namespace {

constexpr std::size_t small_bytes = 64, large_bytes = 1 << 20;

/// Returns the broadcasts per second of all ranks together. `send(service, ledger)` makes one.
template <class Send>
double flood_with(const Run& run, int per_rank, std::size_t bytes, Send send,
                  bool survives = false) {
  skipring::Service service(MPI_COMM_WORLD, {.survive_failures = survives});
  auto& inbox = service.inbox();
  Ledger ledger(run, per_rank, bytes);
  const int burst = std::max(1, static_cast<int>((16 << 10) / bytes));
  const auto check = [&](const skipring::Message& m) { ledger.check(m.origin(), m.bytes()); };
  const double seconds = time_on_all_ranks([&] {
    for (int sent = 0; sent < per_rank;) {
      for (const int end = std::min(per_rank, sent + burst); sent < end; ++sent) {
        send(service, ledger);
      }
      inbox.drain(check);
    }
    while (!ledger.complete()) {
      check(inbox.pop().value());
      inbox.drain(check);
    }
  });
  service.shutdown();
  require(!inbox.try_pop(), "nothing arrives twice");
  return static_cast<double>(per_rank) * run.size() / seconds;
}

double flood_service(const Run& run, int per_rank, std::size_t bytes, bool survives = false) {
  std::vector<std::byte> message(bytes);
  const auto send = [&](skipring::Service& service, Ledger& ledger) {
    ledger.stamp(message.data());
    service.broadcast(message);
  };
  return flood_with(run, per_rank, bytes, send, survives);
}

double flood_moved_in(const Run& run, int per_rank) {
  return flood_with(run, per_rank, large_bytes, [](skipring::Service& service, Ledger& ledger) {
    std::vector<std::byte> message(large_bytes);
    ledger.stamp(message.data());
    service.broadcast(std::move(message));
  });
}

/// `threads` send at once, and each also reads.
double flood_from_threads(const Run& run, int per_rank, int threads) {
  skipring::Service service(MPI_COMM_WORLD);
  auto& inbox = service.inbox();
  const int bursts = std::max(1, per_rank / threads / 256);
  std::atomic<std::size_t> received = 0;
  const auto send_and_read = [&] {
    const std::array<std::byte, small_bytes> message{};
    for (int burst = 0; burst < bursts; ++burst) {
      for (int i = 0; i < 256; ++i) service.broadcast(message);
      received += inbox.drain([](const skipring::Message&) {});
    }
  };
  const double seconds = time_on_all_ranks([&] {
    std::vector<std::jthread> senders(static_cast<std::size_t>(threads));
    for (auto& sender : senders) sender = std::jthread(send_and_read);
    senders.clear();
    while (inbox.pop_until_quiet()) received += 1 + inbox.drain([](const skipring::Message&) {});
  });
  const int sent = bursts * 256 * threads;
  require(std::cmp_equal(received.load(), std::int64_t{sent} * (run.size() - 1)), "all arrive");
  return static_cast<double>(sent) * run.size() / seconds;
}

void measure_small(Run& run) {
  const auto samples = run.interleave({
      [&] { return flood_service(run, run.count(4'000'000), small_bytes) / 1e6; },
      [&] { return flood_bcast(run, run.count(200'000), small_bytes) / 1e6; },
      [&] { return flood_isend(run, run.count(4'000'000), small_bytes, 1024, 4) / 1e6; },
  });
  run.report({.work = "flood, 64 B",
              .baseline = "MPI_Bcast, each rank the root in turn",
              .unit = "M/s",
              .ratio = Ratio::rate,
              .target = 7,
              .ours = samples[0],
              .theirs = samples[1]});
  run.report({.work = "flood, 64 B",
              .baseline = "MPI_Isend, batched by hand in 64 KiB",
              .unit = "M/s",
              .ratio = Ratio::rate,
              .target = 0.45,
              .ours = samples[0],
              .theirs = samples[2]});
}

void measure_many_ranks(Run& run) {
  const auto [ours, theirs] =
      run.interleave([&] { return flood_service(run, run.count(200'000), small_bytes) / 1e6; },
                     [&] { return flood_isend(run, run.count(20'000), small_bytes, 1, 64) / 1e6; });
  run.report({.work = "flood, 64 B",
              .baseline = "MPI_Isend to every peer, yielding when idle",
              .unit = "M/s",
              .ratio = Ratio::rate,
              .target = 9,
              .ours = ours,
              .theirs = theirs});
}

template <std::size_t Bytes, int PerRank>
void measure_medium(Run& run) {
  const auto [ours, theirs] =
      run.interleave([&] { return flood_service(run, run.count(PerRank), Bytes) / 1e6; },
                     [&] { return flood_isend(run, run.count(PerRank / 2), Bytes, 1, 64) / 1e6; });
  run.report({.work = Bytes == 1024 ? "flood, 1 KiB" : "flood, 20 kB",
              .baseline = "MPI_Isend to every peer, yielding when idle",
              .unit = "M/s",
              .ratio = Ratio::rate,
              .ours = ours,
              .theirs = theirs});
}

void measure_large(Run& run) {
  constexpr double gib = 1.0 * large_bytes / (1 << 30);
  const auto samples = run.interleave({
      [&] { return flood_service(run, run.count(1000), large_bytes) * gib; },
      [&] { return flood_moved_in(run, run.count(1000)) * gib; },
      [&] { return flood_bcast(run, run.count(1000), large_bytes) * gib; },
  });
  Row row{.work = "flood, 1 MiB, copied in",
          .baseline = "MPI_Bcast, each rank the root in turn",
          .unit = "GiB/s",
          .ratio = Ratio::rate,
          .target = 2,
          .ours = samples[0],
          .theirs = samples[2]};
  run.report(row);
  row.work = "flood, 1 MiB, moved in";
  row.target = 3;
  row.ours = samples[1];
  run.report(row);
}

void measure_threads(Run& run) {
  const auto [four, one] =
      run.interleave([&] { return flood_from_threads(run, run.count(4'000'000), 4) / 1e6; },
                     [&] { return flood_from_threads(run, run.count(4'000'000), 1) / 1e6; });
  run.report({.work = "flood, 64 B, from 4 threads a rank",
              .baseline = "from one",
              .unit = "M/s",
              .ratio = Ratio::rate,
              .target = 1,
              .ours = four,
              .theirs = one});
}

/// A process's peak never falls, so each figure takes a fresh job.
template <int PerRank>
void measure_one_peak(Run& run) {
  flood_service(run, run.count(PerRank), small_bytes);
  const Samples peak{largest(peak_resident_mib())};
  run.report({.work = "peak memory", .unit = "MiB", .ours = peak, .theirs = peak});
}

void measure_memory(Run& run) {
  const auto [many, few] =
      run.interleave([&] { return run.launch("flood-memory-10x").at(0).ours.at(0); },
                     [&] { return run.launch("flood-memory-1x").at(0).ours.at(0); });
  run.report({.work = "peak memory, flood of 10 M messages a rank",
              .baseline = "1 M messages",
              .unit = "MiB",
              .ours = many,
              .theirs = few,
              .ranks = 2});
}

void measure_rates(Run& run, bool survives) {
  try {
    for (const Samples& rates : run.interleave({
             [&] { return flood_service(run, run.count(4'000'000), small_bytes, survives) / 1e6; },
             [&] { return flood_service(run, run.count(500), large_bytes, survives) / 1024; },
         })) {
      run.report({.ours = rates, .theirs = rates});
    }
  } catch (const skipring::Error& error) {
    if (error.code() != skipring::Errc::unsupported) throw;
    run.skip(error.what());
  }
}

/// The baseline is a job of its own under mpiexec, since skipring-launch may change the transport.
void measure_flood_survival(Run& run) {
  const std::vector<Row> ours = run.launch("flood-surviving");
  if (ours.empty()) return;  // the job has said why
  const std::vector<Row> theirs = run.launch("flood-mortal");
#ifdef OPEN_MPI
  const std::optional<double> target = 0.8;
#else
  const std::optional<double> target;  // MPICH has to leave shared memory
#endif
  for (const std::size_t row : {0, 1}) {
    run.report(
        {.work = std::string("flood, ") + (row == 0 ? "64 B" : "1 MiB") + ", with survive_failures",
         .baseline = "the same without, under mpiexec",
         .unit = row == 0 ? "M/s" : "GiB/s",
         .ratio = Ratio::rate,
         .target = target,
         .ours = ours.at(row).ours,
         .theirs = theirs.at(row).ours,
         .ranks = 2});
  }
}

const Registered flood_small({.name = "flood-small",
                              .summary = "64 B broadcasts from every rank",
                              .measure = measure_small,
                              .any_size = true});
const Registered flood_many({.name = "flood-8-ranks",
                             .summary = "64 B broadcasts from every rank, against MPI_Isend",
                             .measure = measure_many_ranks,
                             .ranks = 8,
                             .any_size = true});
const Registered flood_1k({.name = "flood-1k",
                           .summary = "1 KiB broadcasts from every rank",
                           .measure = measure_medium<1024, 400'000>,
                           .any_size = true});
const Registered flood_20k({.name = "flood-20k",
                            .summary = "20 kB broadcasts from every rank",
                            .measure = measure_medium<20'000, 1000>,
                            .ranks = 8,
                            .any_size = true});
const Registered flood_threads({.name = "flood-threads",
                                .summary = "64 B broadcasts from four threads of every rank",
                                .measure = measure_threads,
                                .any_size = true});
const Registered flood_large({.name = "flood-large",
                              .summary = "1 MiB broadcasts from every rank",
                              .measure = measure_large,
                              .any_size = true});
const Registered flood_survival({.name = "flood-survival",
                                 .summary = "floods that could outlast a death, and have none",
                                 .measure = measure_flood_survival,
                                 .ranks = starts_jobs});
const Registered flood_surviving({.name = "flood-surviving",
                                  .measure = [](Run& run) { measure_rates(run, true); },
                                  .launcher = find_launcher(),
                                  .part = true});
const Registered flood_mortal({.name = "flood-mortal",
                               .measure = [](Run& run) { measure_rates(run, false); },
                               .part = true});
const Registered flood_memory({.name = "flood-memory",
                               .summary = "peak memory at 1x and 10x the messages",
                               .measure = measure_memory,
                               .ranks = starts_jobs});
const Registered flood_memory_1x({.name = "flood-memory-1x",
                                  .measure = measure_one_peak<1'000'000>,
                                  .part = true});
const Registered flood_memory_10x({.name = "flood-memory-10x",
                                   .measure = measure_one_peak<10'000'000>,
                                   .part = true});

}  // namespace
}  // namespace bench
