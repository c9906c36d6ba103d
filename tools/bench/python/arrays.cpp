// The baseline for NumPy arrays: the loop of flood() in cases.py. Prints GiB/s.
#include <skipring/skipring.hpp>

#include <iostream>

int main(int argc, char** argv) {
  constexpr int count = 1000;
  const skipring::Environment mpi(argc, argv);
  skipring::Service service(MPI_COMM_WORLD);
  const std::vector<double> array(1 << 17, 1.0);
  std::size_t received = 0;
  const auto take = [&](const skipring::Message& message) { received += message.bytes().size(); };

  double seconds = 0;
  for (int round = 0; round < 2; ++round) {  // the first warms up
    received = 0;
    service.quiesce().get();
    const double start = MPI_Wtime();
    for (int sent = 0; sent < count; ++sent) {
      service.broadcast(array);
      service.inbox().drain(take);
    }
    while (const auto message = service.inbox().pop_until_quiet()) take(*message);
    seconds = MPI_Wtime() - start;
  }
  const double gibibytes = static_cast<double>(received) * service.size() / (1 << 30);
  if (service.rank() == 0) std::cout << gibibytes / seconds << '\n';
}
