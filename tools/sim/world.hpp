#pragma once

#include "faults.hpp"
#include "link.hpp"
#include "message_ledger.hpp"
#include "spawner.hpp"
#include "view_ledger.hpp"

#include <memory>

namespace skipring::sim {

class Actor;
class Process;
class Scenario;

/// One run: the processes, the network between them, and the ledgers that watch them.
class World {
 public:
  World(const Request& request, Upheaval upheaval, Totals& run_totals);
  ~World();

  /// Before run().
  void add(std::unique_ptr<Scenario> scenario);
  /// Throws Violation.
  void run();

  Process& process(int number) { return *processes_[number]; }
  Process& add_process();
  /// One for each scenario.
  std::vector<std::unique_ptr<Actor>> actors_for(int process);
  /// Draws one. Most are tiny, and some take several chunks.
  std::size_t payload_size();
  void transmit(int from, int to, wire::Frame frame);
  /// Whether a callback may begin more work. The run ends because this turns false.
  bool allows_reaction() {
    return reactions_left_ > 0 && random.one_in(4) && spend(reactions_left_);
  }
  bool allows_resize() { return spend(resizes_left_); }
  /// The obstructor waits with `action` until a stall report contains `cause`.
  void obstruct(std::string cause, Action action);
  bool is_obstructing(int number, Obstacle obstacle) const;
  void stall_reported(const std::string& text);

  Random random;
  Plan plan;  ///< fixed once the run has begun
  Agenda agenda;
  Audit audit;
  MessageLedger messages;
  ProposalLedger proposals;
  ViewLedger views;
  Totals& totals;
  Faults faults;
  Spawner spawner;
  std::vector<int> node_of = plan.node_of;  ///< by process, the spawned ones too
  bool aborted = false;

 private:
  static bool spend(auto& budget) {
    if (budget <= 0) return false;
    --budget;
    return true;
  }

  Time link_delay(int from, int to);
  void check_endings();
  [[noreturn]] void report_hang();

  std::uint64_t seed_;
  std::vector<std::unique_ptr<Scenario>> scenarios_;
  std::vector<std::unique_ptr<Process>> processes_;
  Network network_;
  int reactions_left_ = 0;
  int resizes_left_ = 0;
  std::uint64_t frames_ = 0;
  std::string awaited_cause_;
  Action obstructed_;
};

}  // namespace skipring::sim
