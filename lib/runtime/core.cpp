#include "runtime/core.hpp"

#include "runtime/engine.hpp"
#include "runtime/exceptions.hpp"
#include "runtime/inside.hpp"
#include "runtime/lifecycle.hpp"

namespace skipring::detail {

using runtime::Engine;
using runtime::LogLevel;

Core::Core(Service& service, Options options, runtime::Settings settings, int process)
    : service_(service),
      options_(std::move(options)),
      settings_(std::move(settings)),
      log_(process, settings_.log_level, options_.log_sink, options_.on_log),
      pool_(*this, options_.callback_threads, options_.executor, signal_,
            [this](const std::string& cause) { fail(cause); }) {}

Core::~Core() { runtime::unregister_service(*this); }

void Core::attach(runtime::Setup setup) {
  log_.set_rank(setup.process);
  trace_ = runtime::Trace::open(settings_, setup.identity, setup.process, log_);
  engine_ = std::make_unique<Engine>(*this, std::move(setup));
  runtime::register_service(*this);
  if (runtime::manages_processes(options_) || !engine_->started_as_member()) {
    runtime::manage_processes(*this);
  }
}

void Core::start() {
  for (const std::string& warning : settings_.warnings) log_.write(LogLevel::warn, warning);
  const std::string warning = runtime::start_driving(*engine_, settings_);
  progress_lease_.reset();
  if (!warning.empty()) log_.write(LogLevel::warn, warning);
  if (!engine_->started_as_member()) await_membership();
}

void Core::await_membership() {
  wait_until(runtime::topic::status, runtime::Clock::time_point::max(), true,
             [this] { return engine_->has_joined() || status_.phase() >= Phase::failing; });
  if (engine_->has_joined()) return;

  finish_shutdown();
  status_.throw_if_failed();
  log_.write(LogLevel::debug, "this spare was never needed, and exits");
  log_.flush();
  runtime::exit_unneeded();
}

void Core::begin_shutdown() {
  if (!status_.advance(Phase::shutting_down)) return;
  tell([](Engine& engine, Generation) { engine.node().shutdown(); });
  signal_.notify(runtime::topic::windows);
}

void Core::finish_shutdown() {
  post_.attend_shutdown([this] {
    wait_until(runtime::topic::status | runtime::topic::extensions,
               runtime::Clock::time_point::max(), true,
               [this] { return engine_->is_done() || post_.has_mail(); });
    return !engine_->is_done();
  });
  wait_until(runtime::topic::status, runtime::Clock::time_point::max(), true,
             [this] { return engine_->is_done(); });
  const std::lock_guard lock(finishing_);
  if (finished_) return;
  runtime::stop_driving(*engine_);
  pool_.stop();
  finished_ = true;
  if (trace_) trace_->close();
  engine_->release_network();
  runtime::unregister_service(*this);
  log_.write(LogLevel::debug, "the service has shut down");
  log_.flush();
}

void Core::shut_down_quietly() noexcept {
  if (runtime::Inside::service(*this)) {
    if (finished_) return;  // a late continuation, which runs on the thread that adds it
    runtime::abort_because(
        "a callback destroyed its own service or ended MPI, and would wait for itself: leave that "
        "to another thread, and give no callback the last reference to its service");
  }
  try {
    begin_shutdown();
    finish_shutdown();
  } catch (...) {
    log_.write(LogLevel::error, "shutting down failed: " + runtime::current_exception_text());
  }
}

void Core::fail(const std::string& cause) noexcept {
  // If Collectives has lost a rank, ranks that are slower to find that out must learn the same.
  const Error error = post_.loss().value_or(Error(
      Errc::aborted,
      "the service was aborted by rank " + std::to_string(membership_.rank()) + ": " + cause));
  if (!status_.fail(error)) return;
  log_.write(LogLevel::error, error.what());
  transport::Doorbell::own().ring();
  signal_.notify(runtime::topic::all);
}

void Core::refuse() {
  // A rank that is removed closes before its last view is agreed, but should learn of that view
  // first. The caller may hold a lock that on_view needs, so the wait has a bound.
  if (status_.phase() == Phase::leaving && runtime::running_callback.core == nullptr &&
      (pool_.has_threads() || !options_.on_view)) {
    signal_.wait(runtime::topic::status, runtime::deadline_after(settings_.stall_timeout),
                 [this] { return status_.phase() > Phase::leaving; });
  }
  status_.refuse();
}

void Core::run_as_callback(Task task) {
  // The engine counts it as work, unless the service takes no more from this thread.
  const auto shared = std::make_shared<Task>(std::move(task));
  runtime::Command counted{[shared](Engine& engine, Generation cause) {
                             engine.continue_with(std::move(*shared), cause);
                           },
                           nullptr, true};
  if (admits() &&
      submissions_.push([&] { return std::move(counted); }, cause(), [this] { return admits(); }))
    return;

  Task uncounted = callbacks_.continuation(std::move(*shared), std::nullopt);
  if (!pool_.post_unless_stopped(uncounted)) uncounted();
}

void Core::check_may_wait(const char* what) const {
  runtime::refuse_in_forked_child();
  if (runtime::running_callback.core != nullptr) {
    throw Error(Errc::would_deadlock,
                std::string("a callback must not wait for ") + what +
                    ", which may need a callback to end: use Future::then(), or another thread");
  }
}

MPI_Comm Core::make_comm() {
  if (!admits()) status_.refuse();
  const protocol::ViewChange shown = membership_.shown();
  std::vector<int> processes = shown.layout->processes();
  processes.resize(shown.view.members.size());
  return engine_->make_comm(processes, shown.view.epoch);
}

}  // namespace skipring::detail
