#pragma once

#include "loader/plugins.hpp"
#include "runtime/callback_pool.hpp"
#include "runtime/callbacks.hpp"
#include "runtime/counters.hpp"
#include "runtime/log.hpp"
#include "runtime/mailbox.hpp"
#include "runtime/membership.hpp"
#include "runtime/post.hpp"
#include "runtime/progress.hpp"
#include "runtime/setup.hpp"
#include "runtime/status.hpp"
#include "runtime/step_rounds.hpp"
#include "runtime/submissions.hpp"
#include "runtime/windows.hpp"

namespace skipring::detail {

/// The parts of one service that its threads share, and its life from start to end. Thread-safe.
class Core : public std::enable_shared_from_this<Core> {
 public:
  using Phase = runtime::Status::Phase;
  using Generation = protocol::Generation;

  /// Takes all that needs no other rank, such as threads. Until start(), it may just be destroyed.
  Core(Service& service, Options options, runtime::Settings settings, int process);
  ~Core();

  /// Takes the links to the other ranks, and sends nothing yet.
  void attach(runtime::Setup setup);
  /// Returns once this process is a member. A spare that is never needed exits in here.
  void start();
  /// These two do nothing the second time.
  void begin_shutdown();
  void finish_shutdown();
  /// Both of them, logging instead of throwing. Aborts the job if it would wait for this thread.
  void shut_down_quietly() noexcept;
  bool has_finished() const { return finished_; }
  /// Fails the service on every rank, naming this one.
  void fail(const std::string& cause) noexcept;
  void note_fork() { status_.advance(Phase::forked); }

  /// Whether the calling thread may submit now.
  bool admits() const {
    const Phase phase = status_.phase();
    // A failure can be seen, and thrown, a moment before its phase.
    return !status_.failed() && (phase == Phase::open || (phase == Phase::shutting_down &&
                                                          runtime::running_callback.core == this));
  }
  /// The generation of the service's callback that this thread runs, or `from_application`.
  Generation cause() const {
    const runtime::Running& running = runtime::running_callback;
    return running.core == this ? running.generation : protocol::from_application;
  }
  /// Throws the reason why it may not.
  [[noreturn]] void refuse();
  /// Passes on a request of the application. Throws if the service no longer takes them.
  template <class What>
  void submit(What what) {
    if (!admits() ||
        !submissions_.push([&] { return std::move(what); }, cause(), [this] { return admits(); })) {
      refuse();
    }
  }
  /// Passes on the library's own news, in every phase. Returns false if the service has ended.
  template <class What>
  bool tell(What what) {
    if constexpr (std::is_invocable_v<What, runtime::Engine&, Generation>) {
      return tell(runtime::Command{std::move(what)});
    } else {
      const auto runs = [this] { return status_.phase() < Phase::ended; };
      return runs() && submissions_.push([&] { return std::move(what); }, cause(), runs);
    }
  }
  /// Runs `task` where the other callbacks run, or on this thread if that is over.
  void run_as_callback(Task task);

  /// Throws if the calling thread must not wait for `what`.
  void check_may_wait(const char* what) const;
  /// Waits for `done()`, on behalf of the application; returns false after `timeout`. With zero
  /// callback threads, the constructing thread runs callbacks meanwhile. The end of the service is
  /// announced on all topics.
  template <class Done>
  bool wait(runtime::Topics topics, std::chrono::nanoseconds timeout, const char* what, Done done) {
    runtime::refuse_in_forked_child();
    if (done()) return true;
    if (timeout > std::chrono::nanoseconds::zero()) check_may_wait(what);
    const bool helps = std::this_thread::get_id() == constructing_thread_ &&
                       runtime::running_callback.core == nullptr;
    return wait_until(topics, runtime::deadline_after(timeout), helps, done);
  }

  Service& service() const { return service_; }
  const Options& options() const { return options_; }
  const runtime::Settings& settings() const { return settings_; }
  runtime::Log& log() { return log_; }
  /// Null unless a trace is being written.
  runtime::Trace* trace() const { return trace_.get(); }
  runtime::Status& status() { return status_; }
  const runtime::Status& status() const { return status_; }
  runtime::Signal& signal() { return signal_; }
  runtime::Counters& counters() { return counters_; }
  runtime::Membership& membership() { return membership_; }
  runtime::Windows& windows() { return windows_; }
  runtime::Submissions& submissions() { return submissions_; }
  runtime::Mailboxes& mailboxes() { return mailboxes_; }
  runtime::Callbacks& callbacks() { return callbacks_; }
  runtime::Post& post() { return post_; }
  runtime::CallbackPool& pool() { return pool_; }
  runtime::StepRounds& steps() { return steps_; }
  std::uint64_t new_token() { return ++tokens_; }
  MPI_Comm make_comm();
  /// Whether an exception thrown since the construction is unwinding this thread.
  bool is_unwinding() const { return std::uncaught_exceptions() > exceptions_at_start_; }

 private:
  template <class Done>
  bool wait_until(runtime::Topics topics, runtime::Clock::time_point deadline, bool runs_callbacks,
                  Done done) {
    if (pool_.has_threads() || !runs_callbacks) return signal_.wait(topics, deadline, done);
    while (signal_.wait(topics | runtime::topic::callbacks, deadline,
                        [&] { return done() || pool_.has_pending(); })) {
      if (done()) return true;
      pool_.run_pending();
      if (runtime::Clock::now() >= deadline) break;
    }
    return done();
  }
  void await_membership();

  const loader::Plugins plugins_;  // outlives everything that may hold their code
  Service& service_;
  const Options options_;
  const runtime::Settings settings_;
  const std::thread::id constructing_thread_ = std::this_thread::get_id();
  const int exceptions_at_start_ = std::uncaught_exceptions();
  runtime::Log log_;
  std::unique_ptr<runtime::Trace> trace_;
  runtime::Status status_;
  runtime::Signal signal_;
  runtime::Counters counters_;
  runtime::Membership membership_;
  runtime::Windows windows_;
  runtime::Submissions submissions_;
  runtime::Mailboxes mailboxes_{*this};
  runtime::Callbacks callbacks_{*this};
  runtime::Post post_{*this};
  runtime::CallbackPool pool_;
  runtime::StepRounds steps_;
  std::atomic<std::uint64_t> tokens_ = 0;

  std::optional<runtime::ProgressLease> progress_lease_{std::in_place};
  std::unique_ptr<runtime::Engine> engine_;
  std::mutex finishing_;
  std::atomic<bool> finished_ = false;
};

}  // namespace skipring::detail
