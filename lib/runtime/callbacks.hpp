#pragma once

#include "observe/observer.hpp"
#include "runtime/gate.hpp"
#include "runtime/inside.hpp"

namespace skipring::runtime {

/// Runs the application's functions as callbacks (C1 to C3).
class Callbacks {
 public:
  Callbacks(Gate& gate, observe::Observer& observer) : gate_(gate), observer_(observer) {}

  /// The progress thread. The task makes its calls through call(), and ends with Gate::answer().
  void post(Task task);
  /// The same; such tasks run one after the other, in order.
  void post_serial(Task task);

  /// Any thread. What `function` begins counts under `generation`. If it throws, the service fails.
  template <class Function>
  void call(const char* name, Generation generation, Function function) noexcept {
    const Inside inside(gate_);
    const Running outer = std::exchange(running_callback, {&gate_, generation});
    try {
      function();
    } catch (...) {
      fail(name);
    }
    running_callback = outer;
  }
  /// The same with a slice in the trace, and not at all once the service has failed.
  template <class Function>
  void call_traced(const char* name, Generation generation, Function function) noexcept {
    if (gate_.status.failed()) return;
    const observe::Trace::Span span(observer_.trace.get(), name);
    call(name, generation, function);
  }

  /// Inside a catch block whose exception the application will not see. Returns the code, if that
  /// is an Error.
  std::optional<Errc> swallow_exception();

 private:
  void fail(const char* name);

  Gate& gate_;
  observe::Observer& observer_;
};

}  // namespace skipring::runtime
