#include "runtime/inside.hpp"

#include "runtime/gate.hpp"
#include "runtime/job/exit_watch.hpp"
#include "runtime/job/process_end.hpp"

namespace skipring::runtime {
namespace {

constinit thread_local const Inside* innermost = nullptr;

}  // namespace

Inside::Inside(const Gate& gate) : gate_(gate), outer_(std::exchange(innermost, this)) {
  watch_exit_of_this_thread();
}

Inside::~Inside() {
  innermost = outer_;
  if (in_forked_child) {
    abort_because("the child of a fork returned from a callback, where it must exec or _exit");
  }
}

bool Inside::service(const Gate& gate) {
  for (const Inside* mark = innermost; mark != nullptr; mark = mark->outer_) {
    if (&mark->gate_ == &gate) return true;
  }
  return false;
}

bool Inside::any_running_service() {
  for (const Inside* mark = innermost; mark != nullptr; mark = mark->outer_) {
    if (!mark->gate_.status.finished()) return true;
  }
  return false;
}

}  // namespace skipring::runtime
