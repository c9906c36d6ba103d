#pragma once

#include <skipring/error.hpp>
#include <skipring/message.hpp>
#include <skipring/toolkit/archives.hpp>
#include <skipring/toolkit/envelope.hpp>

namespace skipring {
namespace detail {

// Bare values, without tag or checksum: for objects whose ranks have compared their types.

template <class T>
const PackedType& packed_type() {
  static const PackedType type(typeid(T), Plain<T> ? sizeof(T) : 0);
  return type;
}
/// For the signature of an object: the names, with commas between them.
template <class... T>
std::string type_names() {
  std::string names;
  ((names += (names.empty() ? "" : ", ") + packed_type<T>().name), ...);
  return names;
}

/// Appends the values to `out`. Plain ones are just their bytes, one after the other.
template <class... T>
void pack_into(std::vector<std::byte>& out, const T&... values) {
  if constexpr ((Plain<T> && ...)) {
    [[maybe_unused]] std::size_t at = out.size();
    out.resize((at + ... + sizeof(T)));
    ((std::memcpy(out.data() + at, std::addressof(values), sizeof(T)), at += sizeof(T)), ...);
  } else {
    Packer archive(out);
    archive(values...);
    archive.serializeDeferments();
    archive.finish();
  }
}

/// Returns `use(bytes)`, with the bytes that pack_into() gives. Small plain values need no
/// allocation.
template <class Use, class... T>
decltype(auto) with_packed(Use&& use, const T&... values) {
  constexpr std::size_t size = (std::size_t{0} + ... + sizeof(T));
  if constexpr ((Plain<T> && ...) && size <= 1024) {
    std::array<std::byte, size> bytes{};
    [[maybe_unused]] std::size_t at = 0;
    ((std::memcpy(bytes.data() + at, std::addressof(values), sizeof(T)), at += sizeof(T)), ...);
    return use(std::span<const std::byte>(bytes));
  } else {
    std::vector<std::byte> bytes;
    pack_into(bytes, values...);
    return use(std::span<const std::byte>(bytes));
  }
}

template <Plain T>
T take_plain(std::span<const std::byte>& bytes) {
  std::array<std::byte, sizeof(T)> raw;
  std::memcpy(raw.data(), bytes.data(), sizeof(T));
  bytes = bytes.subspan(sizeof(T));
  return std::bit_cast<T>(raw);
}

template <class... T>
void expect_plain(std::span<const std::byte> bytes) {
  if (bytes.size() != (std::size_t{0} + ... + sizeof(T))) [[unlikely]] {
    throw_cannot_unpack(type_names<T...>(), "their size is wrong");
  }
}

template <class... T>
void load_values(std::span<const std::byte> bytes, T&... values) {
  try {
    Unpacker archive(bytes);
    archive(values...);
    archive.serializeDeferments();
    archive.finish();
  } catch (const cereal::Exception& error) {
    throw_cannot_unpack(type_names<T...>(), error.what());
  } catch (const std::invalid_argument& error) {  // such as a std::bitset's, of its text
    throw_cannot_unpack(type_names<T...>(), error.what());
  }
}

/// The one value that fills `bytes`, else `mismatch`.
template <class T>
T unpack_from(std::span<const std::byte> bytes) {
  if constexpr (Plain<T>) {
    expect_plain<T>(bytes);
    return take_plain<T>(bytes);
  } else {
    T value{};
    load_values(bytes, value);
    return value;
  }
}

/// The same for all the values of one pack_into().
template <class... T>
std::tuple<T...> unpack_all(std::span<const std::byte> bytes) {
  if constexpr ((Plain<T> && ...)) {
    expect_plain<T...>(bytes);
    return std::tuple<T...>{take_plain<T>(bytes)...};  // braces go from left to right
  } else {
    std::tuple<T...> values{};
    std::apply([bytes](T&... each) { load_values(bytes, each...); }, values);
    return values;
  }
}

}  // namespace detail

/// Packs numbers, strings, standard containers, trivially copyable structs, and types with cereal's
/// serialize(), nested in any way. A string literal or a string_view is packed as a std::string.
template <class T>
Payload pack(const T& value) {
  using detail::envelope_bytes;
  if constexpr (std::same_as<std::decay_t<const T>, const char*> || std::same_as<T, char*> ||
                std::same_as<T, std::string_view>) {
    const Payload text(value);
    return pack(std::string(reinterpret_cast<const char*>(text.bytes().data()), text.size()));
  } else if constexpr (detail::Plain<T> && sizeof(T) <= 1024) {
    std::array<std::byte, envelope_bytes + sizeof(T)> bytes{};
    std::memcpy(bytes.data() + envelope_bytes, std::addressof(value), sizeof(T));
    detail::seal(bytes, detail::packed_type<T>());
    return Payload(bytes);
  } else {
    std::vector<std::byte> bytes(envelope_bytes);
    detail::pack_into(bytes, value);
    detail::seal(bytes, detail::packed_type<T>());
    return Payload(std::move(bytes));
  }
}

/// The value that pack() was given. Another type, and damaged or foreign bytes, are `mismatch`.
template <class T>
T unpack(std::span<const std::byte> bytes) {
  return detail::unpack_from<T>(detail::unseal(bytes, detail::packed_type<T>()));
}
template <class T>
T unpack(const Content& content) {
  return unpack<T>(content.bytes());
}

}  // namespace skipring
