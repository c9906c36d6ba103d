#pragma once

#include "features/pool/binding/driver.hpp"
#include "features/pool/binding/worker.hpp"

#include <condition_variable>

namespace skipring::features::pool {

/// One call of run() on one rank, and its threads: the workers, of which the caller is the first,
/// and a *steward*, which commits for a worker that is inside a long job.
class Session {
 public:
  using Workers = std::span<const std::unique_ptr<detail::PoolWorker>>;
  using Label = std::function<std::optional<RunLabel>()>;

  Session(PoolDriver& driver, Pool& pool, const std::string& name, Workers workers);

  /// Returns the packed total. `label` runs once the call is known to be this rank's only one.
  std::vector<std::byte> run(std::uint64_t roots, const Label& label);

  // Under the driver's lock.

  /// Tells the threads what the protocol wants of them. Returns whether idle ones must be woken.
  bool show_changes();
  /// The service has ended.
  void cancel() { is_cancelled_ = true; }
  void add_stats(Stats& stats) const;

 private:
  struct Seat {
    bool is_overdue = false;        // under steward_mutex_
    std::uint64_t visited_job = 0;  // the steward's own
  };

  std::optional<Result> take_part(std::uint64_t roots, const Label& label);
  void serve(int index) noexcept;
  Order next_order(int index, std::optional<Commit> commit);
  std::optional<Commit> carry_out(int index, const Order& order);
  void stand_by() noexcept;
  void visit(int index);
  /// Inside a catch block.
  Fault current_fault(const char* what) const;
  void fail(const char* what);

  PoolDriver& driver_;
  runtime::Gate& gate_;
  Pool& pool_;
  const std::string& name_;
  const Workers workers_;
  bool is_cancelled_ = false;
  std::atomic<bool> has_orders_ = false;  // for idle workers

  std::mutex steward_mutex_;
  std::condition_variable steward_wakes_;
  std::vector<Seat> seats_;
  bool steward_ends_ = false;
};

}  // namespace skipring::features::pool
