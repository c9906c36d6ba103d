#include "transport/survival/roll_call.hpp"

#include <algorithm>

namespace skipring::transport {

// The size of a message, 0 or 1, is all that it says.
bool call_roll(const Communicator& comm, const std::vector<int>& ranks, int tag,
               const std::function<bool(bool)>& gives_up) {
  const bool calls = comm.rank() == ranks.front();
  const auto tell = [&](int rank, bool yes) {
    static constexpr char byte = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    if (MPI_Isend(&byte, yes ? 1 : 0, MPI_BYTE, rank, tag, comm.get(), &request) == MPI_SUCCESS) {
      MPI_Request_free(&request);
    }
  };
  const auto hear = [&](int rank) {
    const auto size = await_message(comm.get(), rank, tag, [&] { return gives_up(calls); });
    char byte = 0;
    if (size)
      check(MPI_Recv(&byte, 1, MPI_BYTE, rank, tag, comm.get(), MPI_STATUS_IGNORE), "MPI_Recv");
    return size == 1;
  };

  if (!calls) {
    tell(ranks.front(), true);
    return hear(ranks.front());
  }
  const bool complete = std::all_of(ranks.begin() + 1, ranks.end(), hear);
  std::for_each(ranks.begin() + 1, ranks.end(), [&](int rank) { tell(rank, complete); });
  return complete;
}

}  // namespace skipring::transport
