#include "threads/spinner.hpp"

#include "threads/scheduling.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace skipring::threads {
namespace {

using namespace std::chrono_literals;

// This many waits, none begun long after the one before, are a rapid exchange.
constexpr int rapid_exchange = 8;
constexpr Clock::duration rapid_gap = 500us;
constexpr Clock::duration slow_yield = 400us;
constexpr Clock::duration shortest_ban = 2ms;
constexpr Clock::duration longest_ban = 2s;
constexpr Clock::duration between_moves = 1ms;

}  // namespace

Clock::time_point deadline_after(std::chrono::nanoseconds timeout) {
  if (timeout == std::chrono::nanoseconds::max()) return Clock::time_point::max();
  const Clock::time_point now = Clock::now();
  if (timeout >= Clock::time_point::max() - now) return Clock::time_point::max();
  return now + std::max(timeout, 0ns);
}

Spinner& Spinner::of_this_thread() {
  thread_local Spinner spinner;
  return spinner;
}

void Spinner::take_role(Role role) {
  role_ = role;
  set_short_slice(true);
  if (role == Role::progress) use_precise_timers();
}

void Spinner::begin_wait(Clock::time_point now) {
  const bool rapid = now - idle_since_ < rapid_gap;
  rapid_waits_ = rapid ? std::min(rapid_waits_ + 1, rapid_exchange) : 0;
  if (std::exchange(rewarded_, false)) rapid_waits_ = rapid_exchange;
  idle_since_ = now;

  const bool yields = rapid_waits_ == rapid_exchange && now >= banned_until_;
  set_short_slice(!yields);
  if (!yields) return;
  if (role_ == Role::application) return home::claim(now);
  if (role_ == Role::progress) home::claim_if_vacant(now);
  if (now >= next_move_ && home::join()) next_move_ = now + between_moves;
}

bool Spinner::yield(Clock::time_point idle_since, Clock::duration patience) {
  if (idle_since != idle_since_) begin_wait(idle_since);
  if (rapid_waits_ < rapid_exchange) return false;
  const Clock::time_point before = Clock::now();
  if (before - idle_since >= patience || before < banned_until_) return false;
  sched_yield();
  const Clock::time_point after = Clock::now();
  if (after - before > slow_yield) {
    // One slow yield may be an accident; a thread that computes causes one after the other.
    const bool relapse = before - banned_until_ < std::max<Clock::duration>(ban_, 10ms);
    ban_ = relapse ? std::clamp(4 * ban_, shortest_ban, longest_ban) : shortest_ban;
    banned_until_ = after + ban_;
  }
  return true;
}

bool Spinner::in_rapid_exchange() const {
  return rapid_waits_ == rapid_exchange && idle_since_ >= banned_until_;
}

void Spinner::reward() {
  rewarded_ = true;
  banned_until_ = {};
  ban_ = {};
}

void Spinner::set_short_slice(bool wanted) {
  if (role_ != Role::application && std::exchange(short_slice_, wanted) != wanted) {
    use_short_slice(wanted);
  }
}

}  // namespace skipring::threads
