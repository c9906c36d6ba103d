// Agreement on how each roster ends, by one instance of Lamport's Paxos for each. The first process
// that is not suspected leads, and waits for all that are not.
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
    virtual Settlement propose(const std::map<int, StopReport>& reports,
                               std::optional<int> resize_to) = 0;
    /// Adopts the new roster, of which this process is a part or a leaver.
    virtual void install(Settlement settlement) = 0;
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

  void suspect(const std::vector<int>& processes);
  void heard_from(int process) { detector_.heard_from(process); }
  /// `epoch` is the writer's. A message from a later one must be given again under that roster.
  void on_message(int from, std::uint64_t epoch, const Slice& message);
  Time next_beat() const { return detector_.next_beat(); }
  void beat(Time now);

 private:
  enum class Phase { following, preparing, accepting, parting, over };
  struct Resize {
    int size;
    int spawn_count;
  };
  /// All that is forgotten with the roster.
  struct Instance {
    Phase phase = Phase::following;
    bool finish = false;
    std::optional<Resize> resize;
    // As an acceptor.
    Prepare promised;
    std::optional<Accept> accepted;
    bool spawning = false;
    std::vector<int> spawned_nodes;
    std::string spawn_failure;
    // As the leader; `awaited` also serves for parting.
    Term term;
    std::set<int> awaited;
    std::map<int, StopReport> reports;
    std::optional<Accept> choice;
    std::optional<Settlement> leaving_by;  ///< committed, and installed once the parting is over
  };

  bool takes_part() const;
  std::vector<int> trusted() const;
  std::set<int> watched() const;
  void reconsider();
  void give_up(const std::string& why);
  void write_to_trusted(const Slice& message);
  void answer_laggard(int process);
  void on_current_message(int from, RosterMessage kind, wire::Reader& reader);
  void on_prepare(int from, Prepare prepare);
  void promise();
  void on_promise(int from, Promise promise);
  void commit_if_accepted();
  void on_commit(int from, const Commit& commit);
  void install(Settlement settlement);
  void leave(Settlement settlement);
  void part();
  void stop_awaiting(int process);

  Context& context_;
  Listener& listener_;
  Detector detector_;
  std::set<int> suspects_;
  Instance instance_;
  Slice last_commit_;  // for those that missed it
  std::vector<int> last_leavers_;
  std::int64_t beats_without_roster_ = 0;
  std::int64_t beats_since_suspicion_ = 0;
};

}  // namespace skipring::protocol
