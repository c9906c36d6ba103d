#include "threads/spin_lock.hpp"

#include "threads/futex.hpp"

#include <sched.h>

#include <thread>
#include <utility>

namespace skipring::threads {
namespace {

constexpr std::chrono::microseconds doze_time(50);
// Long beside the two switches of threads that it costs.
constexpr std::chrono::microseconds aside_time(400);

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Threads that take turns at a lock spend their time moving its data between cores. Together they
/// are fastest if all but one stand aside.
bool keeps_colliding() {
  constexpr std::chrono::microseconds close_together(5);
  thread_local Clock::time_point last;
  thread_local unsigned in_a_row = 0;
  const Clock::time_point now = Clock::now();
  in_a_row = now - std::exchange(last, now) < close_together ? in_a_row + 1 : 0;
  return in_a_row >= 8;
}

}  // namespace

bool SpinLock::spin(Holder as) {
  for (int round = 0; round < 32; ++round) {
    relax();
    if (!is_locked() && take(as)) return true;
  }
  return false;
}

void SpinLock::wait_and_lock(Holder found) {
  if (found == Holder::rival && keeps_colliding()) std::this_thread::sleep_for(aside_time);
  if (spin(Holder::rival)) return;
  sched_yield();
  while (!spin(Holder::rival)) std::this_thread::sleep_for(doze_time);
}

}  // namespace skipring::threads
