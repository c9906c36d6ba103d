#include "features/pool/binding/driver.hpp"

#include "features/pool/binding/session.hpp"

namespace skipring::features::pool {

PoolDriver::PoolDriver(const runtime::Context& shared, objects::Directory& names,
                       best::Entries& offers)
    : context(shared), directory(names), pools_(offers, Pools::usual_patience, tracer()) {}

Pools::Note PoolDriver::tracer() {
  if (!context.observer.trace) return nullptr;
  return [this](ObjectId pool, const char* event, std::uint64_t jobs, int rank) {
    context.observer.trace->note("pool", event, names_[pool],
                                 {{"jobs", static_cast<std::int64_t>(jobs)}, {"rank", rank}});
  };
}

PoolDriver::Lock::~Lock() {
  bool wakes = false;
  for (Session* session : driver_.sessions_) wakes |= session->show_changes();
  driver_.mutex_.unlock();
  if (wakes) driver_.context.gate.signal.notify(runtime::topic::features);
}

Pool& PoolDriver::open(ObjectId id, std::string name) {
  const std::lock_guard lock(mutex_);
  is_used_ = true;
  names_[id] = std::move(name);
  return pools_.pool(id);
}

void PoolDriver::mark(std::uint64_t checkpoint) {
  const std::lock_guard lock(mutex_);
  pools_.mark(checkpoint);
}

std::vector<CallCount> PoolDriver::skip_to(std::uint64_t checkpoint) {
  const std::lock_guard lock(mutex_);
  return pools_.skip_to(checkpoint);
}

std::vector<Excerpt> PoolDriver::take_cut(std::uint64_t number) {
  const std::lock_guard lock(mutex_);
  return pools_.take_cut(number);
}

void PoolDriver::on_share(const ShareTicket& ticket, const Share& share) {
  const Lock lock(*this);
  pools_.on_share(ticket, share);
}

void PoolDriver::remove(Session& session) {
  std::erase(sessions_, &session);
  Stats stats;
  session.add_stats(stats);
  jobs_run_ += stats.jobs_run;
}

void PoolDriver::add_stats(Stats& stats) const {
  const std::lock_guard lock(mutex_);
  const Counts& counts = pools_.counts();
  stats.jobs_run = jobs_run_;
  stats.jobs_stolen = counts.jobs_stolen;
  stats.jobs_given = counts.jobs_given;
  stats.jobs_run_again = counts.jobs_run_again;
  stats.jobs_held = pools_.jobs_waiting();
  stats.steal_attempts = counts.steal_attempts;
  stats.steals = counts.steals;
  for (const Session* session : sessions_) session->add_stats(stats);
}

void PoolDriver::on_view(const protocol::ViewChange& change) {
  const Lock lock(*this);
  pools_.attach(port());
  pools_.on_view(change);
}

void PoolDriver::on_messages(const protocol::Delivery& delivery) {
  const Lock lock(*this);
  is_used_ = true;
  pools_.on_messages(delivery);
}

void PoolDriver::on_ending(protocol::Ending ending) {
  const Lock lock(*this);
  pools_.on_ending(ending);
  if (ending != protocol::Ending::service) return;
  for (Session* session : sessions_) session->cancel();
}

bool PoolDriver::ready_for_resize(const View& next) {
  const Lock lock(*this);
  return pools_.ready_for_resize(next);
}

void PoolDriver::advance(Time now) {
  if (!is_used_) return;
  const Lock lock(*this);
  pools_.advance(now);
  deadline_ = pools_.next_deadline();
}

void PoolDriver::add_stalls(std::vector<protocol::Stall>& stalls) const {
  const std::lock_guard lock(mutex_);
  pools_.add_stalls(stalls);
}

protocol::Clue PoolDriver::follow(const protocol::Query& query) const {
  const std::lock_guard lock(mutex_);
  return pools_.follow(query);
}

Slice PoolDriver::save() const {
  const std::lock_guard lock(mutex_);
  return pools_.save();
}

void PoolDriver::load(const Slice& state) {
  const Lock lock(*this);
  is_used_ = true;
  pools_.attach(port());
  pools_.load(state);
}

}  // namespace skipring::features::pool
