#include "transport/survival/deaths.hpp"

#include "transport/survival/ucx_sends.hpp"
#include "transport/survival/ulfm.hpp"

namespace skipring::transport {

// Under ULFM a small send into a dead neighbour's shared memory succeeds, so MPI has to be asked.
Deaths::Deaths(MPI_Comm comm) : comm_(comm), must_ask_(ulfm::is_on()) {}

std::optional<std::string> Deaths::send(std::span<const std::byte> bytes, int rank, int tag,
                                        bool synchronous, MPI_Request& request) {
  if (must_ask_) {
    if (Clock::now() >= next_question_) ask_mpi();
    if (dead_.contains(rank)) return "it has died";
  }
  ucx_sends::take_refusal();  // that of a send of the program's own, on this thread
  const int code = (synchronous ? MPI_Issend : MPI_Isend)(
      bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, rank, tag, comm_, &request);
  if (code != MPI_SUCCESS) return error_text(code);
  if (!ucx_sends::take_refusal()) return std::nullopt;
  MPI_Request_free(&request);
  return "its connection has broken";
}

void Deaths::check_probe(int code) {
  if (code == MPI_SUCCESS) return;
  if (!ulfm::is_death(code)) check(code, "MPI_Improbe");
  ask_mpi();
}

const std::set<int>& Deaths::beyond_testing() {
  if (!must_ask_) return dead_;
  for (const int rank : ulfm::acknowledge_deaths(comm_)) dead_.insert(rank);
  return dead_;
}

void Deaths::ask_mpi() {
  // Open MPI reads its process manager's news in one of every eight turns, and may be idle.
  constexpr int turns = 8;
  constexpr int unused_tag = 32767;
  for (int turn = 0, found = 0; turn < turns; ++turn) {
    MPI_Iprobe(MPI_ANY_SOURCE, unused_tag, comm_, &found, MPI_STATUS_IGNORE);
  }
  beyond_testing();
  next_question_ = Clock::now() + std::chrono::milliseconds(10);
}

}  // namespace skipring::transport
