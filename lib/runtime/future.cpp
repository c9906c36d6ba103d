#include "runtime/core.hpp"
#include "runtime/future_state.hpp"

namespace skipring::detail {
namespace {

FutureState& checked(const std::shared_ptr<FutureState>& state) {
  if (!state) {
    throw Error(Errc::invalid_argument, "the future is empty: default-constructed, or moved from");
  }
  return *state;
}

}  // namespace

std::vector<Task> FutureState::resolve(Result result) {
  const std::lock_guard lock(mutex_);
  if (ready()) return {};
  result_ = std::move(result);
  ready_ = true;
  return std::move(continuations_);
}

bool FutureState::wait_for(std::chrono::nanoseconds timeout) const {
  if (ready()) return true;
  // A service resolves all of its futures before it goes.
  const std::shared_ptr<Core> core = core_.lock();
  return !core ||
         core->wait(runtime::topic::futures, timeout, "a future", [this] { return ready(); });
}

const void* FutureState::value() const {
  if (const auto* failure = std::get_if<std::shared_ptr<runtime::Failure>>(&result_)) {
    (*failure)->raise();
  }
  if (const auto* error = std::get_if<Error>(&result_)) throw Error(*error);
  return std::visit([](const auto& value) -> const void* { return &value; }, result_);
}

void FutureState::then(Task task) {
  runtime::refuse_in_forked_child();
  {
    const std::lock_guard lock(mutex_);
    if (!ready()) {
      continuations_.push_back(std::move(task));
      return;
    }
  }
  if (const std::shared_ptr<Core> core = core_.lock()) {
    core->run_as_callback(std::move(task));
  } else {
    task();
  }
}

bool FutureBase::ready() const {
  if (checked(state_).ready()) return true;
  runtime::refuse_in_forked_child();  // where it never will be
  return false;
}

void FutureBase::wait() const { checked(state_).wait_for(std::chrono::nanoseconds::max()); }

std::future_status FutureBase::wait_for(std::chrono::nanoseconds timeout) const {
  return checked(state_).wait_for(timeout) ? std::future_status::ready
                                           : std::future_status::timeout;
}

const void* FutureBase::value() const {
  wait();
  return state_->value();
}

void FutureBase::continue_with(std::function<void()> task) const {
  checked(state_).then(std::move(task));
}

}  // namespace skipring::detail
