// The queues behind Inbox<T>. The progress thread fills them; any thread reads.
#pragma once

#include <skipring/inbox.hpp>

#include "runtime/gate.hpp"
#include "threads/queue.hpp"

#include <deque>

namespace skipring::runtime {

class QuietRounds;

/// The number of the inbox of decisions, after those of the channels.
inline constexpr int decisions_inbox = protocol::user_channels;

/// What does not depend on the type of the items.
class InboxBase {
 public:
  InboxBase(Gate& gate, QuietRounds& rounds, int number)
      : gate_(gate), rounds_(rounds), number_(number) {}

  Gate& gate() const { return gate_; }
  QuietRounds& quiet_rounds() const { return rounds_; }
  int number() const { return number_; }
  Topics topic() const { return topic::inbox(number_); }
  bool is_closed() const { return closed_.load(); }
  /// How many items have ever been put in. Each is in the queue before it counts.
  std::uint64_t arrivals() const { return arrivals_.load(); }

  /// Any thread: items that were lent have come back.
  void count_returns(std::size_t count) {
    arrivals_.fetch_add(count);
    gate_.signal.notify(topic());
  }

 protected:
  void count_arrivals(std::size_t count) {
    arrivals_.fetch_add(count);
    gate_.announce(topic());
  }
  void mark_closed() {
    closed_ = true;
    gate_.signal.notify(topic());
  }

 private:
  Gate& gate_;
  QuietRounds& rounds_;
  int number_;
  std::atomic<bool> closed_ = false;
  alignas(64) std::atomic<std::uint64_t> arrivals_ = 0;
};

/// The items that a drain had taken when its function threw. They come before those in the queue.
/// Only this rare case takes a lock.
template <class T>
class Leftovers {
 public:
  std::size_t size() const { return size_.load(); }

  void put_back(std::span<const T> items) {
    const std::lock_guard lock(mutex_);
    items_.insert(items_.begin(), items.begin(), items.end());
    size_ = items_.size();
  }
  std::size_t take(std::span<T> items) {
    if (size() == 0) [[likely]] {
      return 0;
    }
    const std::lock_guard lock(mutex_);
    const std::size_t count = std::min(items.size(), items_.size());
    for (T& item : items.first(count)) {
      item = std::move(items_.front());
      items_.pop_front();
    }
    size_ = items_.size();
    return count;
  }
  void clear() {
    const std::lock_guard lock(mutex_);
    items_.clear();
    size_ = 0;
  }

 private:
  std::atomic<std::size_t> size_ = 0;
  std::mutex mutex_;
  std::deque<T> items_;
};

template <class T>
class InboxQueue;

/// Takes whole batches. So that readers need no lock to share one, the queue holds a ticket for
/// each of its messages, and the reader of the last frees the batch and its charge.
template <>
class InboxQueue<Message> final : public Inbox<Message>, public InboxBase {
  struct Parcel;
  struct Ticket {
    Parcel* parcel;
    std::uint32_t offset;
    std::uint32_t size;
  };

 public:
  static constexpr std::size_t most_lent = 128;

  /// Messages that stay valid until it ends.
  class Loan {
   public:
    Loan(InboxQueue& queue, std::span<Message> room);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { queue_.redeem({tickets_.data(), ticket_count_}); }

    std::span<const Message> items() const { return items_; }

   private:
    InboxQueue& queue_;
    std::span<Message> items_;
    std::size_t ticket_count_ = 0;
    std::array<Ticket, most_lent> tickets_;
  };

  /// `on_room` runs on a reader's thread, when the inbox has room after is_full() said otherwise.
  InboxQueue(Gate& gate, QuietRounds& rounds, int number, std::uint64_t limit_bytes, Task on_room);
  ~InboxQueue();

  // The progress thread.
  void push(const protocol::Delivery& delivery);
  bool is_full();

  std::size_t take(std::span<Message> messages);
  std::size_t size() const { return queue_.size() + leftovers.size(); }
  void drop_all();

  Leftovers<Message> leftovers;

 private:
  void redeem(std::span<const Ticket> tickets) noexcept;
  void discard();

  const std::uint64_t limit_bytes_;
  const Task on_room_;
  threads::Queue<Ticket> queue_;
  alignas(64) std::atomic<std::uint64_t> unread_charge_ = 0;
  std::atomic<bool> awaits_room_ = false;
};

template <>
class InboxQueue<Decision> final : public Inbox<Decision>, public InboxBase {
 public:
  static constexpr std::size_t most_lent = 16;

  class Loan {
   public:
    Loan(InboxQueue& queue, std::span<Decision> room) : items_(room.first(queue.take(room))) {}
    std::span<const Decision> items() const { return items_; }

   private:
    std::span<Decision> items_;
  };

  InboxQueue(Gate& gate, QuietRounds& rounds) : InboxBase(gate, rounds, decisions_inbox) {}

  /// The progress thread.
  void push(Decision decision);

  std::size_t take(std::span<Decision> decisions);
  std::size_t size() const { return queue_.size() + leftovers.size(); }
  void drop_all();

  Leftovers<Decision> leftovers;

 private:
  void discard();

  threads::Queue<Decision> queue_;
};

}  // namespace skipring::runtime
