#include "runtime/mailbox.hpp"

#include "runtime/access.hpp"
#include "runtime/core.hpp"
#include "runtime/engine.hpp"

namespace skipring::runtime {

Mailbox<Message>::~Mailbox() {
  queue_.pop(queue_.size(), [](Item&& item) { detail::release(item.buffer); });
}

void Mailbox<Message>::push(const protocol::Delivery& delivery) {
  std::uint64_t charge = 0;
  staged_.clear();
  delivery.for_each([&](wire::Bytes message) {
    staged_.push_back({delivery.bytes.buffer(), message.data(), message.size(), delivery.origin, 0,
                       false, delivery.broadcast});
    charge += protocol::charge_of(message.size());
  });
  Item& last = staged_.back();
  last.is_last = true;
  last.others_charge = static_cast<std::uint32_t>(charge - protocol::charge_of(last.size));

  unread_charge_.fetch_add(charge);
  wire::retain(delivery.bytes, staged_.size());
  queue_.push(staged_.data(), staged_.size());
  count_arrivals(staged_.size());
}

bool Mailbox<Message>::full() {
  const std::uint64_t limit = core().options().inbox_limit_bytes;
  if (unread_charge_.load() <= limit) return false;
  engine_waits_ = true;
  // A reader may have got under the limit before it could see the flag.
  return unread_charge_.load() > limit;
}

inline void Mailbox<Message>::unpack(const Item& item, Message& message) {
  detail::Access::fill(message, {item.buffer, {item.data, item.size}}, item.origin,
                       item.is_broadcast);
  if (!item.is_last) return;
  const std::uint64_t charge = item.others_charge + protocol::charge_of(item.size);
  const std::uint64_t unread = unread_charge_.fetch_sub(charge) - charge;
  if (engine_waits_ && unread <= core().options().inbox_limit_bytes &&
      engine_waits_.exchange(false)) {
    core().tell([channel = number()](Engine& engine, protocol::Generation) {
      engine.node().inbox_drained(channel);
    });
  }
}

bool Mailbox<Message>::take(Message& message) {
  Item item{};
  if (!queue_.pop(item)) return false;
  unpack(item, message);
  return true;
}

std::size_t Mailbox<Message>::take(std::span<Message> messages) {
  Message* next = messages.data();
  return queue_.pop(messages.size(), [&](Item&& item) { unpack(item, *next++); });
}

Mailbox<Message>& Mailboxes::make(int number) {
  const std::lock_guard lock(mutex_);
  if (channels_[number] == nullptr) {
    channels_[number] = made_.emplace_back(std::make_unique<Mailbox<Message>>(core_, number)).get();
  }
  return *channels_[number];
}

std::uint64_t Mailboxes::unread_messages() const {
  const std::lock_guard lock(mutex_);
  std::uint64_t count = 0;
  for (const auto& mailbox : made_) count += mailbox->size();
  return count;
}

}  // namespace skipring::runtime
