// Every rank broadcasts as fast as it can, and reads what the others broadcast.
#include "bench.hpp"

#include <skipring/service.hpp>

#include <thread>

namespace bench {
namespace {

constexpr std::size_t small_bytes = 64, large_bytes = 1 << 20;

/// Numbers one rank's messages at both ends, and checks that the others' all come, in order.
class Ledger {
 public:
  Ledger(const Run& run, int per_rank, std::size_t bytes)
      : bytes_(bytes),
        due_(std::int64_t{per_rank} * (run.size() - 1)),
        next_(static_cast<std::size_t>(run.size())) {}

  void stamp(std::byte* message) {
    std::memcpy(message, &sent_, sizeof sent_);
    std::memcpy(message + bytes_ - sizeof sent_, &sent_, sizeof sent_);
    ++sent_;
  }

  void check(int origin, std::span<const std::byte> message) {
    std::uint64_t head = 0, tail = 0;
    if (message.size() == bytes_) {
      std::memcpy(&head, message.data(), sizeof head);
      std::memcpy(&tail, message.last(sizeof tail).data(), sizeof tail);
    }
    const std::uint64_t expected = next_[static_cast<std::size_t>(origin)]++;
    if (message.size() != bytes_ || head != expected || tail != expected) {
      require(false, "each message arrives once, whole and in order");
    }
    --due_;
  }

  bool complete() const { return due_ == 0; }

