// save() and restore().
#include "bookmark/fortran.hpp"
#include "bookmark/snapshot_format.hpp"

#include <algorithm>

namespace skipring::bookmark {
namespace {

using namespace snapshot;

class Writer {
 public:
  explicit Writer(std::size_t capacity) { bytes_.reserve(capacity); }

  void number(std::uint64_t value) {
    bytes_.resize(bytes_.size() + number_bytes);
    store(bytes_.size() - number_bytes, value);
  }
  void raw(Bytes bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }
  void sized(Bytes bytes) {
    number(bytes.size());
    raw(bytes);
  }
  std::vector<std::byte> seal() && {
    store(length_offset, bytes_.size() + number_bytes);
    number(hash(bytes_));
    return std::move(bytes_);
  }

 private:
  void store(std::size_t offset, std::uint64_t value) {
    for (std::size_t i = 0; i < number_bytes; ++i) {
      bytes_[offset + i] = static_cast<std::byte>(value >> (8 * i));
    }
  }

  std::vector<std::byte> bytes_;
};

/// Copies outside the lock, which Skipring's progress thread needs too.
std::vector<std::byte> encode(Layer& state, const Pause&) {
  struct Group {
    Identity identity;
    std::vector<const HeldMessage*> messages;
  };
  Lock lock(state.mutex);
  const Held held = state.held();
  std::map<const Communicator*, std::vector<const HeldMessage*>> by_comm;
  for (const auto& [handle, comm] : state.comms.all()) {
    for (const auto& [arrival, message] : comm->held.by_arrival()) {
      by_comm[comm.get()].push_back(&message);
    }
  }
  // A message handle does not outlive its job, so the next has to probe for these again.
  for (const auto& [token, entry] : state.matched) {
    if (entry.handle == MPI_MESSAGE_NULL) by_comm[entry.comm.get()].push_back(&entry.message);
  }
  std::vector<Group> groups;
  groups.reserve(by_comm.size() + state.unclaimed.size());
  for (auto& [comm, messages] : by_comm) {
    std::ranges::sort(messages, {}, &HeldMessage::arrival);
    groups.push_back({state.comms.identity_to_save(*comm), std::move(messages)});
  }
  for (const Unclaimed& waiting : state.unclaimed) {
    Group& group = groups.emplace_back(Group{waiting.identity, {}});
    for (const HeldMessage& message : waiting.messages) group.messages.push_back(&message);
  }
  lock.unlock();
  std::ranges::sort(groups, {}, [](const Group& group) {
    return std::pair(group.identity.lineage, group.identity.ordinal);
  });

  Writer writer(smallest_bytes + groups.size() * (5 * number_bytes + MPI_MAX_OBJECT_NAME) +
                held.messages * 3 * number_bytes + held.bytes);
  writer.raw(std::as_bytes(std::span(magic)));
  writer.number(format_version);
  writer.number(0);
  writer.number(state.world_size);
  writer.number(state.world_rank);
  writer.number(groups.size());
  for (const auto& [identity, messages] : groups) {
    writer.number(identity.members);
    writer.number(identity.lineage);
    writer.number(identity.ordinal);
    writer.sized(std::as_bytes(std::span(identity.name)));
    writer.number(messages.size());
    for (const HeldMessage* message : messages) {
      writer.number(message->source);
      writer.number(message->tag);
      writer.sized(message->packed);
    }
  }
  return std::move(writer).seal();
}

/// MPI already has such a receive, and would give it a later message than the restored one.
void refuse_if_overtaken(Layer& state, const Unclaimed& group) {
  const auto examine = [&](const Communicator& comm, Pattern pattern) {
    if (!state.comms.is_match(comm, group.identity)) return;
    for (const HeldMessage& message : group.messages) {
      if (!pattern.matches(message.source, message.tag)) continue;
      refuse("a receive is already posted for the saved message from rank " +
             std::to_string(message.source) + " with tag " + std::to_string(message.tag) +
             "; restore before posting receives");
    }
  };
  const auto examine_operation = [&](const Operation& operation) {
    if (operation.kind == Operation::Kind::receive && operation.unsettled()) {
      examine(*operation.comm, operation.pattern);
    }
  };
  for (const auto& [request, operation] : state.operations.all()) examine_operation(operation);
  for (const Orphan& orphan : state.orphans) examine_operation(orphan.operation);
  for (const Announcement* call : state.announcements) examine(*call->comm, call->pattern);
}

}  // namespace

std::vector<std::byte> save() {
  Layer& state = layer();
  state.require_running();
  return encode(state, Pause());
}

Held restore(std::span<const std::byte> bytes) {
  Layer& state = layer();
  state.require_running();
  if (const auto fortran = find_uncovered_fortran()) {
    throw Error(Errc::unsupported,
                "bookmark::restore: rank " + std::to_string(state.world_rank) + ' ' + *fortran);
  }
  std::vector<Unclaimed> groups = decode(bytes, state.world_size, state.world_rank);
  state.reap_orphans();

  const Pause pause;
  Lock lock(state.mutex);
  if (const Held held = state.held(); held.messages != 0) {
    lock.unlock();
    if (std::ranges::equal(encode(state, pause), bytes)) return held;
    refuse("this rank already holds " + std::to_string(held.messages) +
           " other messages; restore once, before the first drain");
  }
  for (const Unclaimed& group : groups) refuse_if_overtaken(state, group);
  for (Unclaimed& group : groups) {
    for (HeldMessage& message : group.messages) message.arrival = state.arrivals++;
  }
  state.unclaimed = std::move(groups);
  state.claim_all_restored();
  return state.held();
}

}  // namespace skipring::bookmark
