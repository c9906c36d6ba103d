#include "runtime/inbox_queue.hpp"

#include "runtime/access.hpp"

namespace skipring::runtime {

using detail::Access;

/// A delivery in the inbox. Its tickets own it.
struct InboxQueue<Message>::Parcel {
  wire::Slice bytes;
  std::uint64_t charge;
  std::uint64_t epoch;
  int origin;
  std::atomic<std::uint32_t> unread;
  /// A message that is kept pins its whole buffer, so one below this size is copied out.
  std::uint32_t least_shared;
  bool is_broadcast;
  bool is_packed;

  wire::Bytes message(const Ticket& ticket) const {
    return is_packed ? wire::Bytes(bytes.bytes().data() + ticket.offset, ticket.size)
                     : bytes.bytes();
  }
  void label(Message& message) const { Access::label(message, origin, is_broadcast, epoch); }
};

InboxQueue<Message>::InboxQueue(Gate& gate, QuietRounds& rounds, int number,
                                std::uint64_t limit_bytes, Task on_room)
    : InboxBase(gate, rounds, number), limit_bytes_(limit_bytes), on_room_(std::move(on_room)) {}

InboxQueue<Message>::~InboxQueue() {
  awaits_room_ = false;
  discard();
}

void InboxQueue<Message>::push(const protocol::Delivery& delivery) {
  static_assert(sizeof(Parcel) <= 56 && sizeof(Ticket) == 16, "protocol::charge_of() counts so");
  /// Walks the batch, and gives the ticket of each message.
  struct Tickets {
    Parcel* parcel;
    const std::byte* start;  ///< null unless packed
    std::uint32_t at = 0;

    Ticket operator*() const {
      Ticket ticket{parcel, at + 4, 0};
      if (start != nullptr) std::memcpy(&ticket.size, start + at, sizeof ticket.size);
      return ticket;
    }
    Tickets& operator++() {
      at += 4 + (**this).size;
      return *this;
    }
    Tickets operator++(int) { return std::exchange(*this, ++Tickets(*this)); }
  };

  if (is_closed()) return;
  const std::size_t pinned = delivery.packed ? wire::buffer_of(delivery.bytes).size() : 0;
  auto parcel = std::make_unique<Parcel>();
  parcel->bytes = delivery.bytes;
  parcel->charge = delivery.charge;
  parcel->epoch = delivery.view_epoch;
  parcel->origin = delivery.origin;
  // Relaxed: the queue publishes it.
  parcel->unread.store(static_cast<std::uint32_t>(delivery.count), std::memory_order_relaxed);
  parcel->least_shared = static_cast<std::uint32_t>(pinned / 32);
  parcel->is_broadcast = delivery.broadcast;
  parcel->is_packed = delivery.packed;

  unread_charge_.fetch_add(delivery.charge);
  const std::byte* start = delivery.packed ? delivery.bytes.bytes().data() : nullptr;
  queue_.append(Tickets{parcel.get(), start}, delivery.count);
  std::ignore = parcel.release();
  count_arrivals(delivery.count);
  if (is_closed()) discard();  // whoever closed it may have looked just before
}

bool InboxQueue<Message>::is_full() {
  if (unread_charge_.load() <= limit_bytes_) return false;
  awaits_room_ = true;
  // A reader may have got under the limit before it could see the flag.
  return unread_charge_.load() > limit_bytes_;
}

void InboxQueue<Message>::redeem(std::span<const Ticket> tickets) noexcept {
  std::uint64_t freed = 0;
  for (std::size_t next = 0; next < tickets.size();) {
    Parcel* const parcel = tickets[next].parcel;
    std::uint32_t count = 0;
    for (; next < tickets.size() && tickets[next].parcel == parcel; ++next) ++count;
    if (parcel->unread.load() != count && parcel->unread.fetch_sub(count) != count) continue;
    freed += std::unique_ptr<Parcel>(parcel)->charge;
  }
  if (freed == 0) return;
  const std::uint64_t unread = unread_charge_.fetch_sub(freed) - freed;
  if (awaits_room_ && unread <= limit_bytes_ && awaits_room_.exchange(false)) on_room_();
}

std::size_t InboxQueue<Message>::take(std::span<Message> messages) {
  std::size_t filled = leftovers.take(messages);
  std::array<Ticket, most_lent> room;
  while (filled < messages.size()) {
    const std::size_t wanted = std::min(room.size(), messages.size() - filled);
    const std::span tickets(room.data(), queue_.pop({room.data(), wanted}));
    for (const Ticket& ticket : tickets) {
      const Parcel& parcel = *ticket.parcel;
      Message& message = messages[filled++];
      parcel.label(message);
      try {
        if (ticket.size < parcel.least_shared) {
          Access::bytes(message).assign(parcel.message(ticket));
          continue;
        }
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): sharing needs no memory
      }
      Access::bytes(message) = wire::share(parcel.bytes, parcel.message(ticket));
    }
    redeem(tickets);
    if (tickets.size() < wanted) break;
  }
  return filled;
}

InboxQueue<Message>::Loan::Loan(InboxQueue& queue, std::span<Message> room)
    : queue_(queue), items_(room.first(queue.leftovers.take(room))) {
  if (!items_.empty()) return;
  ticket_count_ = queue.queue_.pop({tickets_.data(), room.size()});
  items_ = room.first(ticket_count_);
  Message* message = items_.data();
  for (const Ticket& ticket : std::span(tickets_).first(ticket_count_)) {
    const Parcel& parcel = *ticket.parcel;
    parcel.label(*message);
    wire::Slice& bytes = Access::bytes(*message++);
    if (parcel.is_packed) {
      bytes.lend({parcel.bytes.bytes().data() + ticket.offset, ticket.size});
    } else {
      bytes = parcel.bytes;
    }
  }
}

void InboxQueue<Message>::drop_all() {
  mark_closed();
  leftovers.clear();
  discard();
}

void InboxQueue<Message>::discard() {
  std::array<Ticket, most_lent> room;
  while (queue_.size() > 0) redeem({room.data(), queue_.pop(room)});
}

void InboxQueue<Decision>::push(Decision decision) {
  if (is_closed()) return;
  queue_.append(std::move(decision));
  count_arrivals(1);
  if (is_closed()) discard();
}

std::size_t InboxQueue<Decision>::take(std::span<Decision> decisions) {
  const std::size_t filled = leftovers.take(decisions);
  return filled == decisions.size() ? filled : filled + queue_.pop(decisions.subspan(filled));
}

void InboxQueue<Decision>::drop_all() {
  mark_closed();
  leftovers.clear();
  discard();
}

void InboxQueue<Decision>::discard() {
  for (Decision dropped; queue_.size() > 0;) queue_.pop(dropped);
}

}  // namespace skipring::runtime
