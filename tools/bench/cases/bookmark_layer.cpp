// The one case of skipring-bench-bookmark: see bookmark.cpp. The PMPI_ names reach MPI past the
// layer.
#include "bench.hpp"

#include <skipring/bookmark.hpp>

#include <array>

namespace bench {
namespace {

struct Calls {
  decltype(&MPI_Send) send;
  decltype(&MPI_Recv) receive;
  decltype(&MPI_Isend) start_send;
  decltype(&MPI_Irecv) start_receive;
  decltype(&MPI_Waitall) wait_all;
};
constexpr Calls through_layer{MPI_Send, MPI_Recv, MPI_Isend, MPI_Irecv, MPI_Waitall};
constexpr Calls past_layer{PMPI_Send, PMPI_Recv, PMPI_Isend, PMPI_Irecv, PMPI_Waitall};

using Packet = std::array<std::int64_t, 8>;

/// Microseconds one way.
double blocking_ping_pong(const Run& run, const Calls& mpi) {
  const int trips = run.count(100'000);
  const int other = 1 - run.rank();
  Packet packet{};
  const double seconds = time_on_all_ranks([&] {
    for (int i = 0; i < trips; ++i) {
      if (other == 1) mpi.send(&packet, sizeof packet, MPI_BYTE, other, 0, MPI_COMM_WORLD);
      mpi.receive(&packet, sizeof packet, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      ++packet[0];
      if (other == 0) mpi.send(&packet, sizeof packet, MPI_BYTE, other, 0, MPI_COMM_WORLD);
    }
  });
  require(packet[0] == 2 * trips - run.rank(), "the message goes back and forth");
  return seconds / trips / 2 * 1e6;
}

/// Microseconds for both ranks to send at once, and wait for both requests.
double nonblocking_exchange(const Run& run, const Calls& mpi) {
  const int steps = run.count(100'000);
  const int other = 1 - run.rank();
  Packet out{};
  Packet in{};
  const double seconds = time_on_all_ranks([&] {
    for (int i = 0; i < steps; ++i) {
      std::array<MPI_Request, 2> requests{};
      out[0] = in[0] + 1;
      mpi.start_receive(&in, sizeof in, MPI_BYTE, other, 0, MPI_COMM_WORLD, &requests[0]);
      mpi.start_send(&out, sizeof out, MPI_BYTE, other, 0, MPI_COMM_WORLD, &requests[1]);
      mpi.wait_all(2, requests.data(), MPI_STATUSES_IGNORE);
    }
  });
  require(in[0] == steps, "every exchange arrives");
  return seconds / steps * 1e6;
}

void measure_layer(Run& run) {
  const auto compare = [&](const char* work, std::optional<double> target, auto pattern) {
    const auto [ours, theirs] = run.interleave([&] { return pattern(run, through_layer); },
                                               [&] { return pattern(run, past_layer); });
    run.report({.work = work,
                .baseline = "the same without the layer",
                .unit = "us",
                .target = target,
                .ours = ours,
                .theirs = theirs});
  };
  compare("ping-pong of 64 B through the bookmark layer", 1.15, blocking_ping_pong);
  compare("nonblocking exchange of 64 B through the bookmark layer", {}, nonblocking_exchange);
  // A drain fails unless the layer is in place and its counts are right.
  require(skipring::bookmark::drain(MPI_COMM_WORLD).messages == 0, "nothing is left in flight");
}

const Registered layer_case({.name = "bookmark-layer",
                             .summary = "the application's own MPI calls under the bookmark layer",
                             .measure = measure_layer});

}  // namespace
}  // namespace bench
