#include "runtime/inside.hpp"

#include "runtime/core.hpp"
#include "runtime/exit_watch.hpp"
#include "runtime/lifecycle.hpp"

namespace skipring::runtime {
namespace {

constinit thread_local const Inside* innermost = nullptr;

}  // namespace

Inside::Inside(const detail::Core& core) : core_(core), outer_(std::exchange(innermost, this)) {
  watch_exit_of_this_thread();
}

Inside::~Inside() {
  innermost = outer_;
  if (in_forked_child) {
    abort_because("the child of a fork returned from a callback, where it must exec or _exit");
  }
}

bool Inside::service(const detail::Core& core) {
  for (const Inside* mark = innermost; mark != nullptr; mark = mark->outer_) {
    if (&mark->core_ == &core) return true;
  }
  return false;
}

bool Inside::any_running_service() {
  for (const Inside* mark = innermost; mark != nullptr; mark = mark->outer_) {
    if (!mark->core_.has_finished()) return true;
  }
  return false;
}

}  // namespace skipring::runtime
