#include "bookmark/snapshot_format.hpp"

#include <algorithm>
#include <climits>

namespace skipring::bookmark::snapshot {
namespace {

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

}  // namespace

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

}  // namespace skipring::bookmark::snapshot
