#pragma once

#include "protocol/host.hpp"

#include <atomic>
#include <mutex>

namespace skipring::runtime {

/// The views, as the application's threads see them. Thread-safe.
///
/// A view's messages flow as soon as the protocols enter it, so sends are checked against that
/// view. The application is shown a view only when its callbacks reach it.
class Membership {
 public:
  int rank() const { return rank_.load(); }
  int size() const { return size_.load(); }
  /// Whether a view has removed this rank.
  bool has_left() const { return has_left_.load(); }
  protocol::ViewChange shown() const;

  void enter(const protocol::ViewChange& change);
  void show(const protocol::ViewChange& change);
  /// The ranks from `size` on are about to leave.
  void refuse_from(int size);

  /// Whether all these processes are members of the view entered last.
  bool are_members(const std::vector<int>& processes) const;

  bool reaches(int rank) const {
    return rank >= 0 && (surely_reaches(rank) || reaches_beyond_gap(rank));
  }
  /// For a rank from 0. It takes no lock, and so knows only the ranks below the first gap.
  bool surely_reaches(int rank) const { return rank < all_reachable_below_.load(); }
  [[noreturn]] void throw_unreachable(int rank) const;

 private:
  bool reaches_beyond_gap(int rank) const;
  void update_reach();

  std::atomic<int> rank_ = -1;
  std::atomic<int> size_ = 0;
  std::atomic<int> all_reachable_below_ = 0;
  std::atomic<bool> has_left_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<const protocol::Layout> entered_;
  int refused_from_ = std::numeric_limits<int>::max();
  protocol::ViewChange shown_;
};

}  // namespace skipring::runtime
