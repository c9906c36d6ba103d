#include "features/pool/crew.hpp"

namespace skipring::features::pool {
namespace {

// The pause between two asks that find nothing to spare doubles, from patience / 8 on.
constexpr int most_doublings = 8;

// A death loses little of a short run, and a long one spends little on securing.
Time securing_interval(Time age, Time patience) {
  return std::clamp(age / 8, 20 * patience, 1000 * patience);
}

constexpr std::size_t most_loot_parcels = 4096;
constexpr std::size_t most_loot_bytes = 4 << 20;

}  // namespace

Order Crew::next(int worker, std::optional<std::int64_t> own) {
  Worker& self = workers_[worker];
  if (self.busy && calls(worker)) return {Order::Kind::commit};
  if (!pauses() && top() > own) {
    const ParcelId id = waiting_.extract(std::prev(waiting_.end())).value().second;
    const Parcel& parcel = journal_.own().parcels.at(id);
    jobs_waiting_ -= parcel.count;
    self.taken.push_back(id);
    if (!std::exchange(self.busy, true)) ++busy_;
    return {Order::Kind::work, parcel};
  }
  if (own) return {Order::Kind::work};
  return {self.busy ? Order::Kind::commit : Order::Kind::wait};
}

void Crew::commit(int worker, Commit commit) {
  Worker& self = workers_[worker];
  ++commits_;
  self.asked = self.overdue = false;
  if (!commit.same_job) self.silent_since.reset();
  if (!commit.in_job) {
    if (std::exchange(self.busy, false)) --busy_;
    if (commit.parcels.empty()) renew_demand();
  }
  if (abandoned_) return;

  Step step;
  if (!commit.in_job || commit.running) step.removed = std::exchange(self.taken, {});
  for (Parcel& parcel : commit.parcels) {
    add(step.added.emplace_back(journal_.make_id(), parcel).first, parcel);
  }
  if (commit.running) {
    self.taken.push_back(step.added.emplace_back(journal_.make_id(), *commit.running).first);
  }
  if (commit.total) step.total = {{peers_.process, worker}, *commit.total};
  if (!step.removed.empty() || !step.added.empty() || step.total) journal_.record(std::move(step));
}

std::optional<std::int64_t> Crew::top() const {
  return waiting_.empty() ? std::nullopt : std::optional(waiting_.rbegin()->first);
}

void Crew::add(ParcelId id, const Parcel& parcel) {
  waiting_.emplace_hint(waiting_.end(), parcel.priority, id);
  jobs_waiting_ += parcel.count;
}

// In a tree search the oldest jobs are the largest, so the count of every n-th ends at the oldest.
std::vector<ParcelId> Crew::take_share(std::size_t shares) {
  std::vector<ParcelId> share;
  std::size_t bytes = 0;
  auto after = std::prev(waiting_.end(), static_cast<std::ptrdiff_t>(idle()));
  for (std::size_t below = waiting_.size() - idle(); below-- > 0;) {
    if (below % shares != 0) {
      --after;
      continue;
    }
    const ParcelId id = waiting_.extract(std::prev(after)).value().second;
    const Parcel& parcel = journal_.own().parcels.at(id);
    jobs_waiting_ -= parcel.count;
    bytes += parcel.jobs.size();
    share.push_back(id);
    if (share.size() == most_loot_parcels || bytes >= most_loot_bytes) break;
  }
  std::ranges::reverse(share);
  return share;
}

void Crew::renew_demand() {
  fruitless_asks_ = 0;
  next_ask_ = {};
}

bool Crew::is_hungry() const {
  return idle() > 0 && waiting_.empty() && !pauses() && (!is_busy() || fruitless_asks_ > 1);
}

void Crew::advance(Time now, bool has_thieves) {
  now_ = now;
  deadline_ = never;
  if (!is_busy() || pauses()) return;
  if (!started_) {
    started_ = now;
    next_securing_ = now + securing_interval({}, peers_.patience);
  }

  if (peers_.secures()) {
    if (now >= next_securing_) ask(now);
    deadline_ = next_securing_;
  }
  if (waiting_.size() < idle() + (has_thieves ? 1 : 0)) {
    if (now >= next_ask_) {
      ask(now);
      next_ask_ = now + peers_.patience * (1 << fruitless_asks_) / 8 + Time(1);
      fruitless_asks_ = std::min(fruitless_asks_ + 1, most_doublings);
    }
    deadline_ = std::min(deadline_, next_ask_);
  }
  for (Worker& worker : workers_) {
    if (!worker.asked) continue;
    if (now >= worker.due) {
      worker.overdue = true;
      worker.due = now + 4 * peers_.patience;
    }
    deadline_ = std::min(deadline_, worker.due);
  }
}

void Crew::ask(Time now) {
  next_securing_ = now + securing_interval(now - *started_, peers_.patience);
  for (Worker& worker : workers_) {
    if (!worker.busy || std::exchange(worker.asked, true)) continue;
    worker.due = now + peers_.patience;
    if (!worker.silent_since) worker.silent_since = now;
  }
}

bool Crew::is_stuck_for(Time time) const {
  return is_busy() && std::ranges::all_of(workers_, [&](const Worker& worker) {
           return !worker.busy || pauses() ||
                  (worker.silent_since && now_ - *worker.silent_since >= time);
         });
}

}  // namespace skipring::features::pool
