// The reader of bookmark::restore(). An input is what follows the rank, and gets a sound head and
// checksum. After a first byte of 255 it is all but the checksum.
#include "bookmark/snapshot_format.hpp"

#include <cstring>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace skipring::bookmark;
  constexpr int ranks = 200, rank = 1;
  std::vector<std::byte> bytes;
  bytes.reserve(size + snapshot::smallest_bytes);
  const auto append = [&](const void* more, std::size_t count) {
    bytes.resize(bytes.size() + count);
    if (count > 0) std::memcpy(&bytes[bytes.size() - count], more, count);
  };
  if (size > 0 && data[0] == 255) {
    append(data + 1, size - 1);
  } else {
    const std::array<std::uint64_t, 4> head{snapshot::format_version, size + 48, ranks, rank};
    append(snapshot::magic.data(), snapshot::magic.size());
    append(head.data(), sizeof head);
    append(data, size);
  }
  const std::uint64_t checksum = hash(bytes);
  append(&checksum, sizeof checksum);
  try {
    for (const Unclaimed& group : snapshot::decode(bytes, ranks, rank)) {
      for (const HeldMessage& message : group.messages) {
        if (message.source < 0 || message.source >= ranks || message.tag < 0) std::abort();
      }
    }
  } catch (const skipring::Error&) {  // NOLINT(bugprone-empty-catch): the expected end
  }
  return 0;
}
