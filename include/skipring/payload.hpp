#pragma once

#include <skipring/detail/copy_short.hpp>
#include <skipring/detail/shared_bytes.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

namespace skipring {
namespace detail {

// An address means nothing on another rank, so pointers and views are refused as values.
template <class T>
struct HoldsAddress : std::bool_constant<std::is_pointer_v<T> || std::is_null_pointer_v<T> ||
                                         std::is_member_pointer_v<T> || std::ranges::view<T> ||
                                         std::ranges::enable_borrowed_range<T>> {};
template <class T>
struct HoldsAddress<std::initializer_list<T>> : std::true_type {};
template <class T, std::size_t N>
struct HoldsAddress<std::array<T, N>> : HoldsAddress<std::remove_cv_t<T>> {};

template <class T>
concept Sendable = std::is_trivially_copyable_v<T> &&
                   !HoldsAddress<std::remove_cv_t<std::remove_all_extents_t<T>>>::value;

template <class Range>
concept SendableRange =
    std::ranges::contiguous_range<const Range> && std::ranges::sized_range<const Range> &&
    Sendable<std::ranges::range_value_t<const Range>>;

}  // namespace detail

/// What a sender passes. It owns its bytes, so the source may change or go at once.
class SKIPRING_API Payload {
 public:
  /// No bytes.
  Payload() noexcept {}

  /// Text up to its NUL. A null pointer is `invalid_argument`.
  template <class Text>
    requires std::same_as<Text, const char*> || std::same_as<Text, char*>
  Payload(const Text& text) {
    assign_text(text);
  }

  /// A copy of a contiguous range of trivially copyable values. A char array is text: it ends at
  /// its first NUL, if it has one.
  template <detail::SendableRange Range>
  Payload(const Range& range) {
    std::span values(std::ranges::data(range), std::ranges::size(range));
    if constexpr (std::is_array_v<Range> && std::same_as<std::ranges::range_value_t<Range>, char>) {
      values =
          values.first(static_cast<std::size_t>(std::ranges::find(values, '\0') - values.begin()));
    }
    assign(std::as_bytes(values));
  }

  /// Adopts the vector's memory: however large, it is not copied.
  Payload(std::vector<std::byte>&& bytes);

  /// The bytes of one trivially copyable value.
  template <detail::Sendable T>
  static Payload of(const T& value) {
    return Payload(std::as_bytes(std::span<const T>(std::addressof(value), 1)));
  }

  std::span<const std::byte> bytes() const noexcept {
    return large_.empty() ? std::span<const std::byte>(small_.data(), small_size_) : large_.bytes();
  }
  std::size_t size() const noexcept { return bytes().size(); }

 private:
  friend struct detail::Access;

  void assign(std::span<const std::byte> bytes) {
    if (bytes.size() > small_.size()) {
      assign_large(bytes);
    } else {
      detail::copy_short(small_.data(), bytes);
      small_size_ = static_cast<unsigned char>(bytes.size());
    }
  }
  void assign_large(std::span<const std::byte> bytes);
  void assign_text(const char* text);

  detail::SharedBytes large_;
  std::array<std::byte, 79> small_{};
  unsigned char small_size_ = 0;
};

}  // namespace skipring
