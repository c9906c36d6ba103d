#include <skipring/toolkit.hpp>

#include <iostream>

int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  skipring::Service service(MPI_COMM_WORLD);
  skipring::Best<int> best(service, "best");
  best.offer(10 - service.rank(), skipring::pack("rank " + std::to_string(service.rank())));
  service.quiesce().get();
  const auto entry = best.current().value();
  if (service.rank() == 0) {
    std::cout << "toolkit: " << entry.score << " from "
              << skipring::unpack<std::string>(entry.witness) << '\n';
  }
}
