#include <skipring/future.hpp>

#include "runtime/future_state.hpp"
#include "runtime/job/fork.hpp"

namespace skipring::detail {
namespace {

FutureState& checked(const std::shared_ptr<FutureState>& state) {
  if (!state) {
    throw Error(Errc::invalid_argument, "the future is empty: default-constructed, or moved from");
  }
  return *state;
}

}  // namespace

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
