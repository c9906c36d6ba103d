#include <skipring/inbox.hpp>

#include "runtime/inbox_queue.hpp"
#include "runtime/quiet_rounds.hpp"

namespace skipring {
namespace {

using runtime::InboxQueue;

template <class T>
InboxQueue<T>& queue_of(Inbox<T>& inbox) {
  runtime::refuse_in_forked_child();
  return static_cast<InboxQueue<T>&>(inbox);
}

/// What has arrived can be read before a failure is thrown.
template <class T>
void report_failure(const InboxQueue<T>& queue) {
  const runtime::Status& status = queue.gate().status;
  if (status.failed() && (queue.size() == 0 || queue.is_closed())) status.throw_if_failed();
}

}  // namespace

template <class T>
std::optional<T> Inbox<T>::try_pop() {
  std::optional<T> item(std::in_place);
  if (try_pop_bulk({&*item, 1}) == 0) item.reset();
  return item;
}

template <class T>
std::size_t Inbox<T>::try_pop_bulk(std::span<T> items) {
  InboxQueue<T>& queue = queue_of(*this);
  const std::size_t count = items.empty() || queue.is_closed() ? 0 : queue.take(items);
  if (count == 0) report_failure(queue);
  return count;
}

template <class T>
std::size_t Inbox<T>::lend(void* function, Visit visit) {
  InboxQueue<T>& queue = queue_of(*this);
  std::size_t count = 0;
  if (const std::size_t arrived = queue.size(); arrived > 0) {
    std::array<T, InboxQueue<T>::most_lent> room;
    while (count < arrived && !queue.is_closed()) {
      const typename InboxQueue<T>::Loan loan(
          queue, std::span(room).first(std::min(room.size(), arrived - count)));
      std::size_t seen = 0;
      try {
        visit(function, loan.items(), seen);
      } catch (...) {
        if (!queue.is_closed()) queue.leftovers.put_back(loan.items().subspan(seen));
        queue.count_returns(loan.items().size() - seen);
        throw;
      }
      if (seen == 0) break;
      count += seen;
    }
  }
  if (count == 0) report_failure(queue);
  return count;
}

template <class T>
std::optional<T> Inbox<T>::pop() {
  return pop_for(std::chrono::nanoseconds::max());
}

template <class T>
std::optional<T> Inbox<T>::pop_for(std::chrono::nanoseconds timeout) {
  if (auto item = try_pop()) return item;
  InboxQueue<T>& queue = queue_of(*this);
  runtime::Gate& gate = queue.gate();
  const auto deadline = threads::deadline_after(timeout);
  while (gate.wait(queue.topic(), timeout, "an inbox",
                   [&] { return queue.size() > 0 || gate.is_over() || queue.is_closed(); })) {
    const bool ended = gate.is_over();
    if (auto item = try_pop()) return item;
    if (queue.is_closed() || (ended && queue.size() == 0)) return try_pop();
    timeout = deadline - threads::Clock::now();
  }
  return std::nullopt;
}

template <class T>
std::optional<T> Inbox<T>::pop_until_quiet() {
  InboxQueue<T>& queue = queue_of(*this);
  runtime::QuietRounds::Waiter waiter(queue.quiet_rounds());
  while (true) {
    // The end of a round is published before any message of the next, so it is looked at after the
    // count of arrivals and before the queue.
    const bool ended = queue.gate().is_over();
    const std::uint64_t arrivals = queue.arrivals();
    if (waiter.take_end()) return std::nullopt;
    if (auto item = try_pop()) return item;
    if (queue.size() > 0 && !queue.is_closed()) continue;
    if (ended) return std::nullopt;
    waiter.wait(queue, arrivals);
  }
}

template <class T>
void Inbox<T>::close() {
  queue_of(*this).drop_all();
}

template class Inbox<Message>;
template class Inbox<Decision>;

}  // namespace skipring
