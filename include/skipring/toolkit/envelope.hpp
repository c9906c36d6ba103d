// Not part of the interface: the parts of pack() and unpack() that need no cereal.
#pragma once

#include <skipring/detail/export.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <typeinfo>

namespace skipring::detail {

/// A type as ranks compare it.
struct SKIPRING_API PackedType {
  /// `plain_bytes` is the size of a type that travels as its own bytes, else 0.
  PackedType(const std::type_info& type, std::size_t plain_bytes);

  std::string name;  ///< such as "Node (24 bytes)"
  std::uint64_t tag;
};

/// pack() puts the type's tag and a checksum before the value.
inline constexpr std::size_t envelope_bytes = 16;

/// Fills in the first `envelope_bytes`.
SKIPRING_API void seal(std::span<std::byte> packed, const PackedType& type);
/// The bytes of the value. Throws `mismatch` unless they were sealed as that type, and are intact.
SKIPRING_API std::span<const std::byte> unseal(std::span<const std::byte> packed,
                                               const PackedType& type);
[[noreturn]] SKIPRING_API void throw_cannot_unpack(const std::string& type, const char* reason);

}  // namespace skipring::detail
