#pragma once

#include <skipring/error.hpp>

#include "runtime/job/fork.hpp"

#include <atomic>
#include <memory>
#include <mutex>

namespace skipring::runtime {

/// Why a service failed. Thread-safe.
class Failure {
 public:
  explicit Failure(Error error) : error_(std::move(error)) { ++unseen_; }

  const Error& error() const { return error_; }
  void mark_seen() {
    if (sightings_++ == 0) --unseen_;
  }
  /// One of its exceptions has left a callback, so no code of the application has handled it.
  void mark_swallowed() {
    int before = sightings_;
    while (before > 0 && !sightings_.compare_exchange_weak(before, before - 1)) {
    }
    if (before == 1) ++unseen_;
  }
  [[noreturn]] void raise() {
    mark_seen();
    throw Error(error_);
  }

  /// Whether a service of this process failed without the application ever getting an exception.
  static bool any_unseen() { return unseen_ > 0; }

 private:
  static inline std::atomic<int> unseen_ = 0;
  Error error_;
  std::atomic<int> sightings_ = 0;
};

/// Where a service stands in its life. It only moves forward. Thread-safe.
class Status {
 public:
  enum class Phase {
    open,
    shutting_down,  ///< only callbacks may submit
    leaving,        ///< a resize is removing this rank: nobody may submit
    failing,
    ended,   ///< the protocols have stopped, and nothing more will arrive
    forked,  ///< this is the child of a fork, which has none of the service's threads
  };

  Phase phase() const { return phase_.load(); }
  /// Returns false if it was there or beyond already.
  bool advance(Phase next) {
    Phase now = phase();
    while (now < next && !phase_.compare_exchange_weak(now, next)) {
    }
    return now < next;
  }

  void begin_leaving() {
    removed_ = true;
    advance(Phase::leaving);
  }
  /// Whether a resize is removing this rank, or has removed it.
  bool removed() const { return removed_.load(); }

  /// Whether shutdown is over on this rank, and none of the service's threads is left.
  bool finished() const { return finished_.load(); }
  void finish() { finished_ = true; }

  /// The first failure stands. Returns whether this was it.
  bool fail(const Error& error) {
    const std::lock_guard lock(mutex_);
    if (failure_) return false;
    failure_ = std::make_shared<Failure>(error);
    failed_ = true;
    advance(Phase::failing);
    return true;
  }
  bool failed() const { return failed_.load(); }
  /// Null if there is none.
  std::shared_ptr<Failure> failure() const { return failed() ? failure_ : nullptr; }
  void throw_if_failed() const {
    if (failed()) failure_->raise();
  }

  /// Throws the reason why the service takes no more submissions.
  [[noreturn]] void refuse() const {
    refuse_in_forked_child();
    throw_if_failed();
    throw Error(Errc::closed,
                "the service is closed: shutdown() has been called, or a resize has removed this "
                "rank. Its inboxes can still be read");
  }

 private:
  std::atomic<Phase> phase_ = Phase::open;
  std::atomic<bool> removed_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> finished_ = false;
  std::mutex mutex_;
  std::shared_ptr<Failure> failure_;
};

}  // namespace skipring::runtime
