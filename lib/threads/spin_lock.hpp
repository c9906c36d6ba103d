#pragma once

#include <atomic>

namespace skipring::threads {

/// A lock for a few dozen instructions. It costs one atomic exchange, half of what a mutex does,
/// because nobody has to be woken: those who find it taken spin, yield, and then doze.
class SpinLock {
 public:
  bool try_lock() { return !locked_.exchange(true); }
  /// Spins for about as long as a holder needs who is running.
  bool try_lock_briefly() { return try_lock() || spin(); }
  void lock() {
    if (!try_lock()) [[unlikely]] {
      wait_and_lock();
    }
  }
  // Release is all that the next holder needs.
  void unlock() { locked_.store(false, std::memory_order_release); }
  bool is_locked() const { return locked_.load(); }

 private:
  bool spin();
  void wait_and_lock();

  std::atomic<bool> locked_ = false;
};

}  // namespace skipring::threads
