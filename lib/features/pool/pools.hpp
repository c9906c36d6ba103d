// All work pools of a service. A pool's runs are numbered, and at most one is open.
//
// Invariant: a run opens and ends by broadcasts of the first member, so when a view ends, all
// survivors have the same results and the same runs open. A rank that joins is given both.
#pragma once

#include "features/pool/run.hpp"

#include <list>

namespace skipring::features::pool {

/// One pool on one rank. Its workers call the public functions, which send nothing:
/// Pools::advance() has to follow.
class Pool {
 public:
  /// Begins this rank's next call of run().
  void attend(std::string name, const Attendance& attendance);
  bool is_attended() const { return call_.has_value(); }
  /// The run of that call, while it is open.
  Run* run() { return call_ && call_->number == ended_ ? open_.get() : nullptr; }
  /// Its result, once it has ended.
  const Result* result() const;
  /// The call returns.
  void leave();

  Order next(int worker, std::optional<std::int64_t> own);

 private:
  friend class Pools;

  struct Call {
    std::uint64_t number;
    Attendance attendance;
  };
  struct Early {
    int from;
    std::uint64_t run;
    message::Body body;
  };

  std::string name_;
  std::uint64_t calls_ = 0;
  std::optional<Call> call_;
  std::uint64_t ended_ = 0;  // and so the number of the open run, or of the next
  std::unique_ptr<Run> open_;
  std::map<std::uint64_t, Result> results_;
  bool is_wanted_ = false;     // a rank below this one has called the next run
  bool is_announced_ = false;  // that has been passed on in this view
  std::optional<RunLabel> wanted_label_;
  std::list<Early> early_;
};

/// How often a pool's run() has been called.
struct CallCount {
  ObjectId pool = 0;
  std::string name{};
  std::uint64_t calls = 0;
  SKIPRING_FIELDS(pool, name, calls)
};

class Pools final : public protocol::Feature {
 public:
  using Note = std::remove_const_t<decltype(Peers::note)>;
  static constexpr Time usual_patience = std::chrono::microseconds(500);

  explicit Pools(best::Entries& offers, Time patience = usual_patience, Note note = {})
      : peers_{offers, patience, std::move(note)} {}

  /// The reference stays valid.
  Pool& pool(ObjectId id) { return pools_[id]; }
  const Counts& counts() const { return peers_.counts; }
  std::uint64_t jobs_waiting() const;

  /// Before the call of Collectives that makes that checkpoint. A checkpoint needs every rank, so
  /// the member that gives a joining rank its state has marked the one which that rank will load.
  void mark(std::uint64_t checkpoint);
  /// The program has loaded that checkpoint. Returns the calls that it thereby leaves out.
  std::vector<CallCount> skip_to(std::uint64_t checkpoint);

  /// Before the first view. The saver is a feature that comes before this one.
  void save_with(Saver& saver) { peers_.saver = &saver; }
  /// The open runs at that cut, which is now unless a message has brought it about.
  std::vector<Excerpt> take_cut(std::uint64_t number);
  void on_share(const ShareTicket& ticket, const Share& share);

  const char* name() const override { return "pool"; }
  void on_view(const protocol::ViewChange& change) override;
  void on_messages(const protocol::Delivery& delivery) override;
  void on_ending(protocol::Ending ending) override;
  bool ready_for_resize(const View& next) override;
  void advance(Time now) override;
  Time next_deadline() const override;
  void add_stalls(std::vector<protocol::Stall>& stalls) const override;
  protocol::Clue follow(const protocol::Query& query) const override;
  bool has_state() const override { return true; }
  Slice save() const override;
  void load(const Slice& state) override;

 private:
  /// False if the message is early.
  bool receive(ObjectId id, Pool& pool, Pool::Early& message);
  void announce(ObjectId id, Pool& pool);
  void end_run(Pool& pool, message::End end);
  void cut(std::uint64_t number);

  Peers peers_;
  std::map<ObjectId, Pool> pools_;
  std::vector<Excerpt> cut_;
  std::map<std::uint64_t, std::vector<CallCount>> marks_;  // of the last two checkpoints
  // No pool's later runs are saved: they may rest on a total that the next job will not see.
  bool was_stopped_ = false;
  bool keeps_results_ = false;  // because ranks can join
  int size_to_come_ = 0;        // while this rank is leaving
  // A rank that leaves must know all runs of the view before it hands them over.
  bool holds_begins_ = false;
  bool last_has_begun_ = false;
};

}  // namespace skipring::features::pool
