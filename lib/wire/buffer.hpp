#pragma once

#include <skipring/detail/shared_bytes.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace skipring::wire {

using Bytes = std::span<const std::byte>;
using Slice = detail::SharedBytes;

/// A slice of `part`, which lies in the same buffer as `owner`.
inline Slice share(const Slice& owner, Bytes part) noexcept {
  if (owner.buffer() != nullptr) detail::retain(owner.buffer());
  return {owner.buffer(), part};
}

/// A slice that keeps nothing alive. A copy of it has bytes of its own.
inline Slice lend(Bytes bytes) noexcept { return {nullptr, bytes}; }

/// A reference-counted buffer from the process's pool, which its one writer is still filling. A
/// range must not be written once a slice of it has been taken.
class Block {
 public:
  Block() = default;
  /// At least `size` bytes, uninitialised.
  explicit Block(std::size_t size);

  std::byte* data() const noexcept { return const_cast<std::byte*>(whole_.bytes().data()); }
  std::size_t capacity() const noexcept { return whole_.size(); }
  Slice slice(std::size_t offset, std::size_t size) const noexcept {
    return share(whole_, whole_.bytes().subspan(offset, size));
  }

 private:
  Slice whole_;
};

Slice copy_of(Bytes bytes);
Slice adopt(std::vector<std::byte>&& bytes);

/// The whole buffer that `slice` lies in.
Bytes buffer_of(const Slice& slice) noexcept;

/// Like share(), but a copy if keeping `part` would pin a much larger buffer.
Slice compact(const Slice& owner, Bytes part);
inline Slice compact(const Slice& slice) { return compact(slice, slice.bytes()); }

inline Bytes bytes_of(std::string_view text) noexcept { return std::as_bytes(std::span(text)); }

}  // namespace skipring::wire
