#pragma once

#include "protocol/streams/batch.hpp"
#include "scenario.hpp"

#include <list>

namespace skipring::sim {

/// The user's program on one rank: some deeds, a meeting, more deeds, and so on until it shuts
/// down.
class Application {
 public:
  Application(World& world, Process& process, int number);

  void start();
  void wait_until(const char* doing, std::function<bool()> condition);
  /// What the main thread waits for may have happened.
  void wake();
  /// A callback may add a deed of its own.
  void react(Cause cause);
  void flushed();
  /// The ranks from `size` on are about to leave, so nothing may be sent there, or from there.
  void refuse_from(int size);
  void hand_over(int heir, Cause cause);

  bool reaches(int destination) const;
  bool waits_to_send(int channel) const { return unsent_ && unsent_->to.channel == channel; }
  /// Whether each flush and quiesce has ended.
  bool is_answered() const;
  std::string describe() const { return doing_; }
  static std::string abort_text(int rank) { return text_of("rank ", rank, " gave up"); }

 private:
  /// How a deed meets a full window, and whether it may wait for its result.
  enum class Caller { main_thread, impatient, callback };

  void step();
  void begin_phase();
  void meet(const Meeting& meeting);
  void serve_quiet_round();
  void shut_down();

  Cause own_cause() const { return standing_.own_cause(); }
  Work work_of(Cause cause) const { return standing_.work_of(cause); }
  bool is_origin() const;
  void act(Cause cause, Caller caller);
  void send(int destination, Cause cause, Caller caller);
  void hand_in(const MessageLedger::Message& message, Cause cause);
  protocol::Batch fill_batch(MessageLedger::Message message);
  void propose(Cause cause, Caller caller);
  void flush(Caller caller);
  void resize(Cause cause, Caller caller);
  void hold(Cause cause, Action* instead_of_delay = nullptr);

  World& world_;
  Random& random_;
  Process& process_;
  int number_;
  Standing& standing_;

  const char* doing_ = "has not started";
  bool active_ = false;  ///< the main thread has more to do
  bool step_due_ = false;
  bool asleep_ = false;
  int refused_from_ = std::numeric_limits<int>::max();
  std::function<bool()> awaited_;
  std::optional<MessageLedger::Message> unsent_;
  int deeds_left_ = 0;
  std::size_t next_meeting_ = 0, last_meeting_ = 0;
  std::map<int, int> meetings_made_;  ///< by scenario
  std::size_t actors_finished_ = 0;
  std::uint64_t quiesces_to_skip_ = 0, quiet_rounds_to_skip_ = 0;  ///< that ended before it joined
  struct Round {
    int channel;
    std::uint64_t rounds_before;
  };
  std::optional<Round> round_;
  std::list<std::size_t> flushes_;  ///< the ledger's marks
};

}  // namespace skipring::sim
