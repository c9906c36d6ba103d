// MPI cannot sleep until a message arrives. So each process has a doorbell in shared memory: its
// progress thread sleeps on it, and the processes of its node count their frames there and ring.
//
// One bell serves all of a process's services, because a thread can sleep on one word only. It is a
// System V segment that is marked for removal at once, so that no crash leaves anything behind.
#pragma once

#include "threads/futex.hpp"

#include <array>
#include <memory>
#include <optional>

namespace skipring::transport {

using threads::Clock;

/// All that another process needs to find a bell, and a counter on it.
struct BellAddress {
  int segment = -1;
  int counter = -1;
  std::uint64_t nonce = 0;  ///< tells the segment from one with the same number elsewhere
};

/// Thread-safe.
class Doorbell {
 public:
  /// This process's bell. It works within the process even where shared memory is refused.
  static Doorbell& own();
  /// Another process's bell, or null if it is out of reach.
  static std::shared_ptr<Doorbell> attach(const BellAddress& address);

  /// Wakes the sleeper, if any. What it should find must have been published with a sequentially
  /// consistent write.
  void ring() {
    if (state_.load() == asleep) wake();
  }
  /// Like ring(), and it also ends a doze.
  void wake() {
    if (state_.exchange(awake) != awake) threads::futex_wake(state_, threads::Scope::node);
  }

  /// A ring for a frame from another node, which no counter shows and which may still be on its
  /// way.
  void knock() {
    knocks_.fetch_add(1);
    ring();
  }
  std::uint32_t knocks() const { return knocks_.load(); }

  /// Sleeps until a ring or the deadline, unless `has_news()`.
  template <class HasNews>
  void sleep_until(Clock::time_point deadline, HasNews has_news) {
    rest(asleep, deadline, has_news);
  }
  /// The same, but deaf to rings: another thread is polling, and will find what they announce.
  template <class HasNews>
  void doze_until(Clock::time_point deadline, HasNews has_news) {
    rest(dozing, deadline, has_news);
  }

  std::atomic<std::uint32_t>& counter(int index) { return counters_[index]; }

 private:
  friend class FrameCounter;
  static constexpr int counter_count = 4096;

  enum State : std::uint32_t { awake, asleep, dozing };

  template <class HasNews>
  void rest(State state, Clock::time_point deadline, HasNews has_news) {
    state_.store(state);
    if (!has_news()) threads::futex_wait(state_, state, deadline, threads::Scope::node);
    state_.store(awake);
  }

  alignas(64) threads::FutexWord state_ = awake;
  std::atomic<std::uint32_t> knocks_ = 0;
  alignas(64) std::uint64_t nonce_ = 0;
  int segment_ = -1;
  alignas(64) std::array<std::atomic<std::uint32_t>, counter_count> counters_{};
};

/// A counter on this process's bell, for the frames that its node's processes send to one mesh.
class FrameCounter {
 public:
  FrameCounter();
  FrameCounter(FrameCounter&& other) noexcept;
  FrameCounter& operator=(FrameCounter&&) = delete;
  ~FrameCounter();

  BellAddress address() const;
  /// Whether more frames have been announced than `received`.
  bool is_ahead_of(std::uint32_t received) const {
    return index_ >= 0 && static_cast<std::int32_t>(bell_->counter(index_).load() - received) > 0;
  }
  /// Others may go on counting here, so it must never be used again.
  void retire() { index_ = -1; }

 private:
  Doorbell* bell_;
  int index_ = -1;
};

}  // namespace skipring::transport
