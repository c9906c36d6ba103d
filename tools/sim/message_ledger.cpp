#include "message_ledger.hpp"

namespace skipring::sim {

std::vector<std::byte> payload_of(std::uint32_t number, std::size_t size) {
  std::vector<std::byte> bytes(size);
  for (std::size_t at = 0; at < size; at += sizeof number) {
    const auto word =
        at == 0 ? number
                : static_cast<std::uint32_t>(Random::mix(std::uint64_t{number} << 32 | at));
    std::memcpy(&bytes[at], &word, std::min(sizeof word, size - at));
  }
  return bytes;
}

std::vector<std::byte> MessageLedger::sent(Message message) {
  const auto number = static_cast<std::uint32_t>(messages_.size());
  Stream& stream = streams_[{message.origin, message.to.channel, message.to.destination}];
  message.number = number;
  message.index = stream.numbers.size();
  message.sent_in_view = audit_.of(message.origin).view;
  message.may_wait = audit_.of(message.origin).may_be_paused;
  stream.numbers.push_back(number);
  audit_.note(message.origin, "sends message ", number, " of ", message.size, " B on channel ",
              message.to.channel, " to rank ", message.to.destination,
              message.to.to_self ? " and itself" : "");
  return payload_of(number, messages_.emplace_back(std::move(message)).size);
}

const MessageLedger::Message& MessageLedger::delivered(int process,
                                                       const protocol::Delivery& delivery,
                                                       protocol::Bytes bytes) {
  const Standing& receiver = audit_.of(process);
  if (delivery.view_epoch > receiver.view) audit_.fail(process, "V1: a message is of a later view");
  const int origin = audit_.layouts()[delivery.view_epoch]->process_of(delivery.origin);
  const auto found = streams_.find(
      {origin, delivery.channel, delivery.broadcast ? protocol::everyone : receiver.rank});
  if (found == streams_.end()) {
    audit_.fail(process, "M1: a message came from rank ", delivery.origin,
                " that it never sent here");
  }
  Stream& stream = found->second;
  const auto [next, is_first] = stream.next.try_emplace(process, 0);
  const bool is_echo = delivery.broadcast && origin == process;
  while (is_echo && next->second < stream.numbers.size() &&
         !messages_[stream.numbers[next->second]].to.to_self) {
    ++next->second;
  }

  // One too short to say which it is can only be the next.
  std::uint32_t number = next->second < stream.numbers.size() ? stream.numbers[next->second] : ~0U;
  if (bytes.size() >= sizeof number) std::memcpy(&number, bytes.data(), sizeof number);
  audit_.note(process, "receives message ", number);
  if (!std::ranges::binary_search(stream.numbers, number) ||
      !std::ranges::equal(bytes, payload_of(number, messages_[number].size))) {
    audit_.fail(process, "M1: a message from rank ", delivery.origin, " is not one that it sent");
  }

