#include "cases/flood_baselines.hpp"

#include <mpi.h>

#include <thread>

namespace bench {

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

namespace {

// `bytes` may be an integral_constant, which lets the compiler shorten the loops over a batch.
double isend_batches(const Run& run, int per_rank, auto bytes, int batch, int depth) {
  const int batches = (per_rank + batch - 1) / batch, peers = run.size() - 1;
  const int batch_bytes = batch * static_cast<int>(bytes);
  Ledger ledger(run, batches * batch, bytes);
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
    for (std::size_t at = 0; at < slot.in.size(); at += bytes) {
      ledger.check(status.MPI_SOURCE, std::span(slot.in).subspan(at, bytes));
    }
    ++received;
    return true;
  };
  const auto send = [&] {
    if (sent < std::min(batches, finished + depth)) {
      Slot& slot = slot_of(sent++);
      for (std::size_t at = 0; at < slot.out.size(); at += bytes) ledger.stamp(&slot.out[at]);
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

}  // namespace

double flood_isend(const Run& run, int per_rank, std::size_t bytes, int batch, int depth) {
  constexpr std::integral_constant<std::size_t, 64> small;
  return bytes == small ? isend_batches(run, per_rank, small, batch, depth)
                        : isend_batches(run, per_rank, bytes, batch, depth);
}

}  // namespace bench
