// RLO's byte layouts: fields in the machine's own form, without padding.
#pragma once

#include <rootless_ops.h>
#include <skipring/error.hpp>

#include <cstring>
#include <span>
#include <string>
#include <vector>

namespace skipring::rlo {

using Bytes = std::span<const std::byte>;

inline Bytes bytes_at(const void* data, std::size_t size) {
  if (data == nullptr && size != 0) {
    throw Error(Errc::invalid_argument, "data is NULL, but its size is " + std::to_string(size));
  }
  return {static_cast<const std::byte*>(data), size};
}

/// The fields, then `data`.
template <class... Fields>
std::vector<std::byte> prefixed(Bytes data, const Fields&... fields) {
  std::vector<std::byte> bytes((sizeof fields + ... + data.size()));
  std::byte* next = bytes.data();
  ((std::memcpy(next, &fields, sizeof fields), next += sizeof fields), ...);
  for (const std::byte byte : data) *next++ = byte;  // g++ 12 warns falsely of a memcpy here
  return bytes;
}

/// A serialized PBuf is this, then the data. Proposals travel in that form.
struct PBufHead {
  std::size_t total_bytes;
  RLO_ID id;
  RLO_Vote vote;
  RLO_time_stamp time_stamp;
  std::size_t data_bytes;

  static PBufHead read(const void* serialized) {
    PBufHead head{};
    std::memcpy(&head, serialized, sizeof head);
    return head;
  }
  bool is_consistent() const {
    return total_bytes >= sizeof(PBufHead) && total_bytes - sizeof(PBufHead) == data_bytes;
  }
};
static_assert(std::has_unique_object_representations_v<PBufHead>, "it must have no padding");

inline std::vector<std::byte> serialize(RLO_ID id, RLO_Vote vote, RLO_time_stamp time, Bytes data) {
  return prefixed(data, PBufHead{sizeof(PBufHead) + data.size(), id, vote, time, data.size()});
}

/// The size as a size_t, then `data`.
inline std::vector<std::byte> framed(Bytes data) { return prefixed(data, data.size()); }

}  // namespace skipring::rlo
