// Invariant: a call has one result for the whole job. A rank computes a call in a view only after
// it has learnt that no member completed it before, and gives one up only then. The program's own
// position trails the log's only while it replays.
//
// The model of replayed calls and versioned checkpoints is that of the rabit library (Chen, Cano
// and Zhou, "RABIT: A Reliable Allreduce and Broadcast Interface").
#pragma once

#include "features/collectives/attempt.hpp"
#include "features/collectives/census.hpp"
#include "features/collectives/recovery.hpp"
#include "protocol/host.hpp"

namespace skipring::features::collectives {

enum class JoinKind { founder, replacement, resize };

/// What a call returns to the program.
struct Answer {
  std::optional<Fault> fault{};
  std::vector<Slice> pieces{};  ///< of allreduce and broadcast, in order
  Slice global{}, local{};      ///< of load_checkpoint
};

/// One rank's side of Collectives. One thread at a time uses it. It runs the program's functions
/// only between begin() and the answer, and between enter_shutdown() and forget_model(); at other
/// times it still answers the ranks that recover. If such a function throws, the exception passes
/// through, and all later calls fail on every rank.
class Participant {
 public:
  /// `place` is the rank's first view.
  Participant(Place place, JoinKind entry);
  Participant(const Participant&) = delete;
  Participant& operator=(const Participant&) = delete;

  void set_retention(const Retention& retention) { log_.set_retention(retention); }

  void on_view(std::uint64_t epoch, std::shared_ptr<const protocol::Layout> layout);
  void on_message(int from, Slice message);

  void begin(Call call);
  /// The call is about to be computed, and its `prepare` has not run for this number of ranks.
  bool wants_prepare() const;
  bool moves_pieces() const { return attempt_ && attempt_->moves_pieces(); }
  /// Whether on_message() would be quick with it, and run none of the program's functions.
  bool is_routine(const Slice& message) const;
  bool has_answer() const { return answer_.has_value(); }
  void prepared(int size);
  /// Ends the call without an answer. Unless wants_prepare(), the job cannot go on.
  void abandon();
  /// The call has been waiting for a while.
  void nudge();
  std::optional<Answer> take_answer() { return std::exchange(answer_, std::nullopt); }

  /// From now on, other ranks' calls get `mismatch`.
  void enter_shutdown();
  /// The function of a lazy checkpoint may no longer run.
  void forget_model() { log_.checkpoint().serialize = nullptr; }

  std::uint64_t version() const { return version_; }
  int view_size() const { return place_.size; }
  /// The ranks that took part in the last call that the program was answered.
  int call_size() const { return call_size_; }
  std::size_t results_kept() const { return log_.results_kept(); }
  /// Whether that is its view, and it has fetched the copies that are its to keep there.
  bool is_settled_in(std::uint64_t epoch) const;
  std::string waits_for() const;

 private:
  template <class Step>
  void guarded(Step step);
  void dispatch(const Message& message);
  void answer_peeks();

  void advance();
  bool step();
  const Call* live_call() const;
  void stage(const Call& call);
  bool recover();
  void finish_recovery();
  bool compute(const Call& call);
  void complete(const Result& result);
  void replay();
  void deliver(const Result& result);
  void load();
  void answer(Answer answer);
  void give_up(Errc code, std::string text);
  void break_job(Errc code, std::string text);
  void announce_broken(int except = -1);

  Place place_;
  const JoinKind entry_;
  ReplayLog log_;
  bool blank_;  ///< has joined, and knows nothing yet
  bool level_;  ///< has recovered in this view
  bool in_shutdown_ = false;
  std::optional<Fault> broken_;

  // The program's side.
  Position cursor_ = 0;
  bool loaded_ = false;
  std::uint64_t version_ = 0;
  int call_size_;
  std::optional<Call> call_;
  std::optional<int> prepared_size_;
  std::optional<Answer> answer_;
  std::map<Position, Result> backlog_;  ///< still to be replayed
  /// A checkpoint that this rank makes for the one it replaces, before the replay starts.
  std::optional<Call> stand_in_;

  // Of this view.
  std::optional<Census> census_;
  std::optional<Recovery> recovery_;
  std::optional<Attempt> attempt_;
  std::vector<Message> early_;  ///< for an attempt that has not begun here
  std::vector<Message> peeks_;
};

/// The participant of a process whose first view as a member is `change`.
std::unique_ptr<Participant> join(const protocol::ViewChange& change, Shape shape,
                                  std::function<void(int to, Slice message)> send);

}  // namespace skipring::features::collectives
