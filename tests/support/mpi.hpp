// Collectives that sleep while they wait. MPI's own spin, which is slow with more ranks than cores.
#pragma once

#include "support/wait.hpp"

#include <mpi.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace test {

int rank(MPI_Comm comm = MPI_COMM_WORLD);
int size(MPI_Comm comm = MPI_COMM_WORLD);

void wait(MPI_Request& request);
void barrier(MPI_Comm comm = MPI_COMM_WORLD);
std::int64_t allreduce(std::int64_t value, MPI_Op op = MPI_SUM, MPI_Comm comm = MPI_COMM_WORLD);
/// Every rank's value, in rank order.
std::vector<std::int64_t> allgather(std::int64_t value, MPI_Comm comm = MPI_COMM_WORLD);
std::vector<std::string> allgather(std::string_view text, MPI_Comm comm = MPI_COMM_WORLD);
bool same_everywhere(std::string_view text, MPI_Comm comm = MPI_COMM_WORLD);

/// Lets one rank tell another that it has reached some point, outside of any service.
void signal_rank(int to, int tag = 0);
void await_signal(int from, int tag = 0);

/// Ends the job unless MPI_COMM_WORLD has the size that the test was registered with: under
/// another MPI's mpiexec each process is a world of its own, and most tests would pass.
void require_world_size();

}  // namespace test
