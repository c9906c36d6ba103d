// A replicated table that is written to all the time, while the job changes its size.
//
//   mpiexec -n 12 replicated-table --spares 10     2, 7, 3 and 8 ranks, from spares
//   mpiexec -n 2 replicated-table                  the same by spawning
#include <skipring/skipring.hpp>

#include <array>
#include <atomic>
#include <charconv>
#include <cstring>
#include <iostream>
#include <numeric>

namespace {

constexpr std::array sizes{7, 3, 8};
constexpr std::uint64_t writes_per_view = 200;

struct Table {
  std::array<std::uint64_t, 16> cells{};
  std::uint64_t writes = 0;

  // The result depends on the order of the writes, so equal tables show that the order was one.
  void write(std::uint64_t value) {
    std::uint64_t& cell = cells[value % cells.size()];
    cell = cell * 31 + value;
    ++writes;
  }
  std::uint64_t checksum() const { return std::accumulate(cells.begin(), cells.end(), writes); }
};

/// Writes and chats until the last view has had its writes. Returns false if removed before that.
bool work(skipring::Service& service, const std::atomic<std::uint64_t>& writes_in_view) {
  std::optional<skipring::Future<skipring::View>> resize;
  for (std::uint64_t value = service.rank();; value += 101) {
    try {
      service.broadcast("busy");
      service.submit_proposal(skipring::Payload::of(value)).wait();
    } catch (const skipring::Error& error) {
      if (error.code() != skipring::Errc::closed) throw;
      return false;
    }
    while (service.inbox().try_pop()) {
    }

    if (resize && !resize->ready()) continue;
    if (resize) std::exchange(resize, std::nullopt)->get();  // throws if the resize failed
    const std::uint64_t epoch = service.view().epoch;
    if (writes_in_view < writes_per_view) continue;
    if (epoch == sizes.size()) return true;
    if (service.rank() == 0) resize = service.resize(sizes[epoch]);
  }
}

int run(int spares) {
  Table table;  // only the callbacks touch it while the service is busy
  std::atomic<std::uint64_t> writes_in_view = 0;

  skipring::Options options{.spares = spares};
  options.on_decision = [&](const skipring::Decision& decision) {
    if (!decision.approved()) return;
    table.write(decision.as<std::uint64_t>());
    ++writes_in_view;
  };
  options.on_view = [&](const skipring::View& view) {
    writes_in_view = 0;
    if (skipring::Service::current().rank() != 0) return;
    std::cout << view.members.size() << " ranks from write " << table.writes << " on\n";
  };
  options.save_state = [&] {
    const auto bytes = std::as_bytes(std::span(&table, 1));
    return std::vector(bytes.begin(), bytes.end());
  };
  options.load_state = [&](std::span<const std::byte> bytes) {
    std::memcpy(&table, bytes.data(), sizeof table);
  };

  // A spare, or a spawned process, returns from here once it is a member and has the table.
  skipring::Service service(MPI_COMM_WORLD, options);
  if (!work(service, writes_in_view)) return 0;
  service.quiesce().get();

  MPI_Comm members = service.make_comm();
  const std::uint64_t own = table.checksum();
  std::vector<std::uint64_t> all(service.size());
  MPI_Allgather(&own, 1, MPI_UINT64_T, all.data(), 1, MPI_UINT64_T, members);
  MPI_Comm_free(&members);
  const auto agreeing = std::count(all.begin(), all.end(), own);
  if (service.rank() == 0) {
    std::cout << agreeing << " of " << all.size() << " ranks hold the same table\n";
  }
  return agreeing == service.size() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  int spares = 0;
  if (argc > 1) {
    const std::string_view number = argc == 3 ? argv[2] : "";
    const char* end = number.data() + number.size();
    const auto parsed = std::from_chars(number.data(), end, spares);
    if (std::string_view(argv[1]) != "--spares" || parsed.ec != std::errc() || parsed.ptr != end) {
      std::cerr << "usage: replicated-table [--spares N]\n";
      return 2;
    }
  }
  try {
    return run(spares);
  } catch (const skipring::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