  Message& message = messages_[number];
  if (is_echo && !message.to.to_self) {
    audit_.fail(process, "M1: message ", number, " came to its origin without to_self");
  }
  message.received.resize(audit_.processes());
  if (message.received[process]) audit_.fail(process, "M1: message ", number, " came twice");
  message.received[process] = true;
  const bool joins_midstream = is_first && receiver.first_view > 0U;
  if (message.index != next->second && !joins_midstream) {
    audit_.fail(process, "M2: message ", number, " came out of order");
  }
  next->second = message.index + 1;
  if (const auto before = std::exchange(latest_[{origin, delivery.channel, process}], number);
      before > number) {
    audit_.fail(process, "M5: message ", before, " has overtaken message ", number);
  }
  check_view(process, message, delivery);
  if (number < flushed_below_[origin] && !is_handled(delivery.channel)) {
    audit_.object(process, origin, "M3: message ", number, " came after its flush had ended");
  }
  if (builds_state(message)) {
    Handled& state = handled_[process];
    const auto place = std::ranges::lower_bound(state, number);
    if (place != state.end() && *place == number) {
      audit_.fail(process, "H2: message ", number, " is handled, though the loaded state has it");
    }
    state.insert(place, number);
  }
  audit_.work_ended(process, message.work, "a message");
  return message;
}

void MessageLedger::check_view(int process, Message& message, const protocol::Delivery& delivery) {
  const Standing& receiver = audit_.of(process);
  const std::uint64_t view = delivery.view_epoch;
  if (is_handled(delivery.channel)) {
    // No state covers what was sent to a rank in a view whose barrier it has skipped.
    const std::uint64_t due =
        delivery.broadcast ? view : std::max(view, receiver.first_barrier.value_or(view));
    if (!receiver.first_barrier || receiver.barrier != due) {
      audit_.fail(process, "H2: message ", message.number, " of view ", view,
                  " is handled in view ", receiver.barrier);
    }
  } else if (view != receiver.view) {
    audit_.fail(process, "V1: message ", message.number, " claims to be of view ", view);
  }
  if (!message.delivered_in_view) {
    message.delivered_in_view = view;
    message.first_receiver = process;
  }
  if (view != message.delivered_in_view || view < message.sent_in_view) {
    audit_.object(process, message.first_receiver, "V1: message ", message.number, " came in view ",
                  view, " here, and in view ", *message.delivered_in_view, " first");
  }
}

std::uint64_t MessageLedger::charge_from(const Message& first, int rank) const {
  const bool is_origin = audit_.of(first.origin).rank == rank;
  std::uint64_t charge = 0;
  for (const int destination : {protocol::everyone, rank}) {
    const auto stream = streams_.find({first.origin, first.to.channel, destination});
    if (stream == streams_.end()) continue;
    for (const std::uint32_t number : stream->second.numbers) {
      const Message& message = messages_[number];
      const bool comes = !is_origin || destination == rank || message.to.to_self;
      if (number >= first.number && message.limited && comes) {
        charge += protocol::charge_of(message.size);
      }
    }
  }
  return charge;
}

void MessageLedger::flushed(int process, std::size_t mark) {
  audit_.note(process, "ends a flush");
  flushed_below_[process] = mark;
}

bool MessageLedger::is_owed(const Message& message, int process) {
  const Standing& receiver = audit_.of(process);
  const bool addressed = message.to.destination == protocol::everyone
                             ? process != message.origin || message.to.to_self
                             : message.to.destination == receiver.rank;
  if (!addressed || !audit_.survived(process)) return false;
  // Before its first barrier, a rank that joins has its state instead of handling broadcasts.
  const bool needs_barrier =
      is_handled(message.to.channel) && message.to.destination == protocol::everyone;
  const auto takes_part = [&](std::uint64_t view) {
    return receiver.was_member_of(view) && (!needs_barrier || receiver.first_barrier <= view);
  };
  if (audit_.survived(message.origin)) {
    if (message.delivered_in_view) return takes_part(*message.delivered_in_view);
    return takes_part(message.sent_in_view) &&
           (!message.may_wait || takes_part(message.sent_in_view + 1));
  }
  // A dead rank's broadcast reaches all survivors or none.
  for (int other = 0; other < std::ssize(message.received); ++other) {
    if (message.received[other] && audit_.survived(other)) {
      return takes_part(*message.delivered_in_view);
    }
  }
  return false;
}

void MessageLedger::check_state(int process) {
  const Standing& standing = audit_.of(process);
  if (!audit_.survived(process) || !standing.first_view || standing.has_left) return;
  for (const Message& message : messages_) {
    if (builds_state(message) && audit_.survived(message.origin) &&
        !std::ranges::binary_search(handled_[process], message.number)) {
      audit_.fail(process, "H2: the handlers' state lacks message ", message.number);
    }
  }
}

void MessageLedger::close() {
  for (int process = 0; process < audit_.processes(); ++process) check_state(process);
  for (std::size_t number = 0; number < messages_.size(); ++number) {
    Message& message = messages_[number];
    message.received.resize(audit_.processes());
    for (int process = 0; process < audit_.processes(); ++process) {
      if (!message.received[process] && is_owed(message, process)) {
        audit_.fail(process, audit_.plan().views_change() ? "V3" : "M1", ": message ", number,
                    " never came");
      }
    }
  }
}

}  // namespace skipring::sim
