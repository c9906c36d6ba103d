#include <skipring/bookmark.hpp>
#include <skipring/skipring.hpp>

#include <iostream>

// The message is held only if the link order lets the library see MPI_Send.
int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  skipring::Service service(MPI_COMM_WORLD);
  int value = 7;
  if (service.rank() == 1) MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  const skipring::bookmark::Held held = skipring::bookmark::drain(service);
  if (service.rank() == 0) {
    value = 0;
    MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    std::cout << "bookmark: held " << held.messages << ", received " << value << '\n';
  }
}
