// Held messages as bytes. Numbers are 8 bytes each, least significant first.
//
//   "SKRBOOKM", version, total length, job size, rank, number of communicators
//   each communicator: members, lineage, ordinal, name, number of messages
//     each message, in order: source, tag, data
//   XXH64 of all that precedes
//
// A name and data are a length followed by as many bytes.
#include "bookmark/fortran.hpp"
#include "bookmark/layer.hpp"

#include <algorithm>
#include <climits>

namespace skipring::bookmark {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::string_view magic = "SKRBOOKM";
constexpr std::uint64_t format_version = 1;
constexpr std::size_t number_bytes = 8;
constexpr std::size_t length_offset = magic.size() + number_bytes;
constexpr std::size_t smallest_bytes = magic.size() + 6 * number_bytes;

[[noreturn]] void refuse(const std::string& why, Errc code = Errc::invalid_argument) {
  throw Error(code, "bookmark::restore: " + why);
}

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

class Reader {
 public:
  explicit Reader(Bytes bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  Bytes raw(std::uint64_t count) {
    if (count > rest_.size()) refuse("the bytes are corrupt: an entry runs past their end");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }
  std::uint64_t number() {
    const Bytes bytes = raw(number_bytes);
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < number_bytes; ++i) {
      value |= std::to_integer<std::uint64_t>(bytes[i]) << (8 * i);
    }
    return value;
  }
  int below(std::uint64_t limit, const char* what) {
    const std::uint64_t value = number();
    if (value >= limit) {
      refuse("the bytes are corrupt: " + std::to_string(value) + " is not a " + what);
    }
    return static_cast<int>(value);
  }
  Bytes sized() { return raw(number()); }

 private:
  Bytes rest_;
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

/// Checks the frame, and returns a reader of what follows the length, without the checksum.
Reader unseal(Bytes bytes) {
  const Bytes expected = std::as_bytes(std::span(magic));
  const std::size_t common = std::min(bytes.size(), expected.size());
  if (!std::ranges::equal(bytes.first(common), expected.first(common))) {
    refuse("the bytes are corrupt, or not from bookmark::save(): they do not begin with " +
           std::string(magic));
  }
  if (bytes.size() < smallest_bytes) {
    refuse("the bytes are truncated: there are " + std::to_string(bytes.size()) +
           ", and save() gives at least " + std::to_string(smallest_bytes));
  }
  const Bytes body = bytes.first(bytes.size() - number_bytes);
  Reader reader(body.subspan(magic.size()));
  if (const std::uint64_t version = reader.number(); version != format_version) {
    refuse("the bytes have format version " + std::to_string(version) +
           ", and this library reads " + std::to_string(format_version) +
           "; they are corrupt or from another release");
  }
  if (const std::uint64_t length = reader.number(); length != bytes.size()) {
    refuse(std::string("the bytes are ") + (length > bytes.size() ? "truncated" : "padded") +
           " or corrupt: there are " + std::to_string(bytes.size()) + ", and " +
           std::to_string(length) + " were saved");
  }
  if (Reader(bytes.last(number_bytes)).number() != hash(body)) {
    refuse("the bytes are corrupt: their checksum does not match; use another checkpoint");
  }
  return reader;
}

std::vector<Unclaimed> decode(Bytes bytes, int world_size, int world_rank) {
  Reader reader = unseal(bytes);
  if (const int size = reader.below(INT_MAX, "job size"); size != world_size) {
    refuse("the bytes were saved by a job of size " + std::to_string(size) + ", and this job has " +
               std::to_string(world_size) + " ranks; restart with " + std::to_string(size),
           Errc::mismatch);
  }
  if (const int rank = reader.below(world_size, "rank"); rank != world_rank) {
    refuse("the bytes were saved by rank " + std::to_string(rank) + ", and this is rank " +
               std::to_string(world_rank) + "; give each rank its own",
           Errc::mismatch);
  }
  std::vector<Unclaimed> groups;
  for (auto left = reader.number(); left > 0; --left) {
    auto& [identity, messages] = groups.emplace_back();
    identity.members = reader.number();
    identity.lineage = reader.number();
    identity.ordinal = reader.number();
    const Bytes name = reader.sized();
    identity.name.assign(reinterpret_cast<const char*>(name.data()), name.size());
    for (auto count = reader.number(); count > 0; --count) {
      const int source = reader.below(world_size, "rank");
      const int tag = reader.below(INT_MAX + std::uint64_t{1}, "tag");
      const Bytes data = reader.sized();
      messages.push_back({0, source, tag, {data.begin(), data.end()}});
    }
  }
  if (!reader.done()) refuse("the bytes are corrupt: there is more after the last message");
  return groups;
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
