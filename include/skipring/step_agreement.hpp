#pragma once

#include <skipring/detail/export.h>

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>

namespace skipring {

class Service;

namespace detail {

class Core;

/// What a stepping thread shares with the progress thread without a lock.
struct StepGate {
  static constexpr unsigned requested = 1;    ///< request() has been called
  static constexpr unsigned round_open = 2;   ///< a step is being agreed on, or is yet to come
  static constexpr unsigned needs_fence = 4;  ///< the system cannot fence another thread

  std::atomic<std::int64_t> step{std::numeric_limits<std::int64_t>::min()};
  std::atomic<unsigned> attention{0};
};

}  // namespace detail

/// Lets any rank of a time-stepping code make all ranks act at one and the same step.
///
/// It works beside the service's proposals: no judge or on_decision sees it or can delay it. All
/// ranks construct their agreements on a service in one order, and none outlives the service.
class SKIPRING_API StepAgreement {
 public:
  /// Does not wait.
  explicit StepAgreement(Service& service);
  StepAgreement(const StepAgreement&) = delete;
  StepAgreement& operator=(const StepAgreement&) = delete;
  ~StepAgreement();

  /// Asks for reached() to be true at a coming step: the first that no rank has passed. Requests
  /// made before it is true on their rank merge. Safe on any thread, and in a signal handler.
  void request() noexcept { gate_->attention.fetch_or(detail::StepGate::requested); }

  /// One thread of each rank calls it once a step, all with the same rising steps below 2^63 - 1.
  /// It is true at the same step on all of them. While a step is being agreed on, it waits for the
  /// other ranks' progress threads, but never for their own calls.
  [[nodiscard]] bool reached(std::int64_t step) {
    // The progress thread sets `attention`, forces a fence on this thread, and then reads `step`.
    // So only the compiler must keep the store before the load here, and one side sees the other.
    const std::int64_t previous = previous_;
    previous_ = step;
    gate_->step.store(step, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (gate_->attention.load(std::memory_order_relaxed) == 0) [[likely]] {
      return false;
    }
    return settle(previous, step);
  }

 private:
  bool settle(std::int64_t previous, std::int64_t step);

  std::shared_ptr<detail::Core> core_;
  std::uint64_t index_ = 0;
  detail::StepGate* gate_ = nullptr;
  std::int64_t previous_ = std::numeric_limits<std::int64_t>::min();
};

}  // namespace skipring
