// Agreement on how each roster ends, by one instance of Lamport's Paxos for each. The first process
// that is not suspected leads, and waits for all that are not. Its messages go down a tree of
// those, and the answers merge on the way up. Each process watches its neighbours in that tree, and
// after any further suspicion the leader starts again on a new one.
//
// Invariants: a process that has promised takes no further part in the old view, so its report
// stays true; a settlement is committed only after a majority of the roster has accepted it; and a
// process soon ignores those it suspects, so suspicion ends up mutual and nobody waits for ever.
#pragma once

#include "protocol/views/detector.hpp"

namespace skipring::protocol {

class RosterPaxos {
 public:
  class Listener {
   public:
    /// Stops the view's protocols, if they still run.
    virtual StopReport stop(const std::vector<int>& suspects) = 0;
    /// Adopts the roster after `before`, of which this process is a part or a leaver.
    virtual void install(Settlement settlement, const Layout& before) = 0;
    virtual void finish() = 0;
    /// The job goes on without this process, or cannot go on.
    virtual void lose(const std::string& why) = 0;

   protected:
    ~Listener() = default;
  };

  RosterPaxos(Context& context, Listener& listener);

  /// Any process may be told to; only the leader acts.
  void want_finish();
  void want_resize(int size, int spawn_count);
  void spawned(std::vector<int> nodes, const std::string& failure);
  /// Those that have been spawned, and are in no roster yet.
  std::vector<int> newcomers() const;
  /// Those that wait for this process to pass the commit on.
  const std::vector<int>& children() const { return instance_.tree.children; }

  void suspect(const std::vector<int>& processes);
  void heard_from(int process) { detector_.heard_from(process); }
  /// `epoch` is the writer's. A message from a later one must be given again under that roster.
  void on_message(int from, std::uint64_t epoch, const Slice& message);
  Time next_beat() const { return detector_.next_beat(); }
  void beat(Time now);

 private:
  /// Of this process's subtree, in the term that it has promised.
  enum class Phase { idle, promising, promised, accepting, accepted, parting, over };
  struct Resize {
    int size;
    int spawn_count;
  };
  /// All that is forgotten with the roster.
  struct Instance {
    Phase phase = Phase::idle;
    bool finish = false;
    std::optional<Resize> resize;
    std::vector<int> accused;  ///< the suspects that this process has found silent itself
    int excused_beats = 0;     ///< until it tells the leader of suspects that the leader has named
    // As an acceptor; `awaited` also serves for parting.
    Prepare promised;
    Tree tree;
    std::set<int> awaited;
    Promise gathered;
    std::optional<Accept> accepted;
    bool spawning = false;
    std::vector<int> spawned_nodes;
    std::string spawn_failure;
    std::optional<Settlement> leaving_by;  ///< committed, and installed once the parting is over
    // As the leader.
    Prepare led;
    int attempts_this_beat = 0;
  };
  /// The latest that this process knows of, for those that missed it.
  struct Committed {
    Commit commit{};
    std::shared_ptr<const Layout> before{};
    std::optional<int> resized_to{};
  };

  static constexpr const char* exclusion_text =
      "the others have excluded it, because it did not answer";

  bool takes_part() const;
  bool has_suspects_beyond(const Prepare& prepare) const;
  bool add_suspects(const std::vector<int>& processes);
  std::set<int> watched() const;
  void watch_nodes_of(const std::vector<int>& processes, std::set<int>& watched) const;
  void reconsider();
  void lead();
  void tell_suspects(int process);
  void on_rival(const Prepare& prepare);
  void lose_majority(std::size_t reachable);
  void give_up(const std::string& why);

  void on_current_message(int from, const Slice& message);
  void on_prepare(int from, Prepare prepare, const Slice& message);
  void pass_down(const Slice& message, Phase phase);
  void report();
  void on_promise(int from, Promise promise);
  void propose();
  void on_accepted(int from);

  void on_commit(int from, Commit commit);
  void pass_on_commit(int from, bool is_from_above);
  void tell_commit(int process);
  void answer_laggard(int process);
  void install(Settlement settlement);
  void leave(Settlement settlement);
  void part();
  void stop_awaiting(int process);

  Context& context_;
  Listener& listener_;
  Detector detector_;
  std::set<int> suspects_;
  Instance instance_;
  Committed last_;
  std::int64_t beats_without_roster_ = 0;
  std::int64_t beats_since_suspicion_ = 0;
};

}  // namespace skipring::protocol
