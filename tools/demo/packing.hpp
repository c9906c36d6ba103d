// Several values in one payload. All ranks run the same program, so they agree on the layout.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <stdexcept>
#include <vector>

namespace tsp {

class Packer {
 public:
  template <class T>
  Packer& value(const T& item) {
    return append(&item, sizeof item);
  }
  template <class List>
  Packer& list(const List& items) {
    return value(items.size()).append(items.data(), items.size() * sizeof items[0]);
  }
  std::vector<std::byte> take() { return std::move(bytes_); }

 private:
  Packer& append(const void* data, std::size_t size) {
    bytes_.resize(bytes_.size() + size);
    if (size > 0) std::memcpy(bytes_.data() + bytes_.size() - size, data, size);
    return *this;
  }

  std::vector<std::byte> bytes_;
};

class Unpacker {
 public:
  explicit Unpacker(std::span<const std::byte> bytes) : rest_(bytes) {}

  template <class T>
  Unpacker& value(T& item) {
    return extract(&item, sizeof item);
  }
  template <class List>
  Unpacker& list(List& items) {
    std::size_t size = 0;
    value(size);
    items.resize(size);
    return extract(items.data(), size * sizeof items[0]);
  }
  bool done() const { return rest_.empty(); }

 private:
  Unpacker& extract(void* data, std::size_t size) {
    if (size > rest_.size()) throw std::length_error("a message is shorter than its contents");
    if (size > 0) std::memcpy(data, rest_.data(), size);
    rest_ = rest_.subspan(size);
    return *this;
  }

  std::span<const std::byte> rest_;
};

}  // namespace tsp
