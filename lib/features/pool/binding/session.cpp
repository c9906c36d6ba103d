#include "features/pool/binding/session.hpp"

#include "threads/exceptions.hpp"
#include "threads/thread.hpp"

namespace skipring::features::pool {
namespace {

template <class Action>
struct AtScopeEnd {
  Action action;
  ~AtScopeEnd() { action(); }
};
template <class Action>
AtScopeEnd(Action) -> AtScopeEnd<Action>;

/// Spares the workers' cache lines a write.
template <class T>
void show(std::atomic<T>& shown, T value) {
  if (shown != value) shown = value;
}

}  // namespace

Session::Session(PoolDriver& driver, Pool& pool, const std::string& name, Workers workers)
    : driver_(driver),
      gate_(driver.context.gate),
      pool_(pool),
      name_(name),
      workers_(workers),
      seats_(workers.size()) {}

std::vector<std::byte> Session::run(std::uint64_t roots, const Label& label) {
  std::optional<Result> result = take_part(roots, label);
  if (!result) gate_.refuse();
  try {
    if (!result->fault) {
      gate_.set_likely_cause(std::nullopt);
      return combine(*workers_.front(), result->totals);
    }
  } catch (...) {
    result->fault = current_fault("combining the totals");
  }
  const Error error(result->fault->code, "WorkPool \"" + name_ + "\": " + result->fault->text);
  // If this rank fails over it, the slower ranks must get the same error.
  gate_.set_likely_cause(error);
  throw Error(error);
}

std::optional<Result> Session::take_part(std::uint64_t roots, const Label& label) {
  const int count = static_cast<int>(workers_.size());
  driver_.locked([&] {
    if (pool_.is_attended()) {
      throw Error(Errc::invalid_argument,
                  "run() of the WorkPool \"" + name_ +
                      "\" is under way on this rank: to add work to it, call spawn() in a job");
    }
    const Attendance attendance{count, roots, label()};
    driver_.add(*this);
    pool_.attend(name_, attendance);
  });
  const AtScopeEnd leave{[this] {
    driver_.locked([this] {
      pool_.leave();
      driver_.remove(*this);
    });
  }};
  driver_.poke();

  std::list<threads::CallbackThread> helpers;
  const AtScopeEnd dismiss_steward{[this] {
    const std::lock_guard lock(steward_mutex_);
    steward_ends_ = true;
    steward_wakes_.notify_one();
  }};
  try {
    helpers.emplace_back("skipring-pool", [this] { stand_by(); });
    for (int index = 1; index < count; ++index) {
      helpers.emplace_back("skipring-worker", [this, index] { serve(index); });
    }
  } catch (...) {
    gate_.fail("the WorkPool \"" + name_ +
               "\" cannot start its threads: " + threads::current_exception_text());
  }
  serve(0);
  return driver_.locked(
      [this] { return pool_.result() ? std::optional(*pool_.result()) : std::nullopt; });
}

void Session::serve(int index) noexcept {
  const runtime::Inside inside(gate_);
  try {
    std::optional<Commit> commit;
    while (true) {
      const Order order = next_order(index, std::move(commit));
      if (order.kind == Order::Kind::end) return;
      commit = carry_out(index, order);
    }
  } catch (...) {
    gate_.fail("the WorkPool \"" + name_ + "\" failed: " + threads::current_exception_text());
  }
}

Order Session::next_order(int index, std::optional<Commit> commit) {
  const detail::PoolWorker& worker = *workers_[index];
  bool has_news = commit.has_value();
  Order order = driver_.locked([&]() -> Order {
    if (is_cancelled_ || gate_.is_over()) return {Order::Kind::end};
    Run* run = pool_.run();
    if (run == nullptr) return pool_.next(index, std::nullopt);
    Crew& crew = run->crew();
    if (commit) crew.commit(index, std::move(*commit));
    if (worker.stop != nullptr && worker.stop->requested() && !crew.is_halted()) {
      crew.halt();
      has_news = true;
    }
    const bool was_busy = crew.is_busy(index);
    Order next = run->next(index, worker.top_priority());
    has_news |= crew.is_busy(index) != was_busy;
    // The last parcel may have been meant for an idle worker, for which more must now be asked.
    has_news |= next.parcel && !crew.top() && workers_.size() > 1;
    return next;
  });
  if (has_news) driver_.poke();
  return order;
}

std::optional<Commit> Session::carry_out(int index, const Order& order) {
  detail::PoolWorker& worker = *workers_[index];
  if (order.kind == Order::Kind::wait) {
    gate_.wait(runtime::topic::features, std::chrono::nanoseconds::max(), "run()",
               [this] { return has_orders_ || gate_.is_over(); });
    return std::nullopt;
  }
  if (order.kind == Order::Kind::combine) {
    Result sum;
    try {
      sum.totals = {wire::adopt(combine(worker, order.totals))};
    } catch (...) {
      sum.fault = current_fault("combining the totals");
    }
    driver_.locked([&] {
      if (Run* run = pool_.run()) run->combined(order.ticket, std::move(sum));
    });
    driver_.poke();
    return std::nullopt;
  }

  const char* doing = "packing";
  try {
    if (order.kind == Order::Kind::commit) return collect(worker);
    const observe::Trace::Span span(driver_.context.observer.trace.get(), "jobs");
    doing = "unpacking a job";
    if (order.parcel) load(worker, *order.parcel);
    doing = "a job";
    if (worker.size() > 0) worker.work();
    return std::nullopt;
  } catch (...) {
    worker.lock();
    worker.drop_jobs();
    fail(doing);
    return Commit{};
  }
}

void Session::stand_by() noexcept {
  const runtime::Inside inside(gate_);
  std::unique_lock lock(steward_mutex_);
  while (!steward_ends_) {
    const auto seat = std::ranges::find_if(seats_, &Seat::is_overdue);
    if (seat == seats_.end()) {
      steward_wakes_.wait(lock);
      continue;
    }
    seat->is_overdue = false;
    lock.unlock();
    visit(static_cast<int>(seat - seats_.begin()));
    lock.lock();
  }
}

// The visit lasts until the protocol has the commit, so that the worker's next one comes after it.
void Session::visit(int index) {
  detail::PoolWorker& worker = *workers_[index];
  if (!worker.try_visit()) return;
  try {
    const std::uint64_t job = worker.jobs_started;
    Commit commit = collect_in_job(worker, std::exchange(seats_[index].visited_job, job) == job);
    driver_.locked([&] {
      if (Run* run = pool_.run()) run->crew().commit(index, std::move(commit));
    });
  } catch (...) {
    fail("packing");
  }
  worker.end_visit();
  driver_.poke();
}

Fault Session::current_fault(const char* what) const {
  return {Errc::aborted, what + (" threw on rank " + std::to_string(gate_.membership.rank())) +
                             ": " + threads::current_exception_text()};
}

void Session::fail(const char* what) {
  Fault fault = current_fault(what);
  driver_.locked([&] {
    if (Run* run = pool_.run()) run->fail(std::move(fault));
  });
}

bool Session::show_changes() {
  Run* run = is_cancelled_ ? nullptr : pool_.run();
  constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  for (int index = 0; index < std::ssize(workers_); ++index) {
    show(workers_[index]->called, run == nullptr || run->crew().calls(index));
    if (run == nullptr) continue;
    show(workers_[index]->floor, run->crew().top().value_or(lowest));
    if (run->crew().take_overdue(index)) {
      const std::lock_guard lock(steward_mutex_);
      seats_[index].is_overdue = true;
      steward_wakes_.notify_one();
    }
  }
  const bool has_orders =
      run != nullptr ? run->has_order_for_idle() : is_cancelled_ || pool_.result() != nullptr;
  show(has_orders_, has_orders);
  return has_orders;
}

void Session::add_stats(Stats& stats) const {
  for (const auto& worker : workers_) {
    stats.jobs_run += worker->jobs_started;
    stats.jobs_held += worker->jobs_held;
  }
}

}  // namespace skipring::features::pool
