#pragma once

#include <skipring/payload.hpp>

#include <bit>
#include <cstdint>
#include <string_view>

namespace skipring {

/// What a receiver holds: cheap to copy, immutable, and valid even after the service is gone.
class SKIPRING_API Content {
 public:
  /// The rank that sent or proposed it; -1 in a default-constructed object.
  int origin() const noexcept { return origin_; }
  /// The bytes have no particular alignment: read values with as() or as_vector().
  std::span<const std::byte> bytes() const noexcept { return bytes_.bytes(); }
  std::string_view text() const noexcept { return bytes_.text(); }

  /// The content as one value. Any size but sizeof(T) is `invalid_argument`.
  template <detail::Sendable T>
  T as() const {
    if (bytes_.size() != sizeof(T)) throw_wrong_size(sizeof(T), false);
    std::array<std::byte, sizeof(T)> raw;
    std::memcpy(raw.data(), bytes().data(), sizeof(T));
    return std::bit_cast<T>(raw);
  }

  /// The content as values. A size that is no multiple of sizeof(T) is `invalid_argument`.
  template <detail::Sendable T>
  std::vector<T> as_vector() const {
    if (bytes_.size() % sizeof(T) != 0) throw_wrong_size(sizeof(T), true);
    std::vector<T> values(bytes_.size() / sizeof(T));
    if (!values.empty()) {
      std::memcpy(static_cast<void*>(values.data()), bytes().data(), bytes_.size());
    }
    return values;
  }

 private:
  friend struct detail::Access;
  [[noreturn]] void throw_wrong_size(std::size_t value_bytes, bool many) const;

  detail::SharedBytes bytes_;
  int origin_ = -1;
};

/// An item of an inbox.
class SKIPRING_API Message : public Content {
 public:
  Message() = default;
  /// True if it came from broadcast(), false if from send().
  bool is_broadcast() const noexcept { return is_broadcast_; }
  /// The View::epoch of the view in which it was sent.
  std::uint64_t epoch() const noexcept { return epoch_; }

 private:
  friend struct detail::Access;
  bool is_broadcast_ = false;
  std::uint64_t epoch_ = 0;
};

}  // namespace skipring
