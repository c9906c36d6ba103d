#pragma once

#include <skipring/detail/duration.hpp>
#include <skipring/detail/shared_bytes.hpp>

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <type_traits>

namespace skipring {
namespace detail {

class FutureState;

class SKIPRING_API FutureBase {
 public:
  /// False for a default-constructed or moved-from future, whose other calls are errors.
  bool valid() const noexcept { return state_ != nullptr; }
  /// True once get() would return or throw without waiting.
  bool ready() const;
  /// Waits. Inside a callback, waiting for what is not ready is `would_deadlock`.
  void wait() const;
  /// Waits for at most `timeout`. A timeout of zero is allowed inside a callback.
  std::future_status wait_for(std::chrono::nanoseconds timeout) const;
  template <class Rep, class Period>
  std::future_status wait_for(std::chrono::duration<Rep, Period> timeout) const {
    return wait_for(saturate(timeout));
  }

 protected:
  const void* value() const;
  void continue_with(std::function<void()> task) const;

 private:
  friend struct Access;
  std::shared_ptr<FutureState> state_;
};

}  // namespace detail

/// A result to come. Copies share it, and dropping them cancels nothing. Thread-safe.
template <class T>
class Future : public detail::FutureBase {
 public:
  /// Waits, then returns the result or throws its Error. May be repeated.
  T get() const {
    [[maybe_unused]] const void* result = value();
    if constexpr (!std::is_void_v<T>) return *static_cast<const T*>(result);
  }

  /// Runs `function(future)` as a callback of the service once the future is ready, or on the
  /// calling thread if the service has already shut down. Does not wait.
  template <class F>
  void then(F function) const {
    // std::function wants to copy, and F may be move-only.
    continue_with([shared = std::make_shared<F>(std::move(function)), self = *this]() mutable {
      if constexpr (std::is_invocable_v<F&, Future&&>) {
        (*shared)(std::move(self));
      } else {
        (*shared)(self);
      }
    });
  }
};

}  // namespace skipring
