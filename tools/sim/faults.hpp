#pragma once

#include "audit.hpp"

#include <map>
#include <set>

namespace skipring::sim {

class World;

/// Crashes, lost nodes, stops and false suspicions. Each waits for a frame of a certain sort and
/// strikes around it, so that short phases, such as the commit of a view, are hit as often as long
/// ones.
class Faults {
 public:
  explicit Faults(World& world) : world_(world) {}

  /// Chooses the run's faults, if its plan has any.
  void draw();
  /// One more crash, if the plan has faults: for a feature that knows its own weakest moments. It
  /// comes while the next frames of `process` are under way, and only `witness` may get its own.
  void crash_soon(int process, int witness);
  /// Sees each frame that is sent, and says how long a fault holds it up.
  Time on_frame(int from, int to, const wire::Frame& frame);
  /// Whether a frame that is due is lost, as all later ones of its link then are.
  bool loses(int from, int to);
  /// `process` takes nothing more from `peer`, and sends it nothing.
  void forget(int process, int peer);
  bool has_forgotten(int process, int peer) const { return forgotten_.contains({process, peer}); }
  /// Runs `action` in the middle of the next change of view, or after a while without one.
  void sleep_until_trouble(Action action);

 private:
  enum class Sort { heartbeat, traffic, wave, roster, commit, state };
  enum class Kind { crash, lost_node, stop, suspicion, stalled_link, partition };
  struct Fault {
    Kind kind;
    Sort trigger;
    int frames_to_go;
  };
  struct Stall {
    std::set<int> from, to;
    Time until;
  };

  static Sort sort_of(const wire::Frame& frame);
  void strike(Kind kind, int from, int to);
  void crash(int process);
  void lose_node(int process);
  void crash_before(int process, int witness);
  void cut_off(int victim, Time duration);
  void stall(const std::set<int>& from, const std::set<int>& to, Time duration);
  void report_send_error(int from, int to);

  World& world_;
  std::vector<Fault> waiting_;
  std::vector<Stall> stalls_;
  std::map<int, int> doomed_;  // each with its witness
  std::set<std::pair<int, int>> cut_, forgotten_, errors_due_;
  std::vector<Action> sleepers_;
};

}  // namespace skipring::sim
