// PoolOptions, and, not part of the interface, what a pool's templates and the library share.
#pragma once

#include <skipring/toolkit/stop.hpp>

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace skipring {

/// The same on all ranks.
struct PoolOptions {
  int threads = 1;       ///< that run jobs on each rank; the caller of run() is one of them
  Stop* stop = nullptr;  ///< once it is requested, no further job starts
};

namespace detail {

/// Takes packed jobs.
class JobSink {
 public:
  /// Append the job to what this returns.
  virtual std::vector<std::byte>& next_job(std::int64_t priority) = 0;

 protected:
  ~JobSink() = default;
};

/// One thread's jobs and total during one run. That thread owns them. While it is inside a job, one
/// other thread may visit, so that a long job does not keep the rest from thieves.
class SKIPRING_API PoolWorker {
 public:
  using Bytes = std::span<const std::byte>;

  PoolWorker();
  PoolWorker(const PoolWorker&) = delete;
  PoolWorker& operator=(const PoolWorker&) = delete;
  virtual ~PoolWorker();

  /// Runs at least one job unless stopped, and goes on until none is left or the library calls.
  virtual void work() = 0;
  virtual std::optional<std::int64_t> top_priority() const = 0;
  virtual std::size_t size() const = 0;
  virtual void load(Bytes job, std::int64_t priority) = 0;
  virtual void load_roots() = 0;
  /// Before the run. Equal roots give equal bytes, as far as their type allows.
  virtual void show_roots(JobSink& sink) const = 0;
  virtual void unload(JobSink& sink) = 0;
  virtual void drop_jobs() noexcept = 0;
  /// Only during a visit, and if `secures`.
  virtual void pack_running_job(JobSink& sink) const = 0;
  /// False if nothing has been added since the last call. During a visit, only if `secures`.
  virtual bool pack_total(std::vector<std::byte>& out) = 0;
  virtual std::vector<std::byte> combine(std::span<const Bytes> totals) const = 0;

  // Dekker's mutual exclusion, with all the cost on the visitor: it makes the kernel put a fence
  // into the owner's thread. The owner holds this lock at all times, except inside a job.

  void lock() noexcept {
    locked_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    // Acquire, and release below: each side sees what the other did under the lock.
    if (visitor_.load(std::memory_order_acquire) != 0) [[unlikely]] {
      lock_slowly();
    }
  }
  void unlock() noexcept { locked_.store(false, std::memory_order_release); }
  bool try_visit() noexcept;
  void end_visit() noexcept;

  // Set before the run.
  alignas(64) const Stop* stop = nullptr;  // so that no two workers share a cache line
  bool secures = false;  ///< a job's children and adds count only once it has returned

  // Hints and statistics, so relaxed will do.
  std::atomic<bool> called = false;  ///< work() is to return
  /// ... and likewise if its next job's priority is below this.
  std::atomic<std::int64_t> floor = std::numeric_limits<std::int64_t>::min();
  std::atomic<std::uint64_t> jobs_started = 0;
  std::atomic<std::uint64_t> jobs_held = 0;

 private:
  void lock_slowly() noexcept;

  std::atomic<bool> locked_ = true;
  std::atomic<unsigned> visitor_;
};

/// A pool without its types.
class SKIPRING_API UntypedPool {
 public:
  /// `types` is compared between ranks.
  UntypedPool(Service& service, std::string name, const std::string& types, bool has_functions,
              PoolOptions options);
  UntypedPool(const UntypedPool&) = delete;
  UntypedPool& operator=(const UntypedPool&) = delete;
  ~UntypedPool();

  int threads() const;
  /// One worker for each thread. Returns the packed total.
  std::vector<std::byte> run(std::span<const std::unique_ptr<PoolWorker>> workers,
                             std::size_t roots);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace detail
}  // namespace skipring
