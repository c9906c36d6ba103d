// Not part of the interface: finds the padding of a type that travels as its own bytes. Padding
// holds whatever was there before, so equal values pack alike only once it is cleared.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace skipring::detail {

#if __has_builtin(__builtin_clear_padding)

template <class T>
void clear_padding_in(std::byte* value) {
  struct Storage {
    alignas(T) std::array<std::byte, sizeof(T)> bytes;
  };
  const auto aligned = std::make_unique<Storage>();
  std::copy_n(value, sizeof(T), aligned->bytes.data());
  __builtin_clear_padding(reinterpret_cast<T*>(aligned->bytes.data()));
  std::copy_n(aligned->bytes.data(), sizeof(T), value);
}

#else

/// A byte of padding is no constant. Nor is any byte of a type with a union or a pointer.
template <class T, std::size_t at, class Raw = std::array<unsigned char, sizeof(T)> >
concept HoldsValueAt = requires {
  typename std::integral_constant<int, std::bit_cast<Raw>(std::bit_cast<T>(Raw{}))[at]>;
};

template <class T>
void clear_padding_in([[maybe_unused]] std::byte* value) {
  constexpr std::size_t most_bytes = 512;  // the compiler's work grows with the square
  if constexpr (sizeof(T) <= most_bytes) {
    if constexpr (HoldsValueAt<T, 0>) {
      constexpr auto holds_value = []<std::size_t... at>(std::index_sequence<at...>) {
        return std::array{HoldsValueAt<T, at>...};
      }(std::make_index_sequence<sizeof(T)>());
      for (std::size_t at = 0; at < sizeof(T); ++at) {
        if (!holds_value[at]) value[at] = std::byte{0};
      }
    }
  }
}

#endif

/// `values` are the bytes of any number of `T`.
template <class T>
void clear_padding([[maybe_unused]] std::span<std::byte> values) {
  if constexpr (!std::has_unique_object_representations_v<T>) {
    for (std::size_t at = 0; at < values.size(); at += sizeof(T)) clear_padding_in<T>(&values[at]);
  }
}

}  // namespace skipring::detail
