#pragma once

#include <skipring/service.hpp>

#include "runtime/status.hpp"

#include <variant>

namespace skipring::detail {

/// What the copies of one future share. The progress thread resolves it; the rest is thread-safe.
class FutureState {
 public:
  using Result =
      std::variant<std::monostate, Decision, View, Error, std::shared_ptr<runtime::Failure>>;

  explicit FutureState(std::weak_ptr<Core> core) : core_(std::move(core)) {}

  /// Returns the continuations, which are due now.
  std::vector<Task> resolve(Result result);

  bool ready() const { return ready_.load(); }
  bool wait_for(std::chrono::nanoseconds timeout) const;
  /// Once ready: throws, or points to the value.
  const void* value() const;
  void then(Task task);

 private:
  std::weak_ptr<Core> core_;
  std::atomic<bool> ready_ = false;
  std::mutex mutex_;
  Result result_;
  std::vector<Task> continuations_;
};

}  // namespace skipring::detail
