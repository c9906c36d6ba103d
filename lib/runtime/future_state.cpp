#include "runtime/future_state.hpp"

#include "runtime/promises.hpp"

namespace skipring::detail {

std::vector<Task> FutureState::resolve(std::unique_ptr<runtime::Result> result) {
  const std::lock_guard lock(lock_);
  if (ready()) return {};
  result_ = std::move(result);
  // Release: the Signal orders it with the waiters' sleep, and the lock with then().
  ready_.store(true, std::memory_order_release);
  return continuations_ ? std::move(*continuations_) : std::vector<Task>();
}

bool FutureState::wait_for(std::chrono::nanoseconds timeout) const {
  if (ready()) return true;
  // A service resolves all of its futures before it goes.
  const std::shared_ptr<runtime::Promises> maker = maker_.lock();
  return !maker || maker->gate().wait(runtime::topic::futures, timeout, "a future",
                                      [this] { return ready(); });
}

void FutureState::then(Task task) {
  runtime::refuse_in_forked_child();
  {
    const std::lock_guard lock(lock_);
    if (!ready()) {
      if (!continuations_) continuations_ = std::make_unique<std::vector<Task>>();
      continuations_->push_back(std::move(task));
      return;
    }
  }
  if (const std::shared_ptr<runtime::Promises> maker = maker_.lock()) {
    maker->continue_soon(std::move(task));
  } else {
    task();
  }
}

}  // namespace skipring::detail
