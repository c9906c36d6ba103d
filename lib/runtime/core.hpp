#pragma once

#include "loader/plugins.hpp"
#include "runtime/engine.hpp"

namespace skipring::detail {

/// Owns one service, and leads it from its start to its end. Thread-safe.
class Core : public std::enable_shared_from_this<Core> {
 public:
  /// Takes all that needs no other rank, such as threads. Until start(), it may just be destroyed.
  Core(Service& service, Options options, runtime::Settings settings, int process);
  ~Core();

  /// Takes the links to the other ranks, and sends nothing yet.
  void attach(runtime::Setup setup, runtime::MakeBindings make_bindings);
  /// Returns once this process is a member. A spare that is never needed exits in here.
  void start();
  /// These two do nothing the second time.
  void begin_shutdown() { parts_->endings.begin_shutdown(); }
  void finish_shutdown();
  /// Both of them, logging instead of throwing. Aborts the job if it would wait for this thread.
  void shut_down_quietly() noexcept;
  /// Whether an exception thrown since the construction is unwinding this thread.
  bool is_unwinding() const { return std::uncaught_exceptions() > exceptions_at_start_; }

  runtime::Gate& gate() { return gate_; }
  /// From attach() on.
  runtime::Parts& parts() { return *parts_; }

 private:
  void await_membership();
  void await_end();

  const loader::Plugins plugins_;  // outlives everything that may hold their code
  const Options options_;
  const runtime::Settings settings_;
  const int exceptions_at_start_ = std::uncaught_exceptions();
  observe::Observer observer_;
  runtime::Gate gate_;
  std::optional<runtime::ProgressLease> progress_lease_{std::in_place};
  std::optional<runtime::Parts> parts_;
  std::optional<runtime::Engine> engine_;
  bool started_as_member_ = false;
  std::atomic<bool> attended_ = false;
  std::mutex finishing_;
};

}  // namespace skipring::detail
