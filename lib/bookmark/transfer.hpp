// Sends, receives and probes. Each function takes the real MPI call as a function object, so that
// all modes and both sizes of count share the logic, and MPI still does the work its own way.
#pragma once

#include "bookmark/layer.hpp"

#include <algorithm>

namespace skipring::bookmark {

/// Counts a send that is about to begin, and returns its peer; no_peer if it is not counted.
inline int begin_send(int rank, MPI_Comm handle) {
  Layer& state = layer();
  Lock lock(state.mutex);
  const auto* comm = state.admit(handle, lock);
  const int peer = comm != nullptr ? (*comm)->peer(rank) : no_peer;
  if (peer != no_peer) ++state.sent[peer];
  return peer;
}
/// Takes the count back, because MPI has refused the send.
void retract_send(int peer);

template <class Call>
int send(int rank, MPI_Comm comm, Call call) {
  const int peer = begin_send(rank, comm);
  const int code = call();
  if (code != MPI_SUCCESS) retract_send(peer);
  return code;
}

template <class Call>
int send_nonblocking(int rank, MPI_Comm comm, MPI_Request* request, Call call) {
  const int peer = begin_send(rank, comm);
  const int code = call();
  if (code != MPI_SUCCESS) {
    retract_send(peer);
  } else if (peer != no_peer) {
    Layer& state = layer();
    const Lock lock(state.mutex);
    state.operations.add(*request, {.peer = peer});
  }
  return code;
}

/// Sends a copy of the data, and leaves no request for the caller to complete.
int send_copy(const Source& from, int rank, int tag, MPI_Comm comm);

/// One attempt to match a message, owned by the calling thread. It is in one of three states: not
/// covered, satisfied by a held message, or announced until withdraw() or its end.
class Attempt {
 public:
  enum class Mode { take, peek };

  /// If covered, it also counts a send to `also_to`. No drain may begin between the two halves of
  /// an exchange: it would wait for the one while pausing the other.
  Attempt(MPI_Comm handle, Pattern pattern, Mode mode = Mode::take, int also_to = MPI_PROC_NULL) {
    Layer& state = layer();
    Lock lock(state.mutex);
    const auto* comm = state.admit(handle, lock);
    if (comm == nullptr) return;
    if (pattern.source != MPI_ANY_SOURCE && (*comm)->peer(pattern.source) == no_peer) return;
    comm_ = *comm;
    if (const int peer = comm_->peer(also_to); peer != no_peer) ++state.sent[peer];
    if ((!comm_->held.empty() || !state.unclaimed.empty()) && look_up(pattern, mode)) return;
    announcement_ = {comm_.get(), pattern};
    state.announcements.push_back(&announcement_);
  }
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() {
    if (announcement_.comm != nullptr) withdraw();
  }

  bool covered() const { return comm_ != nullptr; }
  bool found() const { return found_.has_value(); }
  std::shared_ptr<Communicator>& comm() { return comm_; }

  /// Ends the announcement. Returns the lock, so that the outcome is recorded in the same step.
  Lock withdraw() {
    Layer& state = layer();
    Lock lock(state.mutex);
    auto& all = state.announcements;
    *std::find(all.begin(), all.end(), &announcement_) = all.back();
    all.pop_back();
    announcement_.comm = nullptr;
    return lock;
  }

  // These need found().
  void describe_found(MPI_Status* status) const;
  /// Each delivers the message, or holds it again if the arguments are refused.
  int deliver(const Destination& to, MPI_Status* status);
  int deliver_later(const Destination& to, MPI_Request* request);
  int deliver_to_persistent(Operation& operation);
  int deliver_and_send(const Destination& to, MPI_Status* status, const Source& from, int rank,
                       int tag);

  /// Sets aside what was found, or else what MPI matched, and returns the application's handle.
  MPI_Message set_aside(MPI_Message from_mpi, const MPI_Status& status);

 private:
  bool look_up(Pattern pattern, Mode mode);
  void hold_again();
  int refuse(int code);

