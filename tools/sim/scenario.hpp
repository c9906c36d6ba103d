// How a feature takes part in the simulator's runs. docs/simulator.md has the recipe, and
// features/gather.cpp is a short example.
#pragma once

#include "protocol/feature.hpp"
#include "world.hpp"

namespace skipring::sim {

/// A feature on one process, and that process's use of it: what the binding and the user's program
/// would be. It may call the feature from any of these functions and from any posted action.
class Actor {
 public:
  Actor(World& world, int process);
  virtual ~Actor() = default;

  /// The same kinds on all processes.
  virtual std::vector<protocol::Feature*> features() = 0;

  /// The service's constructor has returned: at the start, or on a rank that has joined.
  virtual void start() {}
  /// A call that any rank may make at any time. Only the main thread may wait in it.
  virtual void act(Cause /*cause*/, bool /*on_main_thread*/) {}
  /// The main thread's collective call, numbered from 0. A rank that joins makes them all again.
  virtual void meet(int /*number*/) {}
  /// The main thread's last call before shutdown.
  virtual void finish() {}
  /// For the report of a run that does not end.
  virtual std::string describe() const { return {}; }

 protected:
  /// Runs `action` after `delay`, unless the process has ended. A stop holds it up.
  void post(Time delay, Action action);
  /// The same after a callback's delay, but not while an on_decision blocks.
  void post_callback(Action action);
  /// The main thread goes on only when `condition` holds, which it tests after each wake().
  void wait_until(const char* doing, std::function<bool()> condition);
  void wake();

  /// Of a call by the main thread.
  Cause own_cause() const { return standing_.own_cause(); }
  /// What to pass to Audit::work_ended(), for E1 to E3, wherever an effect of the call ends.
  Work work_of(Cause cause) const { return standing_.work_of(cause); }

  World& world_;
  const int process_;
  const Standing& standing_;
};

/// A feature in one run: it makes each process's Actor, and keeps the ledger that they report to.
/// Its constructor takes the World.
class Scenario {
 public:
  virtual ~Scenario() = default;

  /// May change what the seed has chosen, before any process exists.
  virtual void adapt(Plan& /*plan*/) {}
  /// How many times each main thread calls Actor::meet(), among its quiesces and quiet rounds.
  virtual int meetings() const { return 0; }
  /// Spares and spawned processes get one too.
  virtual std::unique_ptr<Actor> actor_for(int process) = 0;
  /// The last checks, once all processes have ended. An aborted run has none.
  virtual void close(Totals& totals) = 0;
};

/// A mode: the scenarios beside the usual work, with resizes or faults as the seed has it.
template <class... Scenarios>
void run_scenarios(const Request& request, Totals& totals) {
  World world(request, Upheaval::by_seed, totals);
  (world.add(std::make_unique<Scenarios>(world)), ...);
  world.run();
}

}  // namespace skipring::sim
