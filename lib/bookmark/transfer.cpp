#include "bookmark/transfer.hpp"

#include <bit>
#include <type_traits>

namespace skipring::bookmark {
namespace {

// Tokens are small odd numbers. Open MPI's handles are aligned pointers, and MPICH's have one of
// their top bits set.
constexpr std::uintptr_t first_token = 0x1001;
constexpr std::uintptr_t token_count = 1 << 24;
using HandleBits = std::conditional_t<std::is_pointer_v<MPI_Message>, std::uintptr_t, unsigned>;

std::uintptr_t number_of(MPI_Message message) { return std::bit_cast<HandleBits>(message); }

/// Fills `delivery`, unless MPI refuses the destination. Truncation is a result, not a refusal.
int unpack(const HeldMessage& message, const Destination& to, Delivery& delivery) {
  MPI_Count copied = 0;
  const int code = layer().loopback.unpack(message.packed, to, copied);
  const bool truncated = static_cast<std::size_t>(copied) < message.packed.size();
  delivery = {message.source, message.tag, copied, truncated ? MPI_ERR_TRUNCATE : MPI_SUCCESS};
  return code;
}

int finish_now(const Delivery& delivery, MPI_Comm comm, MPI_Status* status) {
  if (status != MPI_STATUS_IGNORE) describe(*status, delivery.source, delivery.tag, delivery.bytes);
  return report(comm, delivery.error);
}

MPI_Request finish_later(const Delivery& delivery, const std::shared_ptr<Communicator>& comm) {
  Operation operation{.kind = Operation::Kind::receive,
                      .counted = true,
                      .comm = comm,
                      .extra = std::make_unique<Operation::Extra>()};
  // The error is for the communicator's handler, even if the communicator is freed first.
  if (delivery.error != MPI_SUCCESS) operation.extra->pin = Pin(comm);
  operation.extra->delivery = delivery;
  MPI_Request request = operation.extra->stand_in = completed_request();
  Layer& state = layer();
  const Lock lock(state.mutex);
  state.operations.add(request, std::move(operation));
  return request;
}

int probe_mpi(Pattern pattern, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) {
  const auto [source, tag] = pattern;
  if (message == nullptr) {
    return flag == nullptr ? PMPI_Probe(source, tag, comm, status)
                           : PMPI_Iprobe(source, tag, comm, flag, status);
  }
  return flag == nullptr ? PMPI_Mprobe(source, tag, comm, message, status)
                         : PMPI_Improbe(source, tag, comm, flag, message, status);
}

int receive_matched_mpi(const Destination& to, MPI_Message* message, MPI_Request* request,
                        MPI_Status* status) {
#if MPI_VERSION >= 4
  return request == nullptr ? PMPI_Mrecv_c(to.data, to.count, to.type, message, status)
                            : PMPI_Imrecv_c(to.data, to.count, to.type, message, request);
#else
  const int count = static_cast<int>(to.count);
  return request == nullptr ? PMPI_Mrecv(to.data, count, to.type, message, status)
                            : PMPI_Imrecv(to.data, count, to.type, message, request);
#endif
}

/// These three set `used` unless the arguments were refused and the message is still there.
int receive_held(Matched& entry, const Destination& to, MPI_Request* request, MPI_Status* status,
                 bool& used) {
  Delivery delivery;
  const int code = unpack(entry.message, to, delivery);
  if (code != MPI_SUCCESS) return report(entry.comm->handle, code);
  used = true;
  if (request == nullptr) return finish_now(delivery, entry.comm->handle, status);
  *request = finish_later(delivery, entry.comm);
  return MPI_SUCCESS;
}

int receive_from_mpi(Matched& entry, const Destination& to, MPI_Status* status, bool& used) {
  int code = MPI_SUCCESS;
  const int source = run_receive(entry.message.source, status, code, [&](MPI_Status* result) {
    return receive_matched_mpi(to, &entry.handle, nullptr, result);
  });
  used = source != MPI_UNDEFINED;
  const Lock lock(layer().mutex);
  layer().count_receive(*entry.comm, source);
  return code;
}

int post_to_mpi(Matched& entry, const Destination& to, MPI_Request* request, bool& used) {
  const int code = receive_matched_mpi(to, &entry.handle, request, nullptr);
  used = code == MPI_SUCCESS;
  if (!used) return code;
  const Lock lock(layer().mutex);
  layer().operations.add(*request, {.kind = Operation::Kind::receive,
                                    .pattern = {entry.message.source, entry.message.tag},
                                    .comm = entry.comm});
  return code;
}

int start_receive(MPI_Request* request, Operations::Node& node) {
  Layer& state = layer();
  Operation& operation = node.mapped();
  Attempt attempt(operation.comm->handle, operation.pattern);
  const bool announced = attempt.covered() && !attempt.found();
  const int code = attempt.found() ? attempt.deliver_to_persistent(operation) : PMPI_Start(request);
  const Lock lock = announced ? attempt.withdraw() : Lock(state.mutex);
  operation.active = code == MPI_SUCCESS;
  operation.counted = !announced;
  node.key() = *request;
  state.operations.put_back(node);
  return code;
}

}  // namespace

void retract_send(int peer) {
  if (peer == no_peer) return;
  Layer& state = layer();
  const Lock lock(state.mutex);
  --state.sent[peer];
}

int send_copy(const Source& from, int rank, int tag, MPI_Comm comm) {
  if (rank == MPI_PROC_NULL) return MPI_SUCCESS;
  Layer& state = layer();
  Orphan orphan{MPI_REQUEST_NULL, {.counted = true, .extra = std::make_unique<Operation::Extra>()}};
  std::vector<std::byte>& copy = orphan.operation.extra->outgoing;
  if (const int code = state.loopback.pack(from, copy); code != MPI_SUCCESS) {
    return report(comm, code);
  }
  const Packed packed(copy.size());
  const int code = send(rank, comm, [&] {
    return PMPI_Isend(copy.data(), packed.count(), packed.type(), rank, tag, comm, &orphan.request);
  });
  if (code == MPI_SUCCESS) state.adopt(std::move(orphan));
  return code;
}

bool Attempt::look_up(Pattern pattern, Mode mode) {
  layer().claim_restored(*comm_);
  const HeldMessage* message = comm_->held.find(pattern);
  if (message == nullptr) return false;
  found_bytes_ = message->packed.size();
  found_ = mode == Mode::take ? comm_->held.take(*message)
                              : HeldMessage{message->arrival, message->source, message->tag, {}};
  return true;
}

void Attempt::describe_found(MPI_Status* status) const {
  if (status == MPI_STATUS_IGNORE) return;
  describe(*status, found_->source, found_->tag, static_cast<MPI_Count>(found_bytes_));
}

void Attempt::hold_again() {
  const Lock lock(layer().mutex);
  comm_->held.put(std::move(*found_));
}

int Attempt::refuse(int code) {
  hold_again();
  return report(comm_->handle, code);
}

int Attempt::deliver(const Destination& to, MPI_Status* status) {
  Delivery delivery;
  if (const int code = unpack(*found_, to, delivery); code != MPI_SUCCESS) return refuse(code);
  return finish_now(delivery, comm_->handle, status);
}

int Attempt::deliver_later(const Destination& to, MPI_Request* request) {
  Delivery delivery;
  if (const int code = unpack(*found_, to, delivery); code != MPI_SUCCESS) return refuse(code);
  *request = finish_later(delivery, comm_);
  return MPI_SUCCESS;
}

int Attempt::deliver_to_persistent(Operation& operation) {
  Operation::Extra& extra = *operation.extra;
  Delivery delivery;
  const int code = unpack(*found_, extra.destination, delivery);
  if (code != MPI_SUCCESS) return refuse(code);
  extra.delivery = delivery;
  extra.stand_in = completed_request();
  return MPI_SUCCESS;
}

int Attempt::deliver_and_send(const Destination& to, MPI_Status* status, const Source& from,
                              int rank, int tag) {
  std::vector<std::byte> copy;
  Delivery delivery;
  int code = layer().loopback.pack(from, copy);
  if (code == MPI_SUCCESS) code = unpack(*found_, to, delivery);
  if (code != MPI_SUCCESS) {
    retract_send(comm_->peer(rank));
    return refuse(code);
  }
  const Packed packed(copy.size());
  code = PMPI_Send(copy.data(), packed.count(), packed.type(), rank, tag, comm_->handle);
  if (code == MPI_SUCCESS) return finish_now(delivery, comm_->handle, status);
  retract_send(comm_->peer(rank));
  hold_again();
  return code;
}

MPI_Message Attempt::set_aside(MPI_Message from_mpi, const MPI_Status& status) {
  Layer& state = layer();
  Matched entry{comm_, Pin(comm_), from_mpi, static_cast<std::size_t>(bytes_in(status)), {}};
  const Lock lock = found() ? Lock(state.mutex) : withdraw();
  entry.message = found() ? std::move(*found_)
                          : HeldMessage{state.arrivals++, status.MPI_SOURCE, status.MPI_TAG, {}};
  std::uintptr_t token = 0;
  do {
    token = first_token + 2 * (state.tokens_issued++ % token_count);
  } while (state.matched.contains(token));
  state.matched.emplace(token, std::move(entry));
  return std::bit_cast<MPI_Message>(static_cast<HandleBits>(token));
}

void track_persistent_send(MPI_Request request, int rank, MPI_Comm handle) {
  Layer& state = layer();
  Lock lock(state.mutex);
  const auto* comm = state.covered(handle, lock);
  const int peer = comm != nullptr ? (*comm)->peer(rank) : no_peer;
  if (peer == no_peer) return;
  state.operations.add(request, {.persistent = true, .active = false, .peer = peer});
}

void track_persistent_receive(MPI_Request request, const Destination& to, Pattern pattern,
                              MPI_Comm handle) {
  if (pattern.source == MPI_PROC_NULL) return;
  auto extra = std::make_unique<Operation::Extra>();
  extra->type = Datatype::keep(to.type);
  extra->destination = {to.data, to.count, extra->type->get()};
  Layer& state = layer();
  Lock lock(state.mutex);
  const auto* comm = state.covered(handle, lock);
  if (comm == nullptr) return;
  extra->pin = Pin(*comm);
  state.operations.add(request, {.kind = Operation::Kind::receive,
                                 .persistent = true,
                                 .active = false,
                                 .pattern = pattern,
                                 .comm = *comm,
                                 .extra = std::move(extra)});
}

int start(MPI_Request* request) {
  Layer& state = layer();
  Lock lock(state.mutex);
  const Operation* known = request != nullptr ? state.operations.find(*request) : nullptr;
  if (known == nullptr || !known->persistent || known->active) {
    // MPI cannot know that a receive which the layer has served is active.
    const bool served = known != nullptr && known->delivery() != nullptr;
    MPI_Comm comm = served ? known->comm->handle : MPI_COMM_NULL;
    lock.unlock();
    return served ? report(comm, MPI_ERR_REQUEST) : PMPI_Start(request);
  }
  state.wait_for_drain(lock);
  Operations::Node node = state.operations.take(*request);
  Operation& operation = node.mapped();
  if (operation.kind == Operation::Kind::receive) {
    lock.unlock();
    return start_receive(request, node);
  }

  const bool sends = operation.kind == Operation::Kind::send;
  if (sends) ++state.sent[operation.peer];
  lock.unlock();
  const int code = PMPI_Start(request);
  lock.lock();
  operation.active = code == MPI_SUCCESS;
  operation.counted = operation.cancelling = false;
  if (sends && !operation.active) --state.sent[operation.peer];
  if (!sends && operation.active && !operation.open_until_freed) ++state.open[operation.call];
  node.key() = *request;  // Open MPI replaces the handle of a buffered send that is still under way
  state.operations.put_back(node);
  return code;
}

int probe(Pattern pattern, MPI_Comm comm, int* flag, MPI_Message* message, MPI_Status* status) {
  if (is_invalid(status)) return probe_mpi(pattern, comm, flag, message, status);
  Attempt attempt(comm, pattern, message != nullptr ? Attempt::Mode::take : Attempt::Mode::peek);
  if (!attempt.covered()) return probe_mpi(pattern, comm, flag, message, status);

  MPI_Status unwanted{};
  if (status == MPI_STATUS_IGNORE) status = &unwanted;
  MPI_Message from_mpi = MPI_MESSAGE_NULL;
  if (attempt.found()) {
    attempt.describe_found(status);
    if (flag != nullptr) *flag = 1;
  } else {
    const int code = probe_mpi(pattern, comm, flag, message, status);
    if (code != MPI_SUCCESS || (flag != nullptr && *flag == 0)) return code;
    if (message != nullptr) from_mpi = *message;
  }
  if (message != nullptr) *message = attempt.set_aside(from_mpi, *status);
  return MPI_SUCCESS;
}

bool is_token(const MPI_Message* message) {
  if (message == nullptr) return false;
  const std::uintptr_t number = number_of(*message);
  return number % 2 == 1 && number - first_token < 2 * token_count;
}

int receive_matched(const Destination& to, MPI_Message* token, MPI_Request* request,
                    MPI_Status* status) {
  Layer& state = layer();
  Lock lock = state.lock_between_drains();
  auto node = state.matched.extract(number_of(*token));
  lock.unlock();
  if (!node) return report(MPI_COMM_WORLD, MPI_ERR_REQUEST);

  Matched& entry = node.mapped();
  bool used = false;
  int code = MPI_SUCCESS;
  if (request == nullptr && is_invalid(status)) {
    code = report(entry.comm->handle, MPI_ERR_ARG);
  } else if (entry.handle == MPI_MESSAGE_NULL) {
    code = receive_held(entry, to, request, status, used);
  } else if (request == nullptr) {
    code = receive_from_mpi(entry, to, status, used);
  } else {
    code = post_to_mpi(entry, to, request, used);
  }
  if (used) {
    *token = MPI_MESSAGE_NULL;
  } else {
    lock.lock();
    state.matched.insert(std::move(node));
  }
  return code;
}

}  // namespace skipring::bookmark
