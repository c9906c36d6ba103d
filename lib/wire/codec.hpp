// Encoding and checked decoding of plain structs. A struct lists its members once:
//
//   struct Ack { int origin; std::uint64_t position; SKIPRING_FIELDS(origin, position) };
//
// Members may be numbers, enums, strings, slices, optionals, vectors, pairs and other such structs.
// Numbers travel in the host's byte order: all ranks of a job share one.
#pragma once

#include "wire/buffer.hpp"

#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#define SKIPRING_FIELDS(...)                      \
  auto fields() { return std::tie(__VA_ARGS__); } \
  auto fields() const { return std::tie(__VA_ARGS__); }

namespace skipring::wire {

/// Bytes that no encoder of this version writes.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <class T>
concept HasFields = requires(T value) { value.fields(); };

/// Appends to a pooled buffer that grows as needed.
class Writer {
 public:
  Writer() = default;
  explicit Writer(std::size_t capacity) : block_(capacity) {}
  Writer(Writer&& other) noexcept
      : block_(std::move(other.block_)), size_(std::exchange(other.size_, 0)) {}
  Writer& operator=(Writer&& other) noexcept {
    block_ = std::move(other.block_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  std::size_t size() const { return size_; }
  std::size_t capacity() const { return block_.capacity(); }
  std::byte* data() const { return block_.data(); }
  Bytes bytes() const { return {data(), size_}; }
  /// Keeps the buffer alive; the range must not be written again.
  Slice slice(std::size_t offset) const { return block_.slice(offset, size_ - offset); }

  /// Makes room for `count` more bytes and returns their start.
  std::byte* extend(std::size_t count) {
    reserve(count);
    return claim(count);
  }
  /// The two halves of extend().
  void reserve(std::size_t count) {
    if (block_.capacity() - size_ < count) grow(count);
  }
  std::byte* claim(std::size_t count) {
    return block_.data() + std::exchange(size_, size_ + count);
  }
  void put_raw(Bytes bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
  }

  template <Scalar T>
  void put(T value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }
  template <HasFields T>
  void put(const T& value) {
    std::apply([this](const auto&... field) { (this->put(field), ...); }, value.fields());
  }
  void put(const Slice& slice) { put_sized(slice.bytes()); }
  void put(const std::string& text) { put_sized(bytes_of(text)); }
  template <class A, class B>
  void put(const std::pair<A, B>& pair) {
    put(pair.first);
    put(pair.second);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& values) {
    put(std::uint64_t{values.size()});
    for (const T& value : values) put(value);
  }

  /// Hands over what was written, and starts afresh.
  Slice finish() { return std::exchange(block_, {}).slice(0, std::exchange(size_, 0)); }
  /// Forgets what was written, and keeps the buffer.
  void clear() { size_ = 0; }

 private:
  void grow(std::size_t count);
  void put_sized(Bytes bytes) {
    put(std::uint64_t{bytes.size()});
    put_raw(bytes);
  }

  Block block_;
  std::size_t size_ = 0;
};

/// Reads what a Writer wrote, and throws Malformed rather than read past the end.
class Reader {
 public:
  /// `bytes` lie in `owner`, which must outlive the reader. Decoded slices share its buffer.
  Reader(const Slice& owner, Bytes bytes) : owner_(&owner), rest_(bytes) {}
  explicit Reader(const Slice& slice) : Reader(slice, slice.bytes()) {}

  Bytes rest() const { return rest_; }
  bool done() const { return rest_.empty(); }
  void expect_done() const;

  Bytes get_raw(std::size_t count) {
    if (count > rest_.size()) throw_truncated(count);
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }
  template <class T>
  T get() {
    T value{};
    read(value);
    return value;
  }

 private:
  [[noreturn]] void throw_truncated(std::size_t count) const;

  void read(bool& value) { value = get<std::uint8_t>() != 0; }
  template <Scalar T>
  void read(T& value) {
    std::memcpy(&value, get_raw(sizeof value).data(), sizeof value);
  }
  template <HasFields T>
  void read(T& value) {
    std::apply([this](auto&... field) { (this->read(field), ...); }, value.fields());
  }
  void read(Slice& slice) {
    const Bytes bytes = get_raw(get<std::uint64_t>());
    slice = bytes.empty() ? Slice() : share(*owner_, bytes);
  }
  void read(std::string& text) {
    const Bytes bytes = get_raw(get<std::uint64_t>());
    text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  template <class A, class B>
  void read(std::pair<A, B>& pair) {
    read(pair.first);
    read(pair.second);
  }
  template <class T>
  void read(std::optional<T>& value) {
    if (get<bool>()) value = get<T>();
  }
  template <class T>
  void read(std::vector<T>& values) {
    const auto count = get<std::uint64_t>();
    if (count > rest_.size()) throw_truncated(count);
    for (std::uint64_t i = 0; i < count; ++i) values.push_back(get<T>());
  }

  const Slice* owner_;
  Bytes rest_;
};

template <class T>
Slice encode(const T& value) {
  Writer writer;
  writer.put(value);
  return writer.finish();
}

/// The value that fills `slice` exactly.
template <class T>
T decode(const Slice& slice) {
  Reader reader(slice);
  T value = reader.get<T>();
  reader.expect_done();
  return value;
}

}  // namespace skipring::wire
