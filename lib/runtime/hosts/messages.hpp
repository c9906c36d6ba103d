#pragma once

#include "runtime/context.hpp"
#include "runtime/inbox_queue.hpp"

namespace skipring::runtime {

/// The users' channels: sending, inboxes, handlers and flushes.
class Messages final : public protocol::MessageHost {
 public:
  Messages(const Context& context, protocol::Node& node, const protocol::Config& config);

  // Any thread. Channels are in range.

  /// Sends a small message if nothing is in the way and its stream has an open batch, as in a
  /// flood.
  [[gnu::always_inline]] bool send_quickly(protocol::Address to, wire::Bytes bytes) {
    const Running& running = running_callback;
    Gate& gate = gate_;
    return bytes.size() <= largest_small_bytes_ && gate.admits(running) &&
           (to.destination == protocol::everyone ||
            gate.membership.surely_reaches(to.destination)) &&
           (running.gate != nullptr || gate.outbox.windows.has_room(to.channel)) &&
           gate.outbox.try_append(to, bytes, gate.cause(running));
  }
  /// Without room it waits, or else returns false. `take_bytes()` gives a Slice of `bytes`; it is
  /// called only for a large message that is sure to be sent.
  template <class TakeBytes>
  bool send(const protocol::Address& to, wire::Bytes bytes, TakeBytes take_bytes, bool waits) {
    const Running running = running_callback;
    const auto admitted = [&] {
      return gate_.admits(running) &&
             (to.destination == protocol::everyone || gate_.membership.reaches(to.destination));
    };
    context_.check_size(bytes.size());
    if (!admitted()) refuse(to.destination);
    if (running.gate == nullptr && !gate_.outbox.windows.has_room(to.channel)) {
      if (!waits) return false;
      wait_for_room(to.channel);
    }
    const Generation cause = gate_.cause(running);
    const auto large = [&] { return LargeMessage{to, take_bytes()}; };
    if (bytes.size() > largest_small_bytes_ ? gate_.outbox.push(large, cause, admitted)
                                            : gate_.outbox.append(to, bytes, cause, admitted)) {
      return true;
    }
    refuse(to.destination);
  }
  /// Throws the reason why nothing can be sent to that rank.
  [[noreturn]] void refuse(int rank);
  Future<void> flush();
  InboxQueue<Message>& inbox(int channel) {
    InboxQueue<Message>* inbox = inboxes_[channel].load();
    return inbox != nullptr ? *inbox : make_inbox(channel);
  }
  std::uint64_t unread() const;

  // The progress thread.

  void take(SmallMessages& messages, Generation cause);
  void take(const LargeMessage& message, Generation cause);
  void abandon_futures();

 private:
  void deliver(const protocol::Delivery& delivery) override;
  void handle(int channel, std::vector<protocol::Delivery> deliveries) override;
  bool inbox_full(int channel) override { return inbox(channel).is_full(); }
  void release_window(int channel, std::uint64_t charge) override;
  bool sender_waits(int channel) override { return gate_.outbox.windows.refused(channel); }
  void flushed() override;

  void wait_for_room(int channel);
  InboxQueue<Message>& make_inbox(int channel);
  void count_received(const protocol::Delivery& delivery);
  void run_handler(const protocol::Delivery& delivery);

  const Context context_;
  Gate& gate_;
  protocol::Node& node_;
  const std::size_t largest_small_bytes_;
  std::array<std::atomic<InboxQueue<Message>*>, protocol::user_channels> inboxes_{};
  mutable std::mutex making_;
  std::vector<std::unique_ptr<InboxQueue<Message>>> made_;
  std::deque<Owed> flushes_;
};

}  // namespace skipring::runtime
