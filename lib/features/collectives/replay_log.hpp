// Invariant: the log holds the last result, and its share of the results that a replay needs:
// those up to the first load_checkpoint(), and those since the last checkpoint.
#pragma once

#include "features/collectives/messages.hpp"

#include <map>

namespace skipring::features::collectives {

/// One rank's part of a checkpoint.
struct Snapshot {
  Label label;
  std::optional<Slice> global;
  std::function<std::vector<std::byte>()> serialize;  ///< of a lazy one, until it has run
  std::map<int, Slice> locals;                        ///< by owner

  /// Runs the lazy function if need be. None if the model is out of reach.
  const std::optional<Slice>& materialize();
};

struct Retention {
  std::optional<int> result_copies;  ///< none: every rank
  /// Bounds the results from before load_checkpoint(), which no checkpoint frees.
  std::size_t startup_limit_bytes = SIZE_MAX;
};

/// All that a joining rank has gathered.
struct Inheritance {
  Position completed = 0;
  std::optional<Position> loaded_at;
  Snapshot checkpoint;
  std::map<Position, Result> results;
};

/// Whether a replay can come to the call at `position`.
inline bool is_replayed(Position position, std::optional<Position> loaded_at, const Label& label) {
  return !loaded_at || position <= *loaded_at || position >= label.resume;
}

/// What one rank remembers of the calls that have ended.
class ReplayLog {
 public:
  explicit ReplayLog(const Place& place) : place_(place) { checkpoint_.global.emplace(); }

  void set_retention(const Retention& retention) { retention_ = retention; }
  Position completed() const { return completed_; }
  std::optional<Position> loaded_at() const { return loaded_at_; }
  Snapshot& checkpoint() { return checkpoint_; }
  /// The checkpoint of the call at completed(), which commits if that call succeeds.
  std::optional<Snapshot>& staged() { return staged_; }
  std::size_t results_kept() const { return results_.size(); }
  const Result& last() const { return last_; }

  bool shares_out_results() const { return retention_.result_copies.has_value(); }
  /// Whether this view makes that result this rank's to keep, and it has not got it.
  bool lacks(Position position) const { return !results_.contains(position) && is_due(position); }
  bool has_local(Position resume, int owner) const;

  /// Ends the call at completed().
  void append(const Result& result);
  /// Starts from what other ranks have completed.
  void inherit(const Inheritance& inheritance);
  /// Takes the copies that a rank which knows its place has fetched.
  void restock(const Inheritance& inheritance);
  /// The place has changed. Ranks that a resize removes take their local parts along.
  void on_view();

  Catalogue catalogue() const;
  /// Answers a request for things in the catalogue. It leaves out local parts that it lacks.
  void serve(const Fetch& fetch, const std::function<void(const Goods&)>& send) const;

 private:
  bool is_due(Position position) const;
  bool is_staged(Position resume) const { return staged_ && staged_->label.resume == resume; }
  void keep(Position position, const Result& result);

  const Place& place_;
  Retention retention_;
  Position completed_ = 0;
  std::optional<Position> loaded_at_;
  Result last_;
  std::map<Position, Result> results_;
  std::size_t startup_bytes_ = 0;
  Snapshot checkpoint_;
  std::optional<Snapshot> staged_;
};

}  // namespace skipring::features::collectives
