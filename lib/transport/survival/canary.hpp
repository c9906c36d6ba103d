#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace skipring::transport {

/// Shows whether a receive has really filled its buffer. If the sender has died, MPICH on UCX may
/// complete a large receive with success and the full count, but without the data. So a word that
/// no data can be expected to hold is put in each page and at the end, and must be gone afterwards.
class Canary {
 public:
  /// Finds nothing wrong with any buffer.
  Canary() = default;
  /// `word` is random and new for each receive: old ones may come back in uninitialised data.
  Canary(std::span<std::byte> buffer, std::uint64_t word) : buffer_(buffer), word_(word) {
    for_each_place([&](std::byte* place) { std::memcpy(place, &word_, sizeof word_); });
  }

  bool survived() const {
    bool found = false;
    for_each_place(
        [&](std::byte* place) { found |= std::memcmp(place, &word_, sizeof word_) == 0; });
    return found;
  }

 private:
  template <class Visit>
  void for_each_place(Visit visit) const {
    constexpr std::size_t stride_bytes = 4096;
    for (std::size_t behind = sizeof word_; behind <= buffer_.size(); behind += stride_bytes) {
      visit(buffer_.data() + buffer_.size() - behind);
    }
  }

  std::span<std::byte> buffer_;
  std::uint64_t word_ = 0;
};

}  // namespace skipring::transport
