#pragma once

#include "protocol/node.hpp"
#include "runtime/access.hpp"
#include "runtime/callbacks.hpp"
#include "runtime/future_state.hpp"

namespace skipring::runtime {

/// A future that the progress thread has yet to resolve. Whoever holds it abandons it at the end.
struct Owed {
  Promise promise;
  Generation generation = 0;  ///< what its continuations count under
};

/// Makes a service's futures, resolves them, and runs their continuations as counted callbacks.
class Promises {
 public:
  /// `owner` keeps all the arguments alive, and this object.
  Promises(const std::shared_ptr<void>& owner, Gate& gate, observe::Observer& observer,
           Callbacks& callbacks, protocol::Node& node);

  // Any thread.

  Gate& gate() const { return gate_; }
  template <std::derived_from<detail::FutureState> State = detail::FutureState, class... Arguments>
  std::shared_ptr<State> make(Arguments&&... arguments) const {
    return std::make_shared<State>(self_, std::forward<Arguments>(arguments)...);
  }
  /// Submits `start(Owed, cause)` for the progress thread, and returns the future.
  template <class T, class Start>
  Future<T> request(Start start) {
    Promise promise = make();
    gate_.submit(Command{[this, start = std::move(start), promise](Generation cause) {
                           start(Owed{promise, node_.workload().generation_of(cause)}, cause);
                         },
                         promise});
    return detail::Access::future<T>(std::move(promise));
  }
  /// Runs `task` where the other callbacks run, or on this thread if that is over.
  void continue_soon(Task task);

  // The progress thread.

  void keep(const Owed& owed) { resolve(owed, nullptr); }
  template <class T>
  void keep(const Owed& owed, T value) {
    resolve(owed, std::make_unique<Value<T>>(std::move(value)));
  }
  void fail(const Owed& owed, const Error& error);
  /// With the reason why the service has ended.
  void abandon(const Owed& owed);

 private:
  void resolve(const Owed& owed, std::unique_ptr<Result> result);
  void post_continuation(Task task, Generation cause);
  /// `counted` is the generation under which it counts as work, if it does.
  Task continuation(Task function, std::optional<Generation> counted);

  std::weak_ptr<Promises> self_;
  Gate& gate_;
  observe::Observer& observer_;
  Callbacks& callbacks_;
  protocol::Node& node_;
};

}  // namespace skipring::runtime
