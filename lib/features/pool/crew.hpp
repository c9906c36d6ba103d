// A rank's workers, and the parcels that wait for them or for thieves.
//
// A worker keeps its jobs to itself, unpacked, until it is asked to *commit*: in one step of the
// account, all the jobs that it holds and its total replace the parcels that it had taken. It is
// asked when others lack work, and at intervals if deaths are to be survived or saves made.
#pragma once

#include "features/pool/journal.hpp"

#include <set>

namespace skipring::features::pool {

struct Commit {
  std::vector<Parcel> parcels{};  ///< among equal priorities, the oldest first
  std::optional<Slice> total{};   ///< unless it is as before
  /// Another thread commits for a worker that is inside a job.
  bool in_job = false;
  bool same_job = false;  ///< as at the commit before
  /// That job, to run again if this rank dies. Without it, the parcels taken stay in the account.
  std::optional<Parcel> running{};
};

/// What a worker is to do next.
struct Order {
  enum class Kind { work, commit, combine, wait, end };
  Kind kind;
  std::optional<Parcel> parcel{};  ///< work: these jobs first join its own
  std::vector<Slice> totals{};     ///< combine: these, in this order
  std::uint64_t ticket = 0;        ///< combine: goes back with the result
};

class Crew {
 public:
  Crew(const Channel& channel, Journal& journal) : peers_(channel.peers), journal_(journal) {}

  // The workers' side.

  void hire(int workers) { workers_.resize(workers); }
  /// `own` is the highest priority among the worker's own jobs.
  Order next(int worker, std::optional<std::int64_t> own);
  /// Unless that is `in_job`, the worker then holds nothing.
  void commit(int worker, Commit commit);
  /// No more jobs start.
  void halt() { halted_ = true; }
  /// The same, and commits no longer count: the workers may have dropped jobs.
  void abandon() { halted_ = abandoned_ = true; }

  /// Whether the worker must call next() before it starts another job.
  bool calls(int worker) const { return workers_[worker].asked || pauses(); }
  /// Whether it has not answered in time, so that another thread should commit for it. True once
  /// each time.
  bool take_overdue(int worker) { return std::exchange(workers_[worker].overdue, false); }
  /// The highest priority that waits. A worker whose own are lower must call next().
  std::optional<std::int64_t> top() const;
  bool has_work_for_idle() const { return idle() > 0 && !waiting_.empty() && !pauses(); }

  // The protocol's side.

  void add(ParcelId id, const Parcel& parcel);
  /// Whether there are parcels that no worker here waits for.
  bool has_surplus() const { return !halted_ && waiting_.size() > idle(); }
  /// Takes one in `shares` of them, evenly over ages and priorities, and at least one.
  std::vector<ParcelId> take_share(std::size_t shares);
  /// Someone new wants work, so a commit may be worth asking for at once.
  void renew_demand();
  /// `has_thieves`: other ranks wait for work.
  void advance(Time now, bool has_thieves);
  Time next_deadline() const { return deadline_; }

  bool is_present() const { return !workers_.empty(); }
  bool is_busy() const { return busy_ > 0; }
  bool is_busy(int worker) const { return workers_[worker].busy; }
  bool is_halted() const { return halted_; }
  bool is_idle() const { return !is_busy() && (waiting_.empty() || halted_); }
  /// Whether a worker lacks work that this rank cannot give it.
  bool is_hungry() const;
  std::uint64_t commits() const { return commits_; }
  std::uint64_t jobs_waiting() const { return jobs_waiting_; }
  /// Whether all workers that are busy have been in one job for that long.
  bool is_stuck_for(Time time) const;

 private:
  struct Worker {
    bool busy = false;
    bool asked = false;
    bool overdue = false;
    Time due{};
    std::optional<Time> silent_since{};
    std::vector<ParcelId> taken{};
  };

  bool pauses() const { return halted_ || peers_.leaving; }
  std::size_t idle() const { return workers_.size() - busy_; }
  void ask(Time now);

  const Peers& peers_;
  Journal& journal_;
  std::vector<Worker> workers_;
  std::size_t busy_ = 0;
  std::set<std::pair<std::int64_t, ParcelId>> waiting_;  // ids grow, so the last is the next
  std::uint64_t jobs_waiting_ = 0;
  std::uint64_t commits_ = 0;
  bool halted_ = false;
  bool abandoned_ = false;
  int fruitless_asks_ = 0;
  std::optional<Time> started_;
  Time now_{}, next_ask_{}, next_securing_{};
  Time deadline_ = never;
};

}  // namespace skipring::features::pool
