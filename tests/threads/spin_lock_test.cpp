#include "threads/spin_lock.hpp"

#include "threads/together.hpp"

#include <doctest/doctest.h>

#include <mutex>

namespace skipring::threads {
namespace {

TEST_CASE("a spin lock admits one thread at a time, by each of its three ways") {
  constexpr int rounds = 20000;
  SpinLock lock;
  int count = 0;
  test::together(4, [&](int thread) {
    for (int i = 0; i < rounds; ++i) {
      if (thread >= 2) lock.lock();
      while (thread == 0 && !lock.try_lock()) std::this_thread::yield();
      while (thread == 1 && !lock.try_lock_briefly()) std::this_thread::yield();
      const int before = count;
      if (i % 1000 == 0) std::this_thread::yield();
      count = before + 1;
      lock.unlock();
    }
  });
  CHECK(count == 4 * rounds);
  CHECK_FALSE(lock.is_locked());
}

TEST_CASE("trying a spin lock that stays taken fails instead of waiting") {
  SpinLock lock;
  const std::lock_guard held(lock);
  test::together(1, [&](int) {
    CHECK_FALSE(lock.try_lock());
    CHECK_FALSE(lock.try_lock_briefly());
    CHECK(lock.is_locked());
  });
}

}  // namespace
}  // namespace skipring::threads
