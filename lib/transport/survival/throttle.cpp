#include "transport/survival/throttle.hpp"

#include "transport/mpi.hpp"

namespace skipring::transport {

Throttle::~Throttle() {
  if (!mpi_is_running()) return;
  for (auto& [process, lane] : lanes_) {
    if (lane.mark != MPI_REQUEST_NULL) MPI_Request_free(&lane.mark);
  }
}

// A mark fails once its reader is known to be dead, and so will the send after it.
bool Throttle::Lane::is_open() {
  if (sends_in_run < run_sends) return true;
  int done = 0;
  return MPI_Test(&mark, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done != 0;
}

Throttle::Turn Throttle::Lane::take(Send send) {
  if (++sends_in_run <= run_sends) return {std::move(send)};
  sends_in_run = 1;
  mark = MPI_REQUEST_NULL;
  return {std::move(send), &mark};
}

std::optional<Throttle::Turn> Throttle::offer(Send send) {
  const int process = send.process;
  Lane& lane = lanes_[process];
  if (!held_.contains(process) && lane.is_open()) return lane.take(std::move(send));
  held_[process].push_back(std::move(send));
  return std::nullopt;
}

std::optional<Throttle::Turn> Throttle::release() {
  for (auto entry = held_.begin(); entry != held_.end(); ++entry) {
    Lane& lane = lanes_[entry->first];
    if (!lane.is_open()) continue;
    Send send = std::move(entry->second.front());
    entry->second.pop_front();
    if (entry->second.empty()) held_.erase(entry);
    return lane.take(std::move(send));
  }
  return std::nullopt;
}

void Throttle::forget(int process) {
  held_.erase(process);
  lanes_.erase(process);
}

}  // namespace skipring::transport
