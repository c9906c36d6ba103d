#include "runtime/hosts/messages.hpp"

namespace skipring::runtime {

Messages::Messages(const Context& context, protocol::Node& node, const protocol::Config& config)
    : context_(context),
      gate_(context.gate),
      node_(node),
      largest_small_bytes_(
          std::min(config.largest_small_bytes(), context.settings.max_message_bytes)) {}

void Messages::refuse(int rank) {
  if (!gate_.admits()) gate_.refuse();
  gate_.membership.throw_unreachable(rank);
}

void Messages::wait_for_room(int channel) {
  const Clock::time_point start = Clock::now();
  gate_.sleep(topic::windows, Clock::time_point::max(),
              [&] { return gate_.outbox.windows.has_room(channel) || !gate_.admits(); });
  context_.observer.counters.stalled_ns += (Clock::now() - start).count();
}

void Messages::take(SmallMessages& messages, Generation cause) {
  context_.observer.counters.messages_sent.add(messages.batch.count());
  context_.observer.counters.bytes_sent.add(messages.batch.payload_bytes());
  node_.send(messages.to, std::move(messages.batch), cause);
}

void Messages::take(const LargeMessage& message, Generation cause) {
  context_.observer.counters.messages_sent.add();
  context_.observer.counters.bytes_sent.add(message.bytes.size());
  node_.send(message.to, message.bytes, cause);
}

void Messages::release_window(int channel, std::uint64_t charge) {
  gate_.outbox.windows.release(channel, charge);
  gate_.announce(topic::windows);
}

Future<void> Messages::flush() {
  return context_.promises.request<void>([this](Owed owed, Generation) {
    flushes_.push_back(std::move(owed));
    node_.flush();
  });
}

void Messages::flushed() {
  context_.promises.keep(flushes_.front());
  flushes_.pop_front();
}

void Messages::abandon_futures() {
  for (const Owed& owed : flushes_) context_.promises.abandon(owed);
  flushes_.clear();
}

InboxQueue<Message>& Messages::make_inbox(int channel) {
  const auto on_room = [this, channel] {
    gate_.tell([this, channel](Generation) { node_.inbox_drained(channel); });
  };
  const std::lock_guard lock(making_);
  if (inboxes_[channel] == nullptr) {
    made_.push_back(std::make_unique<InboxQueue<Message>>(
        gate_, context_.quiet_rounds, channel, context_.options.inbox_limit_bytes, on_room));
    inboxes_[channel] = made_.back().get();
  }
  return *inboxes_[channel];
}

std::uint64_t Messages::unread() const {
  const std::lock_guard lock(making_);
  std::uint64_t count = 0;
  for (const auto& inbox : made_) count += inbox->size();
  return count;
}

void Messages::count_received(const protocol::Delivery& delivery) {
  context_.observer.counters.messages_received.add(delivery.count);
  context_.observer.counters.bytes_received.add(delivery.payload_bytes());
}

void Messages::deliver(const protocol::Delivery& delivery) {
  count_received(delivery);
  inbox(delivery.channel).push(delivery);
}

void Messages::handle(int channel, std::vector<protocol::Delivery> deliveries) {
  for (const protocol::Delivery& delivery : deliveries) count_received(delivery);
  context_.callbacks.post([this, channel, deliveries = std::move(deliveries)]() mutable {
    for (const protocol::Delivery& delivery : deliveries) run_handler(delivery);
    deliveries.clear();
    if (!gate_.status.failed()) gate_.answer([this, channel] { node_.handled(channel); });
  });
}

void Messages::run_handler(const protocol::Delivery& delivery) {
  const auto& handler = context_.options.on_message.at(delivery.channel);
  Message message;
  detail::Access::label(message, delivery.origin, delivery.broadcast, delivery.view_epoch);
  if (!delivery.packed) detail::Access::bytes(message) = delivery.bytes;
  // On a rank that is leaving, an exception need not fail the service; then the rest is still due.
  for (std::size_t begun = 0; begun < delivery.count && !gate_.status.failed();) {
    context_.callbacks.call_traced("on_message", delivery.generation, [&] {
      delivery.for_each([&, index = std::size_t{0}](wire::Bytes bytes) mutable {
        if (index++ < begun) return;
        ++begun;
        if (delivery.packed) detail::Access::bytes(message).lend(bytes);
        handler(message);
      });
    });
  }
}

}  // namespace skipring::runtime
