#include "runtime/core.hpp"
#include "runtime/engine.hpp"

namespace skipring {
namespace {

using runtime::Mailbox;
using runtime::Status;

template <class T>
Mailbox<T>& mailbox_of(Inbox<T>& inbox) {
  return static_cast<Mailbox<T>&>(inbox);
}

bool has_ended(const detail::Core& core) { return core.status().phase() >= Status::Phase::failing; }

/// Marks the one thread of this rank that is in pop_until_quiet().
class QuietWaiter {
 public:
  explicit QuietWaiter(runtime::Mailboxes& mailboxes) : present_(mailboxes.has_quiet_waiter) {
    if (present_.exchange(true)) {
      throw Error(Errc::invalid_argument,
                  "another thread of this rank is in pop_until_quiet(): only one may be. Let the "
                  "others take their work from that thread, under a hold()");
    }
  }
  QuietWaiter(const QuietWaiter&) = delete;
  QuietWaiter& operator=(const QuietWaiter&) = delete;
  ~QuietWaiter() { present_ = false; }

 private:
  std::atomic<bool>& present_;
};

}  // namespace

template <class T>
std::optional<T> Inbox<T>::try_pop() {
  runtime::refuse_in_forked_child();
  Mailbox<T>& mailbox = mailbox_of(*this);
  std::optional<T> item(std::in_place);
  if (!mailbox.take(*item)) {
    if (mailbox.core().status().failed() && mailbox.size() == 0) mailbox.core().status().refuse();
    item.reset();
  }
  return item;
}

template <class T>
std::size_t Inbox<T>::try_pop_bulk(std::span<T> items) {
  runtime::refuse_in_forked_child();
  Mailbox<T>& mailbox = mailbox_of(*this);
  const std::size_t count = items.empty() ? 0 : mailbox.take(items);
  if (count == 0 && mailbox.size() == 0) mailbox.core().status().throw_if_failed();
  return count;
}

template <class T>
std::optional<T> Inbox<T>::pop() {
  return pop_for(std::chrono::nanoseconds::max());
}

template <class T>
std::optional<T> Inbox<T>::pop_for(std::chrono::nanoseconds timeout) {
  if (auto item = try_pop()) return item;
  Mailbox<T>& mailbox = mailbox_of(*this);
  detail::Core& core = mailbox.core();
  const auto deadline = runtime::deadline_after(timeout);
  while (core.wait(runtime::topic::inbox(mailbox.number()), timeout, "an inbox",
                   [&] { return mailbox.size() > 0 || has_ended(core); })) {
    const bool ended = has_ended(core);
    if (auto item = try_pop()) return item;
    if (ended && mailbox.size() == 0) return try_pop();
    timeout = deadline - runtime::Clock::now();
  }
  return std::nullopt;
}

template <class T>
std::optional<T> Inbox<T>::pop_until_quiet() {
  runtime::refuse_in_forked_child();
  Mailbox<T>& mailbox = mailbox_of(*this);
  detail::Core& core = mailbox.core();
  runtime::Mailboxes& all = core.mailboxes();
  const QuietWaiter waiter(all);
  const std::uint64_t round = all.quiet_round_returned;
  while (true) {
    // The end of a round is published before any message of the next, so it is looked at after the
    // count of arrivals and before the queue.
    const bool ended = has_ended(core);
    const std::uint64_t arrivals = mailbox.arrivals();
    if (const std::uint64_t now = all.quiet_round; now != round) {
      all.quiet_round_returned = now;
      if (now % 2 == 0) return std::nullopt;
      throw Error(
          Errc::mismatch,
          "ranks wait in pop_until_quiet() on different inboxes: all must use the same one");
    }
    if (auto item = try_pop()) return item;
    if (mailbox.size() > 0) continue;
    if (ended) return std::nullopt;

    core.check_may_wait("pop_until_quiet()");
    core.tell([&mailbox, arrivals, round](runtime::Engine& engine, protocol::Generation) {
      engine.await_quiet(mailbox, arrivals, round);
    });
    core.wait(
        runtime::topic::inbox(mailbox.number()), std::chrono::nanoseconds::max(), "an inbox", [&] {
          return mailbox.arrivals() != arrivals || all.quiet_round != round || has_ended(core);
        });
  }
}

template class Inbox<Message>;
template class Inbox<Decision>;

}  // namespace skipring
