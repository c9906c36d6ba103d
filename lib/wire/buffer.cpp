#include "wire/buffer.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <memory>
#include <mutex>

namespace skipring::detail {

/// The bookkeeping of one allocation. It is owned by its references, or by the pool.
class Buffer {
 public:
  explicit Buffer(std::size_t size)
      : allocated_(std::make_unique_for_overwrite<std::byte[]>(size)),
        bytes_(allocated_.get(), size) {}
  explicit Buffer(std::vector<std::byte>&& bytes) : adopted_(std::move(bytes)), bytes_(adopted_) {}

  wire::Bytes bytes() const { return bytes_; }
  bool is_adopted() const { return allocated_ == nullptr; }

  // Whoever adds a reference holds one already, so adding needs no ordering.
  void add_references(std::size_t count) {
    references_.fetch_add(count, std::memory_order_relaxed);
  }
  // Acquire-release: all reads through other references precede the buffer's next use.
  bool drop_reference() { return references_.fetch_sub(1, std::memory_order_acq_rel) == 1; }

 private:
  std::atomic<std::size_t> references_ = 0;
  std::unique_ptr<std::byte[]> allocated_;
  std::vector<std::byte> adopted_;
  wire::Bytes bytes_;
};

}  // namespace skipring::detail

namespace skipring::wire {
namespace {

using detail::Buffer;

constexpr std::size_t smallest_bytes = 128;
constexpr std::size_t largest_pooled_bytes = 8 << 20;
constexpr std::size_t kept_bytes_per_class = 16 << 20;

/// Free buffers by power-of-two size. The last one returned goes out first: it is still in cache.
/// It never waits for a lock, whose holder may be descheduled, or not exist in the child of a fork.
class Pool {
 public:
  std::unique_ptr<Buffer> take(std::size_t size) {
    if (size > largest_pooled_bytes) return std::make_unique<Buffer>(size);
    const std::size_t capacity = std::bit_ceil(std::max(size, smallest_bytes));
    {
      Shelf& shelf = shelf_for(capacity);
      const std::unique_lock lock(shelf.mutex, std::try_to_lock);
      if (lock && !shelf.free.empty()) {
        std::unique_ptr<Buffer> buffer = std::move(shelf.free.back());
        shelf.free.pop_back();
        return buffer;
      }
    }
    return std::make_unique<Buffer>(capacity);
  }

  void give_back(std::unique_ptr<Buffer> buffer) noexcept {
    const std::size_t capacity = buffer->bytes().size();
    if (buffer->is_adopted() || capacity > largest_pooled_bytes) return;
    Shelf& shelf = shelf_for(capacity);
    const std::unique_lock lock(shelf.mutex, std::try_to_lock);
    if (!lock || shelf.free.size() * capacity >= kept_bytes_per_class) return;
    try {
      shelf.free.push_back(std::move(buffer));
    } catch (const std::bad_alloc&) {
      buffer.reset();
    }
  }

 private:
  struct alignas(64) Shelf {
    std::mutex mutex;
    std::vector<std::unique_ptr<Buffer>> free;
  };
  Shelf& shelf_for(std::size_t capacity) { return shelves_[std::countr_zero(capacity)]; }

  std::array<Shelf, std::bit_width(largest_pooled_bytes)> shelves_;
};

// Never destroyed: a static Message may return its buffer after all other statics are gone. Not
// made on first use either: a child that was forked meanwhile would wait for that for ever.
union Undestroyed {
  constexpr Undestroyed() : pool() {}
  ~Undestroyed() {}
  Pool pool;
};
constinit Undestroyed undestroyed;

Pool& pool() { return undestroyed.pool; }

Slice first_reference(std::unique_ptr<Buffer> buffer) {
  buffer->add_references(1);
  const Bytes bytes = buffer->bytes();
  return {buffer.release(), bytes};
}

}  // namespace

Block::Block(std::size_t size) : whole_(first_reference(pool().take(size))) {}

Slice Block::slice(std::size_t offset, std::size_t size) const noexcept {
  return share(whole_, whole_.bytes().subspan(offset, size));
}

Slice copy_of(Bytes bytes) {
  if (bytes.empty()) return {};
  const Block block(bytes.size());
  std::memcpy(block.data(), bytes.data(), bytes.size());
  return block.slice(0, bytes.size());
}

Slice adopt(std::vector<std::byte>&& bytes) {
  return first_reference(std::make_unique<Buffer>(std::move(bytes)));
}

Bytes buffer_of(const Slice& slice) noexcept {
  return slice.buffer() == nullptr ? Bytes() : slice.buffer()->bytes();
}

Slice compact(const Slice& slice) {
  const std::size_t pinned_bytes = buffer_of(slice).size();
  const bool wasteful = pinned_bytes > 2 * smallest_bytes && pinned_bytes / 3 > slice.size();
  return wasteful ? copy_of(slice.bytes()) : slice;
}

void retain(const Slice& slice, std::size_t count) noexcept {
  if (slice.buffer() != nullptr) slice.buffer()->add_references(count);
}

}  // namespace skipring::wire

namespace skipring::detail {

void retain(Buffer* buffer) noexcept { buffer->add_references(1); }

void release(Buffer* buffer) noexcept {
  if (buffer->drop_reference()) wire::pool().give_back(std::unique_ptr<Buffer>(buffer));
}

}  // namespace skipring::detail
