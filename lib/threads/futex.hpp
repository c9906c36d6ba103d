// Sleeping on a word, which may lie in memory shared between processes.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <ctime>

namespace skipring::threads {

using Clock = std::chrono::steady_clock;
using FutexWord = std::atomic<std::uint32_t>;
enum class Scope { process = FUTEX_PRIVATE_FLAG, node = 0 };

/// Sleeps while `word` holds `expected`, until a wake that shares a bit with `topics`, or until the
/// deadline. May return early.
inline void futex_wait(FutexWord& word, std::uint32_t expected, Clock::time_point deadline,
                       Scope scope, std::uint32_t topics = FUTEX_BITSET_MATCH_ANY) {
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t until = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  const timespec timeout{until / second, until % second};
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET | static_cast<int>(scope), expected,
          deadline == Clock::time_point::max() ? nullptr : &timeout, nullptr, topics);
}

inline void futex_wake(FutexWord& word, Scope scope,
                       std::uint32_t topics = FUTEX_BITSET_MATCH_ANY) {
  syscall(SYS_futex, &word, FUTEX_WAKE_BITSET | static_cast<int>(scope), INT_MAX, nullptr, nullptr,
          topics);
}

}  // namespace skipring::threads
