#include "runtime/gate.hpp"

#include "runtime/inside.hpp"

namespace skipring::runtime {
namespace {

std::function<void(Task)> marked_executor(const Gate& gate, const Options& options) {
  if (!options.executor) return nullptr;
  return [&gate, &options](Task task) {
    const Inside inside(gate);
    options.executor(std::move(task));
  };
}

}  // namespace

Gate::Gate(Service& owner, const Options& options, const Settings& settings,
           const observe::Log& log)
    : service(owner),
      outbox(settings.frame_bytes),
      options_(options),
      settings_(settings),
      log_(log),
      pool_(options.callback_threads, marked_executor(*this, options), signal, topic::callbacks,
            [this](const std::string& fault) { fail(fault); }) {}

void Gate::refuse() {
  // A rank that is removed closes before its last view is agreed, but should learn of that view
  // first. The caller may hold a lock that on_view needs, so the wait has a bound.
  if (status.phase() == Phase::leaving && running_callback.gate == nullptr &&
      (pool_.has_threads() || !options_.on_view)) {
    sleep(topic::status, threads::deadline_after(settings_.stall_timeout),
          [this] { return status.phase() > Phase::leaving; });
  }
  status.refuse();
}

void Gate::check_may_wait(const char* what) {
  refuse_in_forked_child();
  if (running_callback.gate != nullptr) {
    throw Error(Errc::would_deadlock,
                std::string("a callback must not wait for ") + what +
                    ", which may need a callback to end: use Future::then(), or another thread");
  }
}

bool Gate::end_turn() {
  if (announced_ == 0) return false;
  signal.notify(std::exchange(announced_, 0));
  return true;
}

void Gate::fail(const std::string& cause) noexcept {
  fail_with(Error(Errc::aborted, "the service was aborted by rank " +
                                     std::to_string(membership.rank()) + ": " + cause));
}

void Gate::fail_by_unwinding(const std::string& cause) noexcept {
  std::unique_lock lock(mutex_);
  const std::optional<Error> likely = likely_cause_;
  lock.unlock();
  if (likely) return fail_with(*likely);
  fail(cause);
}

void Gate::fail_with(const Error& error) noexcept {
  if (!status.fail(error)) return;
  log_.write(LogLevel::error, error.what());
  transport::Doorbell::own().wake();
  signal.notify(topic::all);
}

void Gate::set_likely_cause(std::optional<Error> error) {
  const std::lock_guard lock(mutex_);
  likely_cause_ = std::move(error);
}

}  // namespace skipring::runtime
