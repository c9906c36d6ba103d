#pragma once

#include <skipring/options.hpp>

#include "threads/spin_lock.hpp"

#include <memory>
#include <vector>

namespace skipring::runtime {

class Promises;

/// What a future ends with.
class Result {
 public:
  virtual ~Result() = default;
  /// Throws, or points to the value.
  virtual const void* get() const = 0;
};

template <class T>
class Value final : public Result {
 public:
  explicit Value(T value) : value_(std::move(value)) {}
  const void* get() const override { return &value_; }

 private:
  T value_;
};

}  // namespace skipring::runtime

namespace skipring::detail {

/// What the copies of one future share. The progress thread resolves it; the rest is thread-safe.
/// There may be millions, so it holds little until then. A subclass may keep the value in itself.
class FutureState {
 public:
  explicit FutureState(std::weak_ptr<runtime::Promises> maker) : maker_(std::move(maker)) {}
  virtual ~FutureState() = default;

  /// `result` is null for success without a value. Returns the continuations, which are due now.
  std::vector<Task> resolve(std::unique_ptr<runtime::Result> result);

  bool ready() const { return ready_.load(); }
  bool wait_for(std::chrono::nanoseconds timeout) const;
  /// Once ready: throws, or points to the value.
  virtual const void* value() const { return result_ ? result_->get() : nullptr; }
  virtual void then(Task task);

 protected:
  /// Keeps the service's parts alive; null if they are gone.
  std::shared_ptr<runtime::Promises> maker() const { return maker_.lock(); }

 private:
  std::weak_ptr<runtime::Promises> maker_;
  std::atomic<bool> ready_ = false;
  threads::SpinLock lock_;
  std::unique_ptr<runtime::Result> result_;
  std::unique_ptr<std::vector<Task>> continuations_;
};

}  // namespace skipring::detail
