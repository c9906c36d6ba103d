#pragma once

#include <atomic>
#include <cstdint>

namespace skipring::observe {

/// A number that one thread changes and any may read. Relaxed: it guards no other memory.
class Counter {
 public:
  std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }
  void set(std::uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  void add(std::uint64_t amount = 1) { set(get() + amount); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

/// What Service::stats() reports.
struct alignas(64) Counters {
  // Written by the progress thread.
  Counter messages_sent, bytes_sent, messages_received, bytes_received, batches_sent;
  Counter frames_sent, frames_received, wire_bytes_sent, wire_bytes_received;
  Counter wire_bytes_from_other_nodes;
  Counter proposals_submitted, decisions, approvals, proposals_open;
  Counter callbacks_started, callbacks_ended;
  Counter own_decisions, total_latency_ns, longest_latency_ns;
  // Written by any sender.
  std::atomic<std::int64_t> stalled_ns = 0;
};

}  // namespace skipring::observe
