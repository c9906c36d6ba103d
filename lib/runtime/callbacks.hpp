#pragma once

#include "protocol/host.hpp"

#include <skipring/service.hpp>

#include <atomic>
#include <mutex>
#include <set>

namespace skipring::runtime {

/// The callback that a thread is running.
struct Running {
  detail::Core* core = nullptr;
  protocol::Generation generation = protocol::from_application;
};
inline constinit thread_local Running running_callback;

/// Makes the tasks that call the application's functions and send the answers to the engine. The
/// tasks never throw: what a function throws becomes a veto, or fails the service. Thread-safe.
class Callbacks {
 public:
  explicit Callbacks(detail::Core& core) : core_(core) {}

  Task judge(const protocol::Case& proposal);
  /// Whether a judge that has not begun may be left out. Set it back once its answer is in.
  void set_skipped(ProposalId id, bool skipped);
  Task report(const protocol::Case& proposal);
  Task pass_view(const protocol::ViewBarrier& barrier);
  Task hand_over(const View& next);
  /// `counted` is the generation under which the engine counts it as work, if it does.
  Task continuation(Task function, std::optional<protocol::Generation> counted);

 private:
  template <class Function>
  void call(const char* name, protocol::Generation generation, Function function);
  /// Inside a catch block. Returns the code, if the exception is an Error.
  std::optional<Errc> swallow_exception();
  bool is_skipped(ProposalId id);

  detail::Core& core_;
  std::atomic<std::size_t> skipped_count_ = 0;
  std::mutex mutex_;
  std::set<ProposalId> skipped_;
};

}  // namespace skipring::runtime
