#include "wire/buffer.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <limits>
#include <memory>
#include <mutex>

namespace skipring::detail {

/// The head of one allocation: its bytes follow, or else the vector that holds them. It is owned by
/// its references, or by the pool.
class Buffer {
 public:
  struct Free {
    void operator()(Buffer* buffer) const noexcept {
      if (buffer->is_adopted_) std::destroy_at(buffer->vector());
      ::operator delete(buffer);
    }
  };
  using Owner = std::unique_ptr<Buffer, Free>;

  static Owner allocate(std::size_t capacity) {
    if (capacity > std::numeric_limits<std::size_t>::max() / 2) throw std::bad_alloc();
    auto* memory = static_cast<Buffer*>(::operator new(sizeof(Buffer) + capacity));
    return Owner(std::construct_at(memory, capacity));
  }
  static Owner adopt(std::vector<std::byte>&& bytes) {
    Owner buffer = allocate(sizeof(std::vector<std::byte>));
    buffer->capacity_ = std::construct_at(buffer->vector(), std::move(bytes))->size();
    buffer->is_adopted_ = true;
    return buffer;
  }

  explicit Buffer(std::size_t capacity) : capacity_(capacity) {}

  std::byte* data() {
    return is_adopted_ ? vector()->data() : reinterpret_cast<std::byte*>(this + 1);
  }
  std::size_t capacity() const { return capacity_; }
  bool is_adopted() const { return is_adopted_; }

  // Whoever adds a reference holds one already, so adding needs no ordering.
  void add_reference() { references_.fetch_add(1, std::memory_order_relaxed); }
  // Acquire and release: all reads through other references precede the buffer's next use.
  bool has_one_reference() const { return references_.load(std::memory_order_acquire) == 1; }
  /// True if it was the last. The count then stands at one again, for the buffer's next use.
  bool drop_reference() {
    if (has_one_reference()) return true;
    if (references_.fetch_sub(1, std::memory_order_acq_rel) > 1) return false;
    references_.store(1, std::memory_order_relaxed);
    return true;
  }

 private:
  std::vector<std::byte>* vector() { return reinterpret_cast<std::vector<std::byte>*>(this + 1); }

  std::atomic<std::uint32_t> references_ = 1;
  bool is_adopted_ = false;
  std::size_t capacity_;
};
static_assert(sizeof(Buffer) == 16, "the bytes are as well aligned as the allocation");

}  // namespace skipring::detail

namespace skipring::wire {
namespace {

using detail::Buffer;

// Up to here the allocator's own caches, which are per thread, are quicker than the pool.
constexpr std::size_t largest_small_bytes = 1000;
constexpr std::size_t largest_pooled_bytes = 8 << 20;
constexpr std::size_t kept_bytes_per_octave = 16 << 20;

/// A lock that can only be tried, for half the cost of a mutex.
class TryLock {
 public:
  // Acquire and release, as for any lock.
  bool try_lock() { return !taken_.exchange(true, std::memory_order_acquire); }
  void unlock() { taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> taken_ = false;
};

/// Free buffers in four sizes per octave. The last one returned goes out first: it is still in
/// cache. No call waits for a lock, whose holder may be descheduled, or absent after a fork.
class Pool {
 public:
  Buffer::Owner take(std::size_t size) {
    // An allocator rounds to 16 bytes, of which it keeps 8.
    if (size <= largest_small_bytes) return Buffer::allocate((size + 7) / 16 * 16 + 8);
    if (size > largest_pooled_bytes) return Buffer::allocate(size);
    const std::size_t step = step_of(size);
    const std::size_t capacity = (size + step - 1) & ~(step - 1);
    Octave& octave = octave_of(capacity);
    if (const std::unique_lock lock(octave.mutex, std::try_to_lock); lock) {
      if (auto& free = octave.shelf(capacity); !free.empty()) {
        Buffer::Owner buffer = std::move(free.back());
        free.pop_back();
        octave.kept_bytes -= capacity;
        return buffer;
      }
    }
    return Buffer::allocate(capacity);
  }

