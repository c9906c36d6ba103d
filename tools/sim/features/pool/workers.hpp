// Stands in for the binding of a pool: the workers and the steward of one rank, as events.
#pragma once

#include <skipring/toolkit/job_queue.hpp>

#include "../../agenda.hpp"
#include "features/pool/pools.hpp"

namespace skipring::sim::pool {

using protocol::Time;
using Job = std::uint64_t;
/// The numbers that jobs have added.
using Total = std::vector<std::uint64_t>;

/// What one run of a job does.
struct Execution {
  Time duration{};
  std::vector<std::pair<Job, std::int64_t>> children{};  ///< with their priorities
  std::uint64_t added = 0;
  bool throws = false;
};

/// The application on one rank.
class Program {
 public:
  virtual void schedule(Time delay, Action action) = 0;
  virtual Time time_to_wake() = 0;
  virtual Execution execute(Job job) = 0;
  virtual bool is_stopped() const { return false; }
  /// This rank has just given some to that rank, or stolen or inherited some from it.
  virtual void jobs_moved(int /*rank*/) {}
  virtual void combine(Total& total, const Total& more) const = 0;
  virtual void returned(const Total& total, const std::optional<features::pool::Fault>& fault) = 0;

 protected:
  ~Program() = default;
};

/// A feature only to see what the Pools, which come before it, have changed.
class Workers final : public protocol::Feature, features::best::Entries::Listener {
 public:
  Workers(Program& program, Time patience)
      : pools(offers, patience,
              [&program](auto, auto, auto, int rank) { program.jobs_moved(rank); }),
        program_(program) {}

  features::best::Entries offers{*this};
  features::pool::Pools pools;

  std::vector<protocol::Feature*> features() { return {&offers, &join_state_, &pools, this}; }
  void run(features::pool::ObjectId id, int threads, std::vector<Job> roots,
           std::optional<features::pool::RunLabel> label = {});

 private:
  struct Worker {
    detail::JobQueue<Job> queue;
    Total total;
    bool has_added = false;
    bool sleeps = false;
    std::optional<std::pair<Job, std::int64_t>> running;
    bool was_visited = false;  // during this job
  };

  const char* name() const override { return "workers"; }
  void on_view(const protocol::ViewChange& /*change*/) override {}
  void on_messages(const protocol::Delivery& /*delivery*/) override {}
  void advance(Time now) override;
  void improved(features::pool::ObjectId, const features::best::Entry&,
                protocol::Generation) override {}
  void collect_offers() override {}

  void later(Time delay, Action action);
  void serve(int index);
  void start_job(int index);
  void end_job(int index, const Execution& execution);
  void visit(int index);
  features::pool::Commit collect(Worker& worker, bool with_total);
  Total combined(const std::vector<wire::Slice>& totals) const;
  bool secures() const { return port().config().survive_failures || is_saved_; }

  Program& program_;
  features::best::JoinState join_state_{offers};
  features::pool::Pool* pool_ = nullptr;  // during a run
  std::vector<Job> roots_;
  std::vector<Worker> workers_;
  std::size_t at_work_ = 0;
  std::uint64_t runs_ended_ = 0;
  bool is_saved_ = false;
};

}  // namespace skipring::sim::pool
