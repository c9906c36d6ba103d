#pragma once

#include <skipring/proposal.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <span>

namespace skipring {

/// A lock-free queue of what has arrived. Any number of threads may read it; each item goes to one
/// of them. If the service fails, what has arrived can still be read, and then each call throws.
template <class T>
class SKIPRING_API Inbox {
 public:
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;

  /// The next item, if there is one. Does not wait.
  std::optional<T> try_pop();
  /// Fills the front of `items` and returns how many it filled. Does not wait.
  std::size_t try_pop_bulk(std::span<T> items);
  /// Calls `visit(const T&)` for each item that has arrived, and returns their number. The fastest
  /// way to read: items are lent, and only one that `visit` copies costs memory. If `visit` throws,
  /// the items after that one stay in the inbox. Does not wait.
  template <class F>
  std::size_t drain(F visit) {
    return lend(std::addressof(visit),
                [](void* function, std::span<const T> items, std::size_t& seen) {
                  while (seen < items.size()) (*static_cast<F*>(function))(items[seen++]);
                });
  }
  /// Waits for an item. Empty once the inbox is closed, or the service has shut down and nothing is
  /// left.
  std::optional<T> pop();
  /// Like pop(), and also empty after `timeout`.
  std::optional<T> pop_for(std::chrono::nanoseconds timeout);
  template <class Rep, class Period>
  std::optional<T> pop_for(std::chrono::duration<Rep, Period> timeout) {
    return pop_for(detail::saturate(timeout));
  }
  /// Waits for an item. Returns empty, on all ranks, when they all wait here and nothing is in
  /// flight; the next call starts a new round. Collective: one thread per rank, the same inbox.
  std::optional<T> pop_until_quiet();
  /// Drops what is there and all that comes later, so that this inbox slows no sender.
  void close();

 protected:
  Inbox() = default;
  ~Inbox() = default;

 private:
  using Visit = void (*)(void* function, std::span<const T> items, std::size_t& seen);
  std::size_t lend(void* function, Visit visit);
};

extern template class Inbox<Message>;
extern template class Inbox<Decision>;

}  // namespace skipring
