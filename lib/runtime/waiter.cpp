#include "runtime/waiter.hpp"

#include <sched.h>

#include <algorithm>

namespace skipring::runtime {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration slow_yield = 400us;
constexpr Clock::duration shortest_ban = 20ms;
constexpr Clock::duration longest_ban = 2s;

}  // namespace

Clock::time_point deadline_after(std::chrono::nanoseconds timeout) {
  const Clock::time_point now = Clock::now();
  if (timeout >= Clock::time_point::max() - now) return Clock::time_point::max();
  return now + std::max(timeout, 0ns);
}

Spinner& Spinner::of_this_thread() {
  thread_local Spinner spinner;
  return spinner;
}

bool Spinner::yield(Clock::time_point idle_since, Clock::duration patience) {
  const Clock::time_point before = Clock::now();
  if (before - idle_since >= patience || before < banned_until_) return false;
  sched_yield();
  const Clock::time_point after = Clock::now();
  if (after - before > slow_yield) {
    const bool relapse = before - banned_until_ < ban_;
    ban_ = relapse ? std::min(4 * ban_, longest_ban) : shortest_ban;
    banned_until_ = after + ban_;
  }
  return true;
}

void Spinner::reward() { *this = {}; }

void prefer_low_latency() {
  // The kernel's struct sched_attr, which older C libraries do not declare.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{};
  // Since Linux 6.12, a thread with a short slice preempts one with a long slice when it wakes.
  // Older kernels ignore the value, and a refusal only costs latency.
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
      attributes.policy == SCHED_OTHER) {
    attributes.runtime_ns = 100'000;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
  }
}

}  // namespace skipring::runtime