 private:
  std::size_t bytes_;
  std::int64_t due_;
  std::uint64_t sent_ = 0;
  std::vector<std::uint64_t> next_;
};

// Each flood returns the broadcasts per second of all ranks together.

double flood_service(const Run& run, int per_rank, std::size_t bytes) {
  skipring::Service service(MPI_COMM_WORLD);
  auto& inbox = service.inbox();
  Ledger ledger(run, per_rank, bytes);
  std::vector<std::byte> message(bytes);
  const int burst = bytes == small_bytes ? 256 : 1;
  std::vector<skipring::Message> arrived(static_cast<std::size_t>(burst));

  const auto read_what_has_come = [&] {
    while (const std::size_t count = inbox.try_pop_bulk(arrived)) {
      for (const auto& m : std::span(arrived).first(count)) ledger.check(m.origin(), m.bytes());
    }
  };
  const double seconds = time_on_all_ranks([&] {
    for (int sent = 0; sent < per_rank;) {
      for (const int end = std::min(per_rank, sent + burst); sent < end; ++sent) {
        ledger.stamp(message.data());
        service.broadcast(message);
      }
      read_what_has_come();
    }
    while (!ledger.complete()) {
      const auto next = inbox.pop().value();
      ledger.check(next.origin(), next.bytes());
      read_what_has_come();
    }
  });
  service.shutdown();
  require(!inbox.try_pop(), "nothing arrives twice");
  return static_cast<double>(per_rank) * run.size() / seconds;
}

double flood_bcast(const Run& run, int per_rank, std::size_t bytes) {
  Ledger ledger(run, per_rank, bytes);
  std::vector<std::byte> mine(bytes), theirs(bytes);
  const double seconds = time_on_all_ranks([&] {
    for (int i = 0; i < per_rank; ++i) {
      for (int root = 0; root < run.size(); ++root) {
        auto& message = root == run.rank() ? mine : theirs;
        if (root == run.rank()) ledger.stamp(message.data());
        MPI_Bcast(message.data(), static_cast<int>(bytes), MPI_BYTE, root, MPI_COMM_WORLD);
        if (root != run.rank()) ledger.check(root, message);
      }
    }
  });
  require(ledger.complete(), "every message arrives");
  return static_cast<double>(per_rank) * run.size() / seconds;
}

/// Sends `batch` small messages in each MPI message, through rings of `depth` buffers. Receives
/// are posted ahead, and only the oldest request of each ring is tested.
double flood_isend(const Run& run, int per_rank, int batch, int depth) {
  const int batches = (per_rank + batch - 1) / batch, peers = run.size() - 1;
  const int batch_bytes = batch * static_cast<int>(small_bytes);
  Ledger ledger(run, batches * batch, small_bytes);
  struct Slot {
    std::vector<std::byte> out, in;
    std::vector<MPI_Request> sends;
    MPI_Request receive = MPI_REQUEST_NULL;
  };
  const std::vector<std::byte> blank(static_cast<std::size_t>(batch_bytes));
  const std::vector<MPI_Request> none(static_cast<std::size_t>(peers), MPI_REQUEST_NULL);
  std::vector<Slot> ring(static_cast<std::size_t>(depth), {blank, blank, none});
  const auto slot_of = [&](int n) -> Slot& { return ring[static_cast<std::size_t>(n % depth)]; };

  int posted = 0, received = 0, sent = 0, finished = 0;
  const auto receive = [&] {
    for (; posted < std::min(received + depth, batches * peers); ++posted) {
      Slot& slot = slot_of(posted);
      MPI_Irecv(slot.in.data(), batch_bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
                &slot.receive);
    }
    if (received == posted) return false;
    Slot& slot = slot_of(received);
    int done = 0;
    MPI_Status status;
    MPI_Test(&slot.receive, &done, &status);
    if (done == 0) return false;
    for (std::size_t at = 0; at < slot.in.size(); at += small_bytes) {
      ledger.check(status.MPI_SOURCE, std::span(slot.in).subspan(at, small_bytes));
    }
    ++received;
    return true;
  };
  const auto send = [&] {
    if (sent < std::min(batches, finished + depth)) {
      Slot& slot = slot_of(sent++);
      for (std::size_t at = 0; at < slot.out.size(); at += small_bytes) ledger.stamp(&slot.out[at]);
      int peer = run.rank();
      for (MPI_Request& request : slot.sends) {
        peer = (peer + 1) % run.size();
        MPI_Isend(slot.out.data(), batch_bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &request);
      }
      return true;
    }
    if (finished == sent) return false;
    int done = 0;
    MPI_Testall(peers, slot_of(finished).sends.data(), &done, MPI_STATUSES_IGNORE);
    finished += done != 0 ? 1 : 0;
    return done != 0;
  };

  const double seconds = time_on_all_ranks([&] {
    while (finished < batches || !ledger.complete()) {
      bool busy = send();
      while (receive()) busy = true;
      if (!busy) std::this_thread::yield();
    }
  });
  return static_cast<double>(batches) * batch * run.size() / seconds;
}

void measure_small(Run& run) {
  const auto samples = run.interleave({
      [&] { return flood_service(run, run.count(2'000'000), small_bytes) / 1e6; },
      [&] { return flood_bcast(run, run.count(200'000), small_bytes) / 1e6; },
      [&] { return flood_isend(run, run.count(4'000'000), 1024, 4) / 1e6; },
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
              .ours = samples[0],
              .theirs = samples[2]});
}

void measure_many_ranks(Run& run) {
  const auto [ours, theirs] =
      run.interleave([&] { return flood_service(run, run.count(200'000), small_bytes) / 1e6; },
                     [&] { return flood_isend(run, run.count(20'000), 1, 64) / 1e6; });
  run.report({.work = "flood, 64 B",
              .baseline = "MPI_Isend to every peer, yielding when idle",
              .unit = "M/s",
              .ratio = Ratio::rate,
              .target = 9,
              .ours = ours,
              .theirs = theirs});
}

void measure_large(Run& run) {
  constexpr double gib = 1.0 * large_bytes / (1 << 30);
  const auto [ours, theirs] =
      run.interleave([&] { return flood_service(run, run.count(1000), large_bytes) * gib; },
                     [&] { return flood_bcast(run, run.count(1000), large_bytes) * gib; });
  run.report({.work = "flood, 1 MiB, copied in",
              .baseline = "MPI_Bcast, each rank the root in turn",
              .unit = "GiB/s",
              .ratio = Ratio::rate,
              .target = 1.5,
              .ours = ours,
              .theirs = theirs});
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

const Registered flood_small({.name = "flood-small",
                              .summary = "64 B broadcasts from every rank",
                              .measure = measure_small,
                              .any_size = true});
const Registered flood_many({.name = "flood-8-ranks",
                             .summary = "64 B broadcasts from every rank, against MPI_Isend",
                             .measure = measure_many_ranks,
                             .ranks = 8,
                             .any_size = true});
const Registered flood_large({.name = "flood-large",
                              .summary = "1 MiB broadcasts from every rank",
                              .measure = measure_large,
                              .any_size = true});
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
