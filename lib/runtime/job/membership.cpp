#include "runtime/job/membership.hpp"

namespace skipring::runtime {

protocol::ViewChange Membership::shown() const {
  const std::lock_guard lock(mutex_);
  return shown_;
}

void Membership::enter(const protocol::ViewChange& change) {
  const std::lock_guard lock(mutex_);
  entered_ = change.layout;
  if (change.resized) refused_from_ = std::numeric_limits<int>::max();
  update_reach();
  has_left_ = rank_ >= 0 && change.rank < 0;
  if (change.rank >= 0 && rank_.exchange(change.rank) < 0) {
    shown_ = change;
    size_ = change.layout->size();
  }
}

void Membership::show(const protocol::ViewChange& change) {
  const std::lock_guard lock(mutex_);
  shown_ = change;
  size_ = change.layout->size();
}

void Membership::refuse_from(int size) {
  const std::lock_guard lock(mutex_);
  if (size >= entered_->size()) return;
  refused_from_ = size;
  update_reach();
}

bool Membership::are_members(const std::vector<int>& processes) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(processes,
                             [this](int process) { return entered_->rank_of(process) >= 0; });
}

void Membership::update_reach() {
  int rank = 0;
  while (rank < refused_from_ && entered_->process_of(rank) >= 0) ++rank;
  all_reachable_below_ = rank;
}

bool Membership::reaches_beyond_gap(int rank) const {
  const std::lock_guard lock(mutex_);
  return rank < refused_from_ && entered_->process_of(rank) >= 0;
}

void Membership::throw_unreachable(int rank) const {
  const std::lock_guard lock(mutex_);
  const int size = std::max(size_.load(), entered_->size());
  if (rank < 0 || rank >= size) {
    throw Error(Errc::invalid_argument, "rank " + std::to_string(rank) +
                                            " is out of range: the service has ranks 0 to " +
                                            std::to_string(size - 1));
  }
  throw Error(Errc::rank_lost,
              "rank " + std::to_string(rank) + " has died or is leaving: view() lists the members");
}

}  // namespace skipring::runtime
