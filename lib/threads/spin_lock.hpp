#pragma once

#include <atomic>
#include <cstdint>

namespace skipring::threads {

/// A lock for a few dozen instructions. It costs one atomic exchange, half of what a mutex does,
/// because nobody has to be woken: those who find it taken spin, yield, and then doze.
class SpinLock {
 public:
  bool try_lock() { return take(Holder::rival); }
  /// For the one thread that collects what the others leave under the lock; none of them stands
  /// aside for it. Spins for about as long as a holder needs who is running.
  bool try_lock_briefly() { return take(Holder::collector) || spin(Holder::collector); }
  void lock() {
    if (const Holder found = holder_.exchange(Holder::rival); found != Holder::none) [[unlikely]] {
      wait_and_lock(found);
    }
  }
  // Release is all that the next holder needs.
  void unlock() { holder_.store(Holder::none, std::memory_order_release); }
  bool is_locked() const { return holder_.load() != Holder::none; }

 private:
  /// Which of the last two is only a hint: an attempt that fails overwrites it.
  enum class Holder : std::uint8_t { none, rival, collector };

  bool take(Holder as) { return holder_.exchange(as) == Holder::none; }
  bool spin(Holder as);
  void wait_and_lock(Holder found);

  std::atomic<Holder> holder_ = Holder::none;
};

}  // namespace skipring::threads
