#pragma once

#include "protocol/feature.hpp"
#include "runtime/context.hpp"

namespace skipring::runtime {

/// The processes that construct a service together, spares included.
struct Founders {
  int process = 0;
  int count = 0;
  /// Collective. Runs a step, and returns what it gave in each process. If it throws in any, an
  /// Error is thrown in all.
  std::function<std::vector<std::uint64_t>(const std::function<std::uint64_t()>& step)> together;
};

/// Joins a feature's state machine to the application's threads. Each service has one of each kind,
/// made from its Context.
class Binding {
 public:
  Binding() = default;
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  virtual ~Binding() = default;

  /// The progress thread owns it: other threads reach it with Gate::submit() or Gate::tell().
  virtual protocol::Feature& feature() = 0;
  /// The constructing thread, before the service starts; not in a process that a resize spawns.
  virtual void found(const Founders& /*founders*/) {}
  /// The progress thread, when the service has ended: no future may stay open.
  virtual void abandon_futures() {}
  /// Any thread: fills in the fields that are this feature's.
  virtual void add_stats(Stats& /*stats*/) const {}

  // A thread that waits in shutdown() can do what the progress thread must not, such as calling the
  // application. It calls attend() first, and again whenever needs_attention() on topic::features.
  virtual void attend() noexcept {}
  virtual bool needs_attention() const { return false; }
  virtual void stop_attending() noexcept {}
};

using Bindings = std::vector<std::unique_ptr<Binding>>;
/// Gives the same kinds, in the same order, in all processes.
using MakeBindings = Bindings (*)(const Context& context);

}  // namespace skipring::runtime
