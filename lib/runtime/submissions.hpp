// The way from all other threads to the progress thread.
#pragma once

#include "protocol/types.hpp"
#include "runtime/queue.hpp"
#include "transport/doorbell.hpp"

#include <skipring/future.hpp>

#include <deque>
#include <variant>

namespace skipring::runtime {

class Engine;
using Promise = std::shared_ptr<detail::FutureState>;

struct Send {
  Payload payload;
  int destination;
  int channel;
};

struct Propose {
  protocol::Motion motion;
  Promise promise;  ///< null for a poll
  transport::Clock::time_point submitted;
};

struct Judged {
  ProposalId id;
  Vote vote;
};

/// Anything less frequent. It runs on the progress thread, unless the service has ended first.
struct Command {
  std::function<void(Engine&, protocol::Generation)> run;
  Promise promise{};  ///< fails if it does not run
  bool runs_after_end = false;
};

struct Submission {
  std::uint64_t ticket = 0;
  protocol::Generation cause = protocol::from_application;
  std::variant<std::monostate, Send, Propose, Judged, Command> what{};
};

/// ConcurrentQueue keeps no order between threads, so each submission takes a ticket, and the
/// progress thread takes them in the order of their tickets.
class Submissions {
 public:
  /// Any thread. `admit()` runs after the ticket is taken: whoever changes its answer and then
  /// submits comes after all that it let through. If it is true, `make()` gives what to submit.
  template <class Make, class Admit>
  bool push(Make make, protocol::Generation cause, Admit admit) {
    const std::uint64_t ticket = issued_.fetch_add(1);
    const bool admitted = admit();
    try {
      using What = decltype(Submission::what);
      constexpr auto type = std::in_place_type<std::invoke_result_t<Make>>;
      queue_.push({ticket, cause, admitted ? What(type, InPlace<Make>{make}) : What()});
    } catch (...) {
      broken_ = true;
      bell_.ring();
      throw;
    }
    bell_.ring();
    return admitted;
  }

  /// The progress thread. Calls `take(Submission&)` in order, and returns how many it moved.
  template <class Take>
  std::size_t drain(Take take) {
    constexpr std::size_t most = 4096;
    if (!pending()) return 0;
    std::uint64_t next = taken_.load(std::memory_order_relaxed);  // only this thread writes it
    std::size_t count = queue_.pop(most, [&](Submission&& submission) {
      const std::uint64_t distance = submission.ticket - next;
      if (distance > 0 || !early_.empty()) {
        if (early_.size() <= distance) early_.resize(distance + 1);
        early_[distance] = std::move(submission);
        return;
      }
      ++next;
      take(submission);
    });
    while (!early_.empty() && early_.front()) {
      ++next;
      ++count;
      take(*early_.front());
      early_.pop_front();
    }
    taken_.store(next, std::memory_order_relaxed);
    return count;
  }

  /// Whether a ticket is out. Its submission may not be in the queue yet.
  bool pending() const { return size() > 0; }
  /// Whether a submission is in the queue.
  bool has_arrivals() const { return queue_.size() > 0; }
  std::uint64_t size() const {
    const std::uint64_t taken = taken_.load();
    return issued_.load() - taken;
  }
  /// Whether a ticket will never come, because memory ran out.
  bool broken() const { return broken_; }

 private:
  /// Lets `make()` build its result where it is wanted: in a flood, each move of it counts.
  template <class Make>
  struct InPlace {
    Make& make;
    operator std::invoke_result_t<Make>() const { return make(); }
  };

  alignas(64) std::atomic<std::uint64_t> issued_ = 0;
  transport::Doorbell& bell_ = transport::Doorbell::own();
  alignas(64) Queue<Submission> queue_;
  alignas(64) std::atomic<std::uint64_t> taken_ = 0;
  std::atomic<bool> broken_ = false;
  std::deque<std::optional<Submission>> early_;  // by distance from the next ticket
};

}  // namespace skipring::runtime
