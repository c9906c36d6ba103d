#include <skipring/error.hpp>
#include <skipring/toolkit/envelope.hpp>

#include <cxxabi.h>
#include <xxhash.h>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace skipring::detail {
namespace {

using Envelope = std::array<std::uint64_t, 2>;
static_assert(sizeof(Envelope) == envelope_bytes);

std::string readable_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : type.name();
}

Envelope envelope_of(std::uint64_t tag, std::span<const std::byte> value) {
  return {tag, XXH3_64bits_withSeed(value.data(), value.size(), tag)};
}

}  // namespace

PackedType::PackedType(const std::type_info& type, std::size_t plain_bytes)
    : name(readable_name(type)),
      tag(XXH3_64bits_withSeed(type.name(), std::strlen(type.name()), plain_bytes)) {
  if (plain_bytes > 0) name += " (" + std::to_string(plain_bytes) + " bytes)";
}

void seal(std::span<std::byte> packed, const PackedType& type) {
  const Envelope envelope = envelope_of(type.tag, packed.subspan(envelope_bytes));
  std::memcpy(packed.data(), envelope.data(), envelope_bytes);
}

std::span<const std::byte> unseal(std::span<const std::byte> packed, const PackedType& type) {
  if (packed.size() < envelope_bytes) {
    throw_cannot_unpack(type.name, "they are too few to come from pack()");
  }
  Envelope found{};
  std::memcpy(found.data(), packed.data(), envelope_bytes);
  const std::span value = packed.subspan(envelope_bytes);
  if (found != envelope_of(found[0], value)) {
    throw_cannot_unpack(type.name, "they are damaged, or do not come from pack()");
  }
  if (found[0] != type.tag) throw_cannot_unpack(type.name, "they were packed as another type");
  return value;
}

void throw_cannot_unpack(const std::string& type, const char* reason) {
  throw Error(Errc::mismatch, "cannot unpack the bytes as " + type + ": " + reason);
}

}  // namespace skipring::detail
