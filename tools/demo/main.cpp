#include "branch.hpp"
#include "packing.hpp"
#include "search.hpp"
#include "tsplib.hpp"

#include <skipring/skipring.hpp>

#include <chrono>
#include <iomanip>
#include <iostream>

namespace {

constexpr const char* usage = R"(Usage: mpiexec -n RANKS skipring-demo [FILE]

Finds a shortest round trip through the cities of a TSPLIB file, or of a built-in map, and proves
that there is no shorter one.
)";

/// Prints each better tour, and the state of the search twice a second.
class Display {
 public:
  void update(const tsp::Progress& progress) {
    if (!shown_length_ || progress.best.length < *shown_length_) {
      shown_length_ = progress.best.length;
      line() << "rank " << progress.found_by << " found a tour of " << progress.best.length << '\n';
    }
    if (progress.bound != tsp::Subproblem::no_bound && progress.open > 0 &&
        seconds() >= next_status_) {
      next_status_ = seconds() + 0.5;
      line() << "the shortest is between " << progress.bound << " and " << progress.best.length
             << "; " << progress.open << " subproblems open\n";
    }
  }

  void finish(const tsp::Instance& instance, const tsp::Progress& progress) {
    line() << "all is quiet: the search is complete\n\n";
    for (int rank = 0; const tsp::Effort& effort : progress.efforts) {
      std::cout << "rank " << rank++ << " claimed " << effort.claims << " subproblems and searched "
                << effort.nodes << " nodes\n";
    }
    std::cout << "\nOptimal tour length: " << progress.best.length << "\nTour:";
    for (const int city : progress.best.cities) std::cout << ' ' << city + instance.first_label;
    std::cout << '\n';
  }

 private:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  std::ostream& line() const {
    return std::cout << std::fixed << std::setprecision(2) << std::setw(7) << seconds() << " s  ";
  }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<tsp::Length> shown_length_;
  double next_status_ = 0;
};

// Only rank 0 needs to see the file. If it is bad, the instance has no cities.
tsp::Instance load(const std::string& path) {
  skipring::Service service(MPI_COMM_WORLD);
  tsp::Instance instance;
  if (service.rank() == 0) {
    try {
      instance = tsp::read_tsplib(path);
    } catch (const tsp::FileError& error) {
      std::cerr << "skipring-demo: " << error.what() << '\n';
    }
    service.broadcast(tsp::Packer().value(instance.cities).list(instance.distances).take());
  } else {
    const skipring::Message message = service.inbox().pop().value();
    tsp::Unpacker(message.bytes()).value(instance.cities).list(instance.distances);
  }
  return instance;
}

}  // namespace

int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const std::string path = argc > 1 ? argv[1] : "";
  if (argc > 2 || path.starts_with('-')) {
    const bool asked = path == "-h" || path == "--help";
    if (rank == 0) (asked ? std::cout : std::cerr) << usage;
    return asked ? 0 : 2;
  }

  const tsp::Instance instance = argc > 1 ? load(path) : tsp::random_instance(100, 2);
  if (instance.cities == 0) return 1;

  Display display;
  tsp::SearchOptions options;
  if (rank == 0) {
    std::cout << std::unitbuf;  // under mpiexec this is a pipe, which would hold the progress back
    std::cout << instance.name << ": " << instance.cities << " cities on " << ranks
              << (ranks == 1 ? " rank\n" : " ranks\n");
    options.on_progress = [&](const tsp::Progress& progress) { display.update(progress); };
  }
  const tsp::Progress result = tsp::solve(MPI_COMM_WORLD, instance, options);
  if (rank == 0) display.finish(instance, result);
}
