// Not part of the interface: the handle that payloads and messages keep their bytes in.
#pragma once

#include <skipring/detail/export.h>

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

namespace skipring::detail {

struct Access;
class Buffer;

SKIPRING_API void retain(Buffer* buffer) noexcept;
SKIPRING_API void release(Buffer* buffer) noexcept;

/// An immutable range of bytes that keeps its buffer alive. Without a buffer the bytes are lent,
/// and a copy gets bytes of its own.
class SharedBytes {
 public:
  SharedBytes() = default;
  /// Takes over one reference to `buffer`.
  SharedBytes(Buffer* buffer, std::span<const std::byte> bytes) noexcept
      : buffer_(buffer), bytes_(bytes) {}
  SharedBytes(const SharedBytes& other) : buffer_(other.buffer_), bytes_(other.bytes_) {
    if (buffer_ != nullptr) {
      retain(buffer_);
    } else if (!bytes_.empty()) {
      assign(other.bytes_);
    }
  }
  SharedBytes(SharedBytes&& other) noexcept
      : buffer_(std::exchange(other.buffer_, nullptr)), bytes_(std::exchange(other.bytes_, {})) {}
  SharedBytes& operator=(SharedBytes other) noexcept {
    std::swap(buffer_, other.buffer_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~SharedBytes() {
    if (buffer_ != nullptr) release(buffer_);
  }

  /// Becomes a copy of `bytes`: in its present buffer, if that fits and nobody else uses it.
  SKIPRING_API void assign(std::span<const std::byte> bytes);

  /// Shows `bytes`, and keeps nothing alive.
  void lend(std::span<const std::byte> bytes) noexcept {
    if (buffer_ != nullptr) release(std::exchange(buffer_, nullptr));
    bytes_ = bytes;
  }

  Buffer* buffer() const noexcept { return buffer_; }
  std::span<const std::byte> bytes() const noexcept { return bytes_; }
  std::size_t size() const noexcept { return bytes_.size(); }
  bool empty() const noexcept { return bytes_.empty(); }
  std::string_view text() const noexcept {
    return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
  }

 private:
  Buffer* buffer_ = nullptr;
  std::span<const std::byte> bytes_;
};

}  // namespace skipring::detail
