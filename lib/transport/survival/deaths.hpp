#pragma once

#include "transport/mpi.hpp"

#include <chrono>
#include <set>
#include <span>

namespace skipring::transport {

/// Makes a death look the same on every MPI: a send to the dead process fails, the first or one
/// soon after, and nothing else does. The mesh's thread owns it.
class Deaths {
 public:
  explicit Deaths(MPI_Comm comm);

  /// MPI_Isend or MPI_Issend. Returns why it has failed, if it has.
  std::optional<std::string> send(std::span<const std::byte> bytes, int rank, int tag,
                                  bool synchronous, MPI_Request& request);
  /// Checks the result of a wildcard probe, which may have failed only to tell of a death.
  void check_probe(int code);
  /// Those whose sends must be tested no more. Open MPI would cancel a large one, and free its
  /// state a second time if the reader's last answer is still in the queue.
  const std::set<int>& beyond_testing();

 private:
  using Clock = std::chrono::steady_clock;

  void ask_mpi();

  MPI_Comm comm_;
  bool must_ask_;
  Clock::time_point next_question_;
  std::set<int> dead_;
};

}  // namespace skipring::transport