  static bool keeps(const Buffer& buffer) {
    return buffer.capacity() > largest_small_bytes && buffer.capacity() <= largest_pooled_bytes &&
           !buffer.is_adopted();
  }

  void give_back(Buffer::Owner buffer) noexcept {
    const std::size_t capacity = buffer->capacity();
    Octave& octave = octave_of(capacity);
    const std::unique_lock lock(octave.mutex, std::try_to_lock);
    if (!lock) return;
    auto& shelf = octave.shelf(capacity);
    // Sizes that are no longer asked for must not keep the others out.
    for (auto& other : octave.free) {
      while (&other != &shelf && !other.empty() && octave.kept_bytes >= kept_bytes_per_octave) {
        octave.kept_bytes -= other.back()->capacity();
        other.pop_back();
      }
    }
    if (octave.kept_bytes >= kept_bytes_per_octave) return;
    try {
      shelf.push_back(std::move(buffer));
      octave.kept_bytes += capacity;
    } catch (const std::bad_alloc&) {
      return;
    }
  }

 private:
  static std::size_t step_of(std::size_t size) { return std::bit_ceil(size) / 8; }

  struct alignas(64) Octave {
    TryLock mutex;
    std::size_t kept_bytes = 0;
    std::array<std::vector<Buffer::Owner>, 4> free;

    std::vector<Buffer::Owner>& shelf(std::size_t capacity) {
      return free[capacity / step_of(capacity) % 4];
    }
  };
  Octave& octave_of(std::size_t capacity) { return octaves_[std::bit_width(capacity - 1)]; }

  std::array<Octave, std::bit_width(largest_pooled_bytes)> octaves_;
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

Slice first_reference(Buffer::Owner buffer, std::size_t size) {
  const Bytes bytes(buffer->data(), size);
  return {buffer.release(), bytes};
}

}  // namespace

Block::Block(std::size_t size) {
  Buffer::Owner buffer = pool().take(size);
  const std::size_t capacity = buffer->capacity();
  whole_ = first_reference(std::move(buffer), capacity);
}

Slice copy_of(Bytes bytes) {
  if (bytes.empty()) return {};
  Buffer::Owner buffer = pool().take(bytes.size());
  std::memcpy(buffer->data(), bytes.data(), bytes.size());
  return first_reference(std::move(buffer), bytes.size());
}

Slice adopt(std::vector<std::byte>&& bytes) {
  const std::size_t size = bytes.size();
  return first_reference(Buffer::adopt(std::move(bytes)), size);
}

Bytes buffer_of(const Slice& slice) noexcept {
  Buffer* const buffer = slice.buffer();
  return buffer == nullptr ? Bytes() : Bytes(buffer->data(), buffer->capacity());
}

Slice compact(const Slice& owner, Bytes part) {
  const bool wasteful = buffer_of(owner).size() > part.size() + part.size() / 3 + 32;
  return wasteful ? copy_of(part) : share(owner, part);
}

}  // namespace skipring::wire

namespace skipring::detail {

void retain(Buffer* buffer) noexcept { buffer->add_reference(); }

void release(Buffer* buffer) noexcept {
  if (!buffer->drop_reference()) return;
  Buffer::Owner owner(buffer);
  if (wire::Pool::keeps(*buffer)) wire::pool().give_back(std::move(owner));
}

void SharedBytes::assign(std::span<const std::byte> bytes) {
  const bool fits = buffer_ != nullptr && bytes.size() <= buffer_->capacity() &&
                    buffer_->capacity() <= 2 * bytes.size() + 64 && buffer_->has_one_reference();
  if (!fits || bytes.empty()) {
    *this = wire::copy_of(bytes);
    return;
  }
  bytes_ = {buffer_->data(), bytes.size()};
  std::memcpy(buffer_->data(), bytes.data(), bytes.size());
}

}  // namespace skipring::detail
