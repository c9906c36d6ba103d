// Any rank asks for a checkpoint, and all ranks write theirs at the same step.
//
//   mpiexec -n 4 checkpoint-on-request FOLDER
//
// Heat spreads around a ring of ranks. The last rank asks once its cell gets warm, which only it
// can see; sending SIGUSR1 to any one process asks too.

#include <skipring/skipring.hpp>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <string>

namespace {

constexpr int steps = 40;
constexpr double warm = 1.0;

std::atomic<skipring::StepAgreement*> agreement_for_signals = nullptr;

void on_signal(int) {
  if (auto* agreement = agreement_for_signals.load()) agreement->request();
}

double value_from_left(double own, int rank, int size) {
  double left = 0;
  MPI_Sendrecv(&own, 1, MPI_DOUBLE, (rank + 1) % size, 0, &left, 1, MPI_DOUBLE,
               (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return left;
}

void write_checkpoint(const std::filesystem::path& folder, int step, int rank, double heat) {
  const auto path = folder / ("step-" + std::to_string(step) + ".rank-" + std::to_string(rank));
  std::ofstream file(path);
  file << "version 1\nstep " << step << "\nheat " << std::setprecision(17) << heat << '\n';
  file.close();
  if (!file) throw std::runtime_error("cannot write " + path.string());
  std::cout << "wrote " + path.string() + "\n";
}

void simulate(const std::filesystem::path& folder) {
  skipring::Service service(MPI_COMM_WORLD);
  skipring::StepAgreement checkpoint(service);
  const int rank = service.rank();
  agreement_for_signals = &checkpoint;
  std::signal(SIGUSR1, on_signal);

  double heat = rank == 0 ? 100 : 0;
  bool has_asked = false;
  for (int step = 0; step < steps; ++step) {
    if (checkpoint.reached(step)) write_checkpoint(folder, step, rank, heat);
    heat += 0.25 * (value_from_left(heat, rank, service.size()) - heat);
    if (rank == service.size() - 1 && heat > warm && !has_asked) {
      checkpoint.request();
      has_asked = true;
    }
  }
  agreement_for_signals = nullptr;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || !std::filesystem::is_directory(argv[1])) {
    std::cerr << "usage: checkpoint-on-request FOLDER, which must exist\n";
    return 2;
  }
  const skipring::Environment mpi(argc, argv);
  simulate(argv[1]);
}
