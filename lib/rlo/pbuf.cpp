// The pbuf_ functions. They are weak, and the library calls none: a program may have its own.
#include "framing.hpp"
#include "guard.hpp"

#include <rootless_pbuf.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <new>

using namespace skipring::rlo;
using skipring::Errc;
using skipring::Error;

namespace {

/// Zeroed memory that the program may give to free().
void* allocate(std::size_t size) {
  void* const memory = std::calloc(1, size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

int hand_over(const std::vector<std::byte>& bytes, void** buffer, std::size_t* length) {
  required(length, "the length's address") = bytes.size();
  if (required(buffer, "the buffer's address") == nullptr) *buffer = allocate(bytes.size());
  std::memcpy(*buffer, bytes.data(), bytes.size());
  return 0;
}

PBufHead checked_head(const void* buffer) {
  const auto head = PBufHead::read(&required(static_cast<const char*>(buffer), "the buffer"));
  if (!head.is_consistent() || head.data_bytes > INT_MAX) {
    throw Error(Errc::invalid_argument,
                "the buffer is no serialized PBuf: it claims " + std::to_string(head.data_bytes) +
                    " bytes of data in " + std::to_string(head.total_bytes) +
                    "; in a message, the PBuf starts at data + sizeof(size_t)");
  }
  return head;
}

}  // namespace

[[gnu::weak]] PBuf* pbuf_new_local(RLO_ID pid, RLO_Vote vote, RLO_time_stamp time_stamp,
                                   size_t size, void* data) {
  return guarded<PBuf*>(__func__, nullptr, [&] {
    auto* const pbuf = static_cast<PBuf*>(allocate(sizeof(PBuf)));
    *pbuf = {pid, vote, time_stamp, size, static_cast<char*>(data)};
    return pbuf;
  });
}

[[gnu::weak]] int pbuf_serialize(RLO_ID pid, RLO_Vote vote, RLO_time_stamp time_stamp, size_t size,
                                 const void* data, void** buffer, size_t* length) {
  return guarded(__func__, -1, [&] {
    return hand_over(serialize(pid, vote, time_stamp, bytes_at(data, size)), buffer, length);
  });
}

[[gnu::weak]] int pbuf_vote_serialize(int rank, RLO_ID pid, RLO_Vote vote, void** buffer,
                                      size_t* length) {
  return guarded(__func__, -1, [&] {
    const std::size_t total = sizeof(PBufHead) + sizeof rank;
    return hand_over(prefixed({}, total, rank, pid, vote, RLO_time_stamp{0}, std::size_t{0}, '\0'),
                     buffer, length);
  });
}

[[gnu::weak]] int pbuf_deserialize(const void* buffer, PBuf** pbuf) {
  return guarded(__func__, -1, [&] {
    const PBufHead head = checked_head(buffer);
    const std::size_t size = head.data_bytes;
    char* data = nullptr;
    if (required(pbuf, "the PBuf's address") == nullptr) {
      // One block, so that pbuf_free() need not know whose the data is.
      *pbuf = static_cast<PBuf*>(allocate(sizeof(PBuf) + size + 1));
      if (size > 0) data = reinterpret_cast<char*>(*pbuf + 1);
    } else if (size > 0) {
      data = static_cast<char*>(allocate(size + 1));
    }
    std::copy_n(static_cast<const char*>(buffer) + sizeof head, size, data);
    **pbuf = {head.id, head.vote, head.time_stamp, size, data};
    return static_cast<int>(size);
  });
}

[[gnu::weak]] void pbuf_free(PBuf* pbuf) { std::free(pbuf); }

[[gnu::weak]] void pbuf_debug(PBuf* pbuf, const void* buffer) {
  const bool same = guarded(__func__, false, [&] {
    const PBuf& fields = required(pbuf, "the PBuf");
    if (!std::ranges::equal(bytes_at(buffer, checked_head(buffer).total_bytes),
                            serialize(fields.pid, fields.vote, fields.time_stamp,
                                      bytes_at(fields.data, fields.data_len)))) {
      throw Error(Errc::mismatch, "the buffer differs from PBuf " + std::to_string(fields.pid));
    }
    return true;
  });
  if (!same) std::abort();
  std::cout << "pbuf_debug: the buffer matches PBuf " + std::to_string(pbuf->pid) + '\n';
}
