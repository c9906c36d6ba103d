#include "workers.hpp"

namespace skipring::sim::pool {

using features::pool::Commit;
using features::pool::Order;
using features::pool::Parcel;
using features::pool::Run;

void Workers::run(features::pool::ObjectId id, int threads, std::vector<Job> roots,
                  std::optional<features::pool::RunLabel> label) {
  is_saved_ = label.has_value();
  pool_ = &pools.pool(id);
  pool_->attend("search", {threads, roots.size(), std::move(label)});
  roots_ = std::move(roots);
  workers_.assign(at_work_ = threads, {});
  for (int index = 0; index < threads; ++index) {
    later(program_.time_to_wake(), [this, index] { serve(index); });
  }
}

void Workers::later(Time delay, Action action) {
  program_.schedule(delay, [this, run = runs_ended_, action = std::move(action)] {
    if (run == runs_ended_) action();
  });
}

void Workers::advance(Time /*now*/) {
  if (pool_ == nullptr) return;
  Run* run = pool_->run();
  const bool has_orders = run != nullptr ? run->has_order_for_idle() : pool_->result() != nullptr;
  for (int index = 0; index < std::ssize(workers_); ++index) {
    if (has_orders && std::exchange(workers_[index].sleeps, false)) {
      later(program_.time_to_wake(), [this, index] { serve(index); });
    }
    if (run != nullptr && run->crew().take_overdue(index)) {
      later(program_.time_to_wake(), [this, index] { visit(index); });
    }
  }
}

void Workers::serve(int index) {
  Worker& worker = workers_[index];
  Run* run = pool_->run();
  if (run != nullptr && program_.is_stopped()) run->crew().halt();
  const auto own = [&] {
    return worker.queue.empty() ? std::nullopt : std::optional(worker.queue.top());
  };
  Order order = pool_->next(index, own());
  if (order.kind == Order::Kind::commit) {
    run->crew().commit(index, collect(worker, true));
    order = pool_->next(index, own());
  }

  if (order.kind == Order::Kind::work) {
    if (order.parcel) {
      const Parcel& parcel = *order.parcel;
      for (Job job : parcel.count == 0 ? roots_ : wire::decode<std::vector<Job>>(parcel.jobs)) {
        worker.queue.push(Job{job}, parcel.priority);
      }
    }
    worker.queue.empty() ? serve(index) : start_job(index);
  } else if (order.kind == Order::Kind::combine) {
    later(program_.time_to_wake(), [this, index, order] {
      if (Run* open = pool_->run()) {
        open->combined(order.ticket, {{wire::encode(combined(order.totals))}});
      }
      serve(index);
    });
  } else if (order.kind == Order::Kind::wait) {
    worker.sleeps = true;
  } else if (--at_work_ == 0) {
    const features::pool::Result result = *pool_->result();
    std::exchange(pool_, nullptr)->leave();
    ++runs_ended_;
    program_.returned(combined(result.totals), result.fault);
  }
}

void Workers::start_job(int index) {
  Worker& worker = workers_[index];
  const std::int64_t priority = worker.queue.top();
  worker.running = {worker.queue.pop(), priority};
  worker.was_visited = false;
  Execution execution = program_.execute(worker.running->first);
  if (!secures()) {
    for (auto [child, rank] : std::exchange(execution.children, {})) {
      worker.queue.push(Job{child}, rank);
    }
  }
  later(execution.duration, [this, index, execution] { end_job(index, execution); });
}

void Workers::end_job(int index, const Execution& execution) {
  Worker& worker = workers_[index];
  worker.running.reset();
  if (execution.throws) {
    worker.queue.clear();
    if (Run* run = pool_->run()) run->fail({Errc::aborted, "a job threw"});
  } else {
    for (auto [child, priority] : execution.children) worker.queue.push(Job{child}, priority);
    program_.combine(worker.total, {execution.added});
    worker.has_added = true;
  }
  serve(index);
}

void Workers::visit(int index) {
  Worker& worker = workers_[index];
  Run* run = pool_->run();
  if (run == nullptr || !worker.running) return;
  const bool same_job = std::exchange(worker.was_visited, true);
  Commit commit = collect(worker, secures() && !same_job);
  commit.in_job = true;
  commit.same_job = same_job;
  if (secures() && !same_job) {
    commit.running = {worker.running->second, 1, wire::encode(std::vector{worker.running->first})};
  }
  run->crew().commit(index, std::move(commit));
}

// Neighbours of one priority share a parcel, in pairs, if there are many.
Commit Workers::collect(Worker& worker, bool with_total) {
  Commit commit;
  const bool pairs = worker.queue.size() > 8;
  worker.queue.drain([&](Job job, std::int64_t priority) {
    std::vector<Job> jobs;
    Parcel* last = commit.parcels.empty() ? nullptr : &commit.parcels.back();
    if (pairs && last != nullptr && last->count == 1 && last->priority == priority) {
      jobs = wire::decode<std::vector<Job>>(last->jobs);
      commit.parcels.pop_back();
    }
    jobs.push_back(job);
    commit.parcels.push_back(
        {priority, static_cast<std::uint32_t>(jobs.size()), wire::encode(jobs)});
  });
  if (with_total && std::exchange(worker.has_added, false))
    commit.total = wire::encode(worker.total);
  return commit;
}

Total Workers::combined(const std::vector<wire::Slice>& totals) const {
  Total sum;
  for (const wire::Slice& total : totals) program_.combine(sum, wire::decode<Total>(total));
  return sum;
}

}  // namespace skipring::sim::pool
