#pragma once

#include <skipring/embedding.hpp>

#include "observe/log.hpp"
#include "runtime/job/membership.hpp"
#include "runtime/outbox.hpp"
#include "runtime/progress.hpp"
#include "runtime/status.hpp"
#include "runtime/topics.hpp"
#include "threads/callback_pool.hpp"

namespace skipring {
class Service;
}

namespace skipring::runtime {

class Gate;

/// The callback that a thread is running.
struct Running {
  Gate* gate = nullptr;
  Generation generation = protocol::from_application;
};
inline constinit thread_local Running running_callback;

/// Where the application's threads meet a service's progress thread: they submit here, and they
/// wait here. Thread-safe, except where a function says otherwise.
class Gate {
 public:
  using Phase = Status::Phase;

  /// Starts the callback threads.
  Gate(Service& owner, const Options& options, const Settings& settings, const observe::Log& log);

  Service& service;
  Status status;
  Membership membership;
  threads::Signal signal;
  Outbox outbox;

  // Submitting

  /// Whether a thread that runs `running` may submit now. In shutdown that takes a callback which
  /// counts as work, or the shutdown would not wait for what it sends.
  bool admits(const Running& running = running_callback) const {
    const Phase phase = status.phase();
    // A failure can be seen, and thrown, a moment before its phase.
    return !status.failed() &&
           (phase == Phase::open ||
            (phase == Phase::shutting_down && cause(running) != protocol::from_application));
  }
  /// The generation of this service's callback that the thread runs, or `from_application`.
  Generation cause(const Running& running = running_callback) const {
    return running.gate == this ? running.generation : protocol::from_application;
  }
  /// Throws the reason why the calling thread may not submit.
  [[noreturn]] void refuse();

  /// Passes on a request of the application, unless the service no longer takes them.
  template <class What>
  bool try_submit(What what) {
    const Running running = running_callback;
    return admits(running) && outbox.push([&] { return std::move(what); }, cause(running),
                                          [&] { return admits(running); });
  }
  template <class What>
  void submit(What what) {
    if (!try_submit(std::move(what))) refuse();
  }
  /// Passes on the library's own news, in every phase. If memory is short, the service fails.
  void tell(std::function<void(Generation cause)> command) { pass_on(Command{std::move(command)}); }
  /// Each task of Callbacks::post() ends with this, unless the service has failed.
  void answer(std::function<void()> next) { pass_on(CallbackEnded{std::move(next)}); }

  // Waiting

  /// Throws if the calling thread must not wait for `what`.
  static void check_may_wait(const char* what);
  /// Waits for `done()`, on behalf of the application; returns false after `timeout`. With zero
  /// callback threads, the constructing thread runs callbacks meanwhile. The end of the service is
  /// announced on all topics.
  template <class Done>
  bool wait(Topics topics, std::chrono::nanoseconds timeout, const char* what, Done done) {
    refuse_in_forked_child();
    if (done()) return true;
    if (timeout > std::chrono::nanoseconds::zero()) check_may_wait(what);
    const Clock::time_point deadline = threads::deadline_after(timeout);
    const bool helps =
        std::this_thread::get_id() == constructing_thread_ && running_callback.gate == nullptr;
    return helps ? wait_and_help(topics, deadline, done) : sleep(topics, deadline, done);
  }
  /// The same on any thread: with zero callback threads, it runs callbacks.
  template <class Done>
  bool wait_and_help(Topics topics, Clock::time_point deadline, Done done) {
    if (pool_.has_threads()) return sleep(topics, deadline, done);
    while (
        sleep(topics | topic::callbacks, deadline, [&] { return done() || pool_.has_pending(); })) {
      if (done()) return true;
      pool_.run_pending();
      if (Clock::now() >= deadline) break;
    }
    return done();
  }
  /// The same, but it runs no callback.
  template <class Done>
  bool sleep(Topics topics, Clock::time_point deadline, Done done) {
    while (true) {
      const Clock::time_point until = std::min(deadline, embedding::WaitCheck::run_if_due());
      if (settings_.waiters_drive && running_callback.gate == nullptr && !done() &&
          drive_until(until, done)) {
        return true;
      }
      if (signal.wait(topics, until, done)) return true;
      if (until == deadline) return false;
    }
  }
  /// Whether nothing more will arrive for a thread that waits.
  bool is_over() const { return status.phase() >= Phase::failing; }
  /// Set while a thread waits for much data, and has no other use for its core.
  std::atomic<bool> awaits_bulk = false;

  /// The progress thread: wakes those who wait for `topics`, at the end of its turn.
  void announce(Topics topics) { announced_ |= topics; }
  /// The progress thread. Returns whether there was anything to announce.
  bool end_turn();

  threads::CallbackPool& pool() { return pool_; }

  // Failing

  /// Fails the service on every rank, naming this one.
  void fail(const std::string& cause) noexcept;
  void fail_with(const Error& error) noexcept;
  /// For an exception that leaves the service's scope.
  void fail_by_unwinding(
      const std::string& cause = "an exception unwound through the service") noexcept;
  /// What fail_by_unwinding() reports, until it is reset: the error that is probably that
  /// exception.
  void set_likely_cause(std::optional<Error> error);

 private:
  template <class What>
  void pass_on(What what) {
    const auto runs = [this] { return status.phase() < Phase::ended; };
    try {
      if (runs()) outbox.push([&] { return std::move(what); }, cause(), runs);
    } catch (const std::bad_alloc&) {
      fail("it ran out of memory");
    }
  }

  const Options& options_;
  const Settings& settings_;
  const observe::Log& log_;
  const std::thread::id constructing_thread_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::optional<Error> likely_cause_;
  alignas(64) Topics announced_ = 0;
  threads::CallbackPool pool_;  // last, as its threads use the rest
};

}  // namespace skipring::runtime
