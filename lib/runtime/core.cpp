#include "runtime/core.hpp"

#include "runtime/job/process_end.hpp"
#include "runtime/job/services.hpp"
#include "threads/exceptions.hpp"

namespace skipring::detail {

using runtime::Clock;

Core::Core(Service& service, Options options, runtime::Settings settings, int process)
    : options_(std::move(options)),
      settings_(std::move(settings)),
      observer_{.log = {process, settings_.log_level, options_.log_sink, options_.on_log}},
      gate_(service, options_, settings_, observer_.log) {}

Core::~Core() { runtime::unregister_service(*this); }

void Core::attach(runtime::Setup setup, runtime::MakeBindings make_bindings) {
  observer_.log.set_rank(setup.process);
  observer_.trace = observe::Trace::open({settings_.trace_path, settings_.trace_limit_bytes},
                                         setup.identity, setup.process, observer_.log);
  parts_.emplace(shared_from_this(), options_, settings_, gate_, observer_, std::move(setup),
                 make_bindings);
  engine_.emplace(*parts_);
  started_as_member_ = gate_.membership.rank() >= 0;
  runtime::register_service(*this);
  if (runtime::manages_processes(options_) || !started_as_member_) runtime::manage_processes(*this);
}

void Core::start() {
  for (const std::string& warning : settings_.warnings)
    observer_.log.write(LogLevel::warn, warning);
  const std::string warning = runtime::start_driving(*engine_, settings_);
  progress_lease_.reset();
  if (!warning.empty()) observer_.log.write(LogLevel::warn, warning);
  if (!started_as_member_) await_membership();
}

void Core::await_membership() {
  const runtime::Views& views = parts_->views;
  gate_.wait_and_help(runtime::topic::status, Clock::time_point::max(),
                      [&] { return views.has_joined() || gate_.is_over(); });
  if (views.has_joined()) return;

  finish_shutdown();
  gate_.status.throw_if_failed();
  observer_.log.write(LogLevel::debug, "this spare was never needed, and exits");
  observer_.log.flush();
  runtime::exit_unneeded();
}

void Core::await_end() {
  const runtime::Bindings& bindings = parts_->bindings;
  const bool attends = !attended_.exchange(true);
  const auto is_needed = [&] {
    return attends && std::ranges::any_of(bindings, &runtime::Binding::needs_attention);
  };
  do {
    if (attends) std::ranges::for_each(bindings, &runtime::Binding::attend);
    gate_.wait_and_help(runtime::topic::status | runtime::topic::features, Clock::time_point::max(),
                        [&] { return engine_->is_done() || is_needed(); });
  } while (!engine_->is_done());
  if (attends) std::ranges::for_each(bindings, &runtime::Binding::stop_attending);
}

void Core::finish_shutdown() {
  await_end();
  const std::lock_guard lock(finishing_);
  if (gate_.status.finished()) return;
  runtime::stop_driving(*engine_);
  gate_.pool().stop();
  gate_.status.finish();
  if (observer_.trace) observer_.trace->close();
  parts_->links.release();
  runtime::unregister_service(*this);
  observer_.log.write(LogLevel::debug, "the service has shut down");
  observer_.log.flush();
}

void Core::shut_down_quietly() noexcept {
  if (runtime::Inside::service(gate_)) {
    if (gate_.status.finished()) return;  // a late continuation, on the thread that adds it
    runtime::abort_because(
        "a callback destroyed its own service or ended MPI, and would wait for itself: leave that "
        "to another thread, and give no callback the last reference to its service");
  }
  try {
    begin_shutdown();
    finish_shutdown();
  } catch (...) {
    observer_.log.write(LogLevel::error,
                        "shutting down failed: " + threads::current_exception_text());
  }
}

}  // namespace skipring::detail
