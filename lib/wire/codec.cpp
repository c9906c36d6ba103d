#include "wire/codec.hpp"

#include <algorithm>

namespace skipring::wire {

void Writer::grow(std::size_t count) {
  constexpr std::size_t least_bytes = 120;
  Block larger(std::max({size_ + count, 2 * block_.capacity(), least_bytes}));
  if (size_ > 0) std::memcpy(larger.data(), block_.data(), size_);
  block_ = std::move(larger);
}

void Reader::expect_done() const {
  if (!done()) throw Malformed(std::to_string(rest_.size()) + " bytes follow the last field");
}

void Reader::throw_truncated(std::size_t count) const {
  throw Malformed("a field needs " + std::to_string(count) + " bytes, but only " +
                  std::to_string(rest_.size()) + " are left");
}

}  // namespace skipring::wire
