#include "runtime/quiet_rounds.hpp"

#include "runtime/inbox_queue.hpp"

namespace skipring::runtime {

QuietRounds::Waiter::Waiter(QuietRounds& rounds) : rounds_(rounds) {
  if (rounds.has_waiter_.exchange(true)) {
    throw Error(Errc::invalid_argument,
                "another thread of this rank is in pop_until_quiet(): only one may be. Let the "
                "others take their work from that thread, under a hold()");
  }
}

bool QuietRounds::Waiter::take_end() {
  const std::uint64_t ended = rounds_.ended_;
  if (std::exchange(rounds_.returned_, ended) == ended) return false;
  if (ended % 2 == 0) return true;
  throw Error(Errc::mismatch,
              "ranks wait in pop_until_quiet() on different inboxes: all must use the same one");
}

void QuietRounds::Waiter::wait(const InboxBase& inbox, std::uint64_t arrivals) {
  Gate& gate = rounds_.gate_;
  const std::uint64_t round = rounds_.returned_;
  Gate::check_may_wait("pop_until_quiet()");
  gate.tell([&rounds = rounds_, &inbox, arrivals, round](Generation) {
    if (round != rounds.ended_) return;
    rounds.awaited_ = &inbox;
    rounds.awaited_arrivals_ = arrivals;
    rounds.node_.workload().touch(protocol::from_application);
  });
  gate.wait(inbox.topic(), std::chrono::nanoseconds::max(), "an inbox", [&] {
    return inbox.arrivals() != arrivals || rounds_.ended_ != round || gate.is_over();
  });
}

std::optional<int> QuietRounds::awaited_inbox() const {
  if (awaited_ == nullptr || awaited_->arrivals() != awaited_arrivals_) return std::nullopt;
  return awaited_->number();
}

void QuietRounds::end_round(bool mismatch) {
  ended_ = (ended_ / 2 + 1) * 2 + (mismatch ? 1 : 0);
  if (awaited_ != nullptr) gate_.announce(awaited_->topic());
  awaited_ = nullptr;
}

}  // namespace skipring::runtime
