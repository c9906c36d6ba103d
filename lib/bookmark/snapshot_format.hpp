// Held messages as bytes. Numbers are 8 bytes each, least significant first.
//
//   "SKRBOOKM", version, total length, job size, rank, number of communicators
//   each communicator: members, lineage, ordinal, name, number of messages
//     each message, in order: source, tag, data
//   XXH64 of all that precedes
//
// A name and data are a length followed by as many bytes.
#pragma once

#include "bookmark/layer.hpp"

namespace skipring::bookmark::snapshot {

using Bytes = std::span<const std::byte>;

inline constexpr std::string_view magic = "SKRBOOKM";
inline constexpr std::uint64_t format_version = 1;
inline constexpr std::size_t number_bytes = 8;
inline constexpr std::size_t length_offset = magic.size() + number_bytes;
inline constexpr std::size_t smallest_bytes = magic.size() + 6 * number_bytes;

[[noreturn]] inline void refuse(const std::string& why, Errc code = Errc::invalid_argument) {
  throw Error(code, "bookmark::restore: " + why);
}

/// Throws `invalid_argument` for corrupt bytes, and `mismatch` for those of another rank or job.
std::vector<Unclaimed> decode(Bytes bytes, int world_size, int world_rank);

}  // namespace skipring::bookmark::snapshot
