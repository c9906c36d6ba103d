// Not part of the interface.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>

namespace skipring::detail {

template <std::size_t Part>
void copy_both_ends(std::byte* to, std::span<const std::byte> from) {
  const std::byte* source = from.data();
  __asm__("" : "+r"(source));  // or g++ warns of the sizes that a short source cannot have
  std::memcpy(to, source, Part);
  std::memcpy(to + from.size() - Part, source + from.size() - Part, Part);
}

/// Like memcpy, without a call for the sizes of which millions are sent. A message is copied twice
/// in a row, and the second copy stalls unless it reads the very pieces that the first has written.
inline void copy_short(std::byte* to, std::span<const std::byte> from) {
  const std::size_t size = from.size();
  if (__builtin_constant_p(size) || size < 8 || size > 64) {
    if (size > 0) std::memcpy(to, from.data(), size);
  } else if (size <= 16) {
    copy_both_ends<8>(to, from);
  } else if (size <= 32) {
    copy_both_ends<16>(to, from);
  } else {
    copy_both_ends<32>(to, from);
  }
}

}  // namespace skipring::detail
