#pragma once

#include "protocol/types.hpp"

#include <map>

namespace skipring::protocol {

/// The work in flight on this rank, by generation, and counters that move whenever it does
/// anything.
class Workload {
 public:
  /// The generation of what `cause` begins now. A thread that works under a hold cannot say so,
  /// so the application's calls count with the oldest hold.
  Generation generation_of(Generation cause) const {
    if (cause != from_application) return cause;
    return holds_.empty() ? current_ : std::min(current_, holds_.begin()->first);
  }

  void touch(Generation generation) {
    ++(generation == in_background ? background_activity_ : activity_);
    if (generation <= due_) ++due_activity_;
  }
  /// Something that `cause` began is happening now. Returns its generation.
  Generation note(Generation cause) {
    const Generation generation = generation_of(cause);
    touch(generation);
    return generation;
  }
  void begin(Generation generation) {
    ++work_[generation];
    touch(generation);
  }
  void end(Generation generation) {
    drop(work_, generation);
    touch(generation);
  }

  /// Holds do not inherit from each other: overlapping ones would keep a quiesce from ending.
  Generation begin_hold(Generation cause) {
    const Generation generation = cause == from_application ? current_ : cause;
    ++holds_[generation];
    begin(generation);
    return generation;
  }
  void end_hold(Generation generation) {
    drop(holds_, generation);
    end(generation);
  }

  bool busy() const { return !work_.empty(); }
  bool has_holds() const { return !holds_.empty(); }
  std::uint64_t activity() const { return activity_; }
  std::uint64_t all_activity() const { return activity_ + background_activity_; }

  // The same, for the generations that the oldest unfinished quiesce covers.
  bool due_busy() const { return busy() && work_.begin()->first <= due_; }
  std::uint64_t due_activity() const { return due_activity_; }

  void quiesce_called() { ++current_; }
  bool quiesce_pending() const { return current_ > due_; }
  Generation quiesces_ended() const { return due_; }
  void set_quiesces_ended(Generation count) {
    due_ = count;
    current_ = std::max(current_, count);
  }

 private:
  using Counts = std::map<Generation, std::size_t>;
  static void drop(Counts& counts, Generation generation) {
    const auto found = counts.find(generation);
    if (--found->second == 0) counts.erase(found);
  }

  Counts work_;
  Counts holds_;
  Generation current_ = 0;
  Generation due_ = 0;
  std::uint64_t activity_ = 0;
  std::uint64_t background_activity_ = 0;
  std::uint64_t due_activity_ = 0;
};

}  // namespace skipring::protocol
