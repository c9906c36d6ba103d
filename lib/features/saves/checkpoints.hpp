// This rank's parts of the checkpoints that a save may choose.
//
// Invariant: a version that any rank has committed has been staged on all that took part. So if the
// ranks keep theirs from before they say how far they are, all have the latest that any has named.
#pragma once

#include "features/saves/format.hpp"

#include <map>

namespace skipring::features::saves {

/// A checkpoint that has been committed.
struct Milestone {
  std::uint64_t version = 0;
  int owners = 0;  ///< the ranks that have a local part
  RunCounts runs{};
  SKIPRING_FIELDS(version, owners, runs)
};

class Checkpoints {
 public:
  struct Parts {
    std::optional<Slice> global{}, local{};
  };

  /// Before the call that makes it, and again if that is repeated.
  void stage(std::uint64_t version, Parts parts) { parts_[version] = std::move(parts); }
  void commit(Milestone milestone) {
    restore(std::move(milestone));
    ++commits_;
  }
  /// Like commit(), for one that has come from a save.
  void restore(Milestone milestone) {
    latest_ = std::move(milestone);
    if (!keeps_all_) release();
  }

  std::uint64_t commits() const { return commits_; }
  /// Returns the latest. It and all that follow stay until release().
  const std::optional<Milestone>& hold() {
    keeps_all_ = true;
    return latest_;
  }
  Parts parts_of(std::uint64_t version) const {
    const auto found = parts_.find(version);
    return found == parts_.end() ? Parts{} : found->second;
  }
  void release() {
    keeps_all_ = false;
    if (latest_) parts_.erase(parts_.begin(), parts_.lower_bound(latest_->version));
  }

 private:
  std::map<std::uint64_t, Parts> parts_;
  std::optional<Milestone> latest_;
  std::uint64_t commits_ = 0;
  bool keeps_all_ = false;
};

}  // namespace skipring::features::saves
