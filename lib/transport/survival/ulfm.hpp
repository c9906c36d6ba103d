// Open MPI's fault tolerance (ULFM). Any thread may call these. Where it is off, or the MPI is
// another, they know of no death.
#pragma once

#include <mpi.h>

#include <mutex>
#include <vector>

namespace skipring::transport::ulfm {

bool is_built_in();
/// Whether skipring-launch has started this job with it.
bool is_on();
/// Whether an error says only that some process has died.
bool is_death(int code);
/// The ranks that are known to be dead. Wildcard probes work again afterwards.
std::vector<int> acknowledge_deaths(MPI_Comm comm);
/// MPI_Comm_create_group, which ULFM refuses once any process of `comm` has died.
int create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* made);
/// To be held around calls that move messages. It keeps them out of the end of create_group().
std::unique_lock<std::recursive_mutex> lock_progress();
/// For a process that ends in good order, but without MPI_Finalize. Otherwise its end would count
/// as a death, and fail the collective calls that the program's other ranks have yet to finish.
void sign_off();

}  // namespace skipring::transport::ulfm
