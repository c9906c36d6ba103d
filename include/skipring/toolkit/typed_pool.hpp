// Not part of the interface: the part of a pool that has to know its types.
#pragma once

#include <skipring/toolkit/job_queue.hpp>
#include <skipring/toolkit/untyped_pool.hpp>

#include <exception>
#include <functional>
#include <utility>

namespace skipring::detail {

template <class Total>
concept Summable = requires(Total a, Total b) { static_cast<Total>(std::move(a) + std::move(b)); };

/// `Codec` has `pack(std::vector<std::byte>& out, const T&)`, which appends, and
/// `unpack<T>(bytes)`. If that packs padding, it also has `pack_comparably`, which does not.
template <class Job, class Total, class Codec>
class TypedPool {
  class Worker;

 public:
  /// What a job is given. Only the job's thread may use it, and only until the job returns.
  class Context {
   public:
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    /// Adds a job to the pool. A rank takes its highest priority first, and among equals the
    /// newest.
    void spawn(Job job, std::int64_t priority = 0) { worker().spawn_job(std::move(job), priority); }
    /// Adds to the total of the run.
    void add(Total amount) { worker().add_amount(std::move(amount)); }

   private:
    friend Worker;
    Context() = default;
    ~Context() = default;
    Worker& worker() { return static_cast<Worker&>(*this); }
  };

  using Work = std::function<void(Job, Context&)>;
  using Combine = std::function<Total(Total, Total)>;

  /// Without `combine`, totals are summed.
  TypedPool(Service& service, std::string name, const std::string& types, Work work, Total identity,
            const std::optional<Combine>& combine, PoolOptions options)
      : work_(std::move(work)),
        identity_(std::move(identity)),
        combine_(combine.value_or(nullptr)),
        pool_(service, std::move(name), types, work_ && (!combine || combine_), options) {}

  Total run(std::vector<Job> roots) {
    std::vector<std::unique_ptr<PoolWorker>> workers(static_cast<std::size_t>(pool_.threads()));
    for (auto& worker : workers) worker = std::make_unique<Worker>(*this, roots);
    return Codec::template unpack<Total>(pool_.run(workers, roots.size()));
  }

 private:
  void accumulate(Total& total, Total&& amount) const {
    if constexpr (Summable<Total>) {
      if (!combine_) {
        total = static_cast<Total>(std::move(total) + std::move(amount));
        return;
      }
    }
    total = combine_(std::move(total), std::move(amount));
  }

  const Work work_;
  const Total identity_;
  const Combine combine_;
  UntypedPool pool_;
};

template <class Job, class Total, class Codec>
class TypedPool<Job, Total, Codec>::Worker final : public PoolWorker, public Context {
 public:
  Worker(const TypedPool& pool, std::vector<Job>& roots)
      : pool_(pool), roots_(roots), total_(pool.identity_) {}

  void spawn_job(Job&& job, std::int64_t priority) {
    if (secures) {
      children_.emplace_back(std::move(job), priority);
    } else {
      lock();
      queue_.push(std::move(job), priority);
      unlock();
    }
  }

  void add_amount(Total&& amount) {
    try {
      if (!secures) return count(std::move(amount));
      if (added_) return pool_.accumulate(*added_, std::move(amount));
      added_.emplace(std::move(amount));
    } catch (...) {
      lost_total_ = std::current_exception();  // which the job must not hide by catching it
      throw;
    }
  }

 private:
  // Any other job could share what it points to with its copy, and change that during a visit.
  static constexpr bool is_cheap_to_copy = std::is_trivially_copy_constructible_v<Job>;

  void work() override { secures ? work_loop<true>() : work_loop<false>(); }

  template <bool securing>
  void work_loop() {
    constexpr auto relaxed = std::memory_order_relaxed;
    do {
      if (stop != nullptr && stop->requested()) return;
      if constexpr (securing) running_priority_ = queue_.top();
      Job job = queue_.pop();
      if constexpr (securing) remember(job);
      jobs_started.store(jobs_started.load(relaxed) + 1, relaxed);
      jobs_held.store(queue_.size(), relaxed);
      unlock();
      pool_.work_(std::move(job), *this);
      if (lost_total_) std::rethrow_exception(lost_total_);
      lock();
      if constexpr (securing) finish_job();
    } while (!queue_.empty() && !called.load(relaxed) && queue_.top() >= floor.load(relaxed));
  }

  void remember(const Job& job) {
    if constexpr (is_cheap_to_copy) {
      running_.emplace(job);
    } else {
      running_.clear();
      Codec::pack(running_, job);
    }
  }
  void finish_job() {
    for (auto& [child, priority] : children_) queue_.push(std::move(child), priority);
    children_.clear();
    if (added_) count(std::move(*added_));
    added_.reset();
  }
  void count(Total&& amount) {
    pool_.accumulate(total_, std::move(amount));
    has_added_ = true;
  }

  std::optional<std::int64_t> top_priority() const override {
    return queue_.empty() ? std::nullopt : std::optional(queue_.top());
  }
  std::size_t size() const override { return queue_.size(); }
  void load(Bytes job, std::int64_t priority) override {
    queue_.push(Codec::template unpack<Job>(job), priority);
  }
  void load_roots() override {
    for (auto&& root : roots_) queue_.push(std::move(root), 0);
    roots_ = std::vector<Job>();
  }
  void show_roots(JobSink& sink) const override {
    for (const Job& root : std::as_const(roots_)) {
      std::vector<std::byte>& out = sink.next_job(0);
      if constexpr (requires { Codec::pack_comparably(out, root); }) {
        Codec::pack_comparably(out, root);
      } else {
        Codec::pack(out, root);
      }
    }
  }
  void unload(JobSink& sink) override {
    queue_.drain([&sink](const Job& job, std::int64_t priority) {
      Codec::pack(sink.next_job(priority), job);
    });
  }
  void drop_jobs() noexcept override { queue_.clear(); }

  void pack_running_job(JobSink& sink) const override {
    std::vector<std::byte>& out = sink.next_job(running_priority_);
    if constexpr (is_cheap_to_copy) {
      Codec::pack(out, *running_);
    } else {
      out.insert(out.end(), running_.begin(), running_.end());
    }
  }
  bool pack_total(std::vector<std::byte>& out) override {
    if (has_added_) Codec::pack(out, total_);
    return std::exchange(has_added_, false);
  }
  std::vector<std::byte> combine(std::span<const Bytes> totals) const override {
    Total sum = pool_.identity_;
    for (const Bytes total : totals) pool_.accumulate(sum, Codec::template unpack<Total>(total));
    std::vector<std::byte> packed;
    Codec::pack(packed, sum);
    return packed;
  }

  const TypedPool& pool_;
  std::vector<Job>& roots_;
  JobQueue<Job> queue_;
  Total total_;
  bool has_added_ = false;
  std::exception_ptr lost_total_;

  // Of the job that is running, if `secures`.
  std::conditional_t<is_cheap_to_copy, std::optional<Job>, std::vector<std::byte>> running_;
  std::int64_t running_priority_ = 0;
  std::vector<std::pair<Job, std::int64_t>> children_;
  std::optional<Total> added_;
};

}  // namespace skipring::detail
