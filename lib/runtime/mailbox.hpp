// The inboxes behind Inbox<T>. The progress thread fills them; any thread reads.
#pragma once

#include <skipring/service.hpp>

#include "protocol/types.hpp"
#include "runtime/queue.hpp"

#include <array>
#include <mutex>

namespace skipring::runtime {

/// The number of the inbox of decisions, after those of the channels.
inline constexpr int decisions_inbox = protocol::user_channels;

/// What does not depend on the type of the items.
class MailboxBase {
 public:
  MailboxBase(detail::Core& core, int number) : core_(core), number_(number) {}

  detail::Core& core() const { return core_; }
  int number() const { return number_; }
  /// How many items have ever been put in. Each is in the queue before it counts.
  std::uint64_t arrivals() const { return arrivals_.load(); }

 protected:
  void count_arrivals(std::size_t count) { arrivals_.fetch_add(count); }

 private:
  detail::Core& core_;
  int number_;
  alignas(64) std::atomic<std::uint64_t> arrivals_ = 0;
};

template <class T>
class Mailbox;

template <>
class Mailbox<Message> final : public Inbox<Message>, public MailboxBase {
 public:
  using MailboxBase::MailboxBase;
  ~Mailbox();

  void push(const protocol::Delivery& delivery);
  /// After `true`, the reader that takes it back under the limit tells the engine.
  bool full();

  bool take(Message& message);
  std::size_t take(std::span<Message> messages);
  std::size_t size() const { return queue_.size(); }

 private:
  /// A message that owns one reference to its buffer; plain, so that the queue only copies it.
  struct Item {
    detail::Buffer* buffer;
    const std::byte* data;
    std::size_t size;
    int origin;
    /// The last message of a delivery carries the charge of all the others, so that only one read
    /// in many changes the count.
    std::uint32_t others_charge : 30;
    bool is_last : 1;
    bool is_broadcast : 1;
  };

  void unpack(const Item& item, Message& message);

  Queue<Item> queue_;
  std::vector<Item> staged_;
  alignas(64) std::atomic<std::uint64_t> unread_charge_ = 0;
  std::atomic<bool> engine_waits_ = false;
};

template <>
class Mailbox<Decision> final : public Inbox<Decision>, public MailboxBase {
 public:
  using MailboxBase::MailboxBase;

  void push(Decision decision) {
    queue_.push(std::move(decision));
    count_arrivals(1);
  }

  bool take(Decision& decision) { return queue_.pop(decision); }
  std::size_t take(std::span<Decision> decisions) {
    return queue_.pop(decisions.size(), [next = decisions.begin()](Decision&& decision) mutable {
      *next++ = std::move(decision);
    });
  }
  std::size_t size() const { return queue_.size(); }

 private:
  Queue<Decision> queue_;
};

/// A service's inboxes, each made on first use. Thread-safe.
class Mailboxes {
 public:
  explicit Mailboxes(detail::Core& core) : core_(core), decisions_(core, decisions_inbox) {}

  Mailbox<Message>& channel(int number) {
    Mailbox<Message>* mailbox = channels_[number].load();
    return mailbox != nullptr ? *mailbox : make(number);
  }
  Mailbox<Decision>& decisions() { return decisions_; }
  std::uint64_t unread_messages() const;

  /// The rounds of pop_until_quiet(), as in protocol::Wave::round(), that have ended ...
  std::atomic<std::uint64_t> quiet_round = 0;
  /// ... and that the application has been told of.
  std::atomic<std::uint64_t> quiet_round_returned = 0;
  std::atomic<bool> has_quiet_waiter = false;

 private:
  Mailbox<Message>& make(int number);

  detail::Core& core_;
  std::array<std::atomic<Mailbox<Message>*>, protocol::user_channels> channels_{};
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Mailbox<Message>>> made_;
  Mailbox<Decision> decisions_;
};

}  // namespace skipring::runtime