  std::shared_ptr<Communicator> comm_;
  Announcement announcement_;
  std::optional<HeldMessage> found_;  ///< without its data, if only peeked at
  std::size_t found_bytes_ = 0;
};

/// Runs a blocking receive. Returns the rank whose message it used up, or MPI_UNDEFINED.
template <class Call>
int run_receive(int source, MPI_Status* status, int& code, Call call) {
  MPI_Status unwanted;
  MPI_Status& result = status == MPI_STATUS_IGNORE ? unwanted : *status;
  result.MPI_SOURCE = MPI_UNDEFINED;  // stays so if MPI refuses the arguments
  code = call(&result);
  if (code != MPI_SUCCESS && source != MPI_ANY_SOURCE && is_truncation(code)) return source;
  return result.MPI_SOURCE;
}

/// MPICH's MPI_STATUS_IGNORE is not null, and there a null status is an error for MPI to report.
inline bool is_invalid(const MPI_Status* status) {
  return status != MPI_STATUS_IGNORE && status == nullptr;
}

template <class Call>
int receive(const Destination& to, Pattern pattern, MPI_Comm comm, MPI_Status* status, Call call) {
  if (is_invalid(status)) return call(status);
  Attempt attempt(comm, pattern);
  if (!attempt.covered()) return call(status);
  if (attempt.found()) return attempt.deliver(to, status);
  int code = MPI_SUCCESS;
  const int source = run_receive(pattern.source, status, code, call);
  const Lock lock = attempt.withdraw();
  layer().count_receive(*attempt.comm(), source);
  return code;
}

/// MPI_Sendrecv; `from` and `to` may be the same memory.
template <class Call>
int exchange(const Source& from, int rank, int tag, const Destination& to, Pattern pattern,
             MPI_Comm comm, MPI_Status* status, Call call) {
  if (is_invalid(status)) return call(status);
  Attempt attempt(comm, pattern, Attempt::Mode::take, rank);
  if (!attempt.covered()) return send(rank, comm, [&] { return call(status); });
  if (attempt.found()) return attempt.deliver_and_send(to, status, from, rank, tag);
  int code = MPI_SUCCESS;
  const int source = run_receive(pattern.source, status, code, call);
  if (source == MPI_UNDEFINED) retract_send(attempt.comm()->peer(rank));
  const Lock lock = attempt.withdraw();
  layer().count_receive(*attempt.comm(), source);
  return code;
}

template <class Call>
int receive_nonblocking(const Destination& to, Pattern pattern, MPI_Comm comm, MPI_Request* request,
                        Call call) {
  if (request == nullptr) return call();
  Attempt attempt(comm, pattern);
  if (!attempt.covered()) return call();
  if (attempt.found()) return attempt.deliver_later(to, request);
  *request = MPI_REQUEST_NULL;  // MPICH 5 returns success once a user's error handler has run
  const int code = call();
  const Lock lock = attempt.withdraw();
  if (code == MPI_SUCCESS && *request != MPI_REQUEST_NULL) {
    layer().operations.add(
        *request,
        {.kind = Operation::Kind::receive, .pattern = pattern, .comm = std::move(attempt.comm())});
  }
  return code;
}

/// These follow the MPI calls that made the request.
void track_persistent_send(MPI_Request request, int rank, MPI_Comm comm);
void track_persistent_receive(MPI_Request request, const Destination& to, Pattern pattern,
                              MPI_Comm comm);
int start(MPI_Request* request);

/// Any of the four probes: blocking if `flag` is null, matching unless `message` is.
int probe(Pattern pattern, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status);

/// Whether the handle is one of the layer's. The application never gets MPI's handle of a covered
/// message, since a drain receives that message and MPI would then use the handle again.
bool is_token(const MPI_Message* message);
/// Receives the message of a token: blocking if `request` is null.
int receive_matched(const Destination& to, MPI_Message* token, MPI_Request* request,
                    MPI_Status* status);

}  // namespace skipring::bookmark
