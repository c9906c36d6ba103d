#include "protocol/streams/receiver.hpp"

namespace skipring::protocol {
namespace {

Delivery delivery_of(Part part, std::uint64_t view_epoch) {
  Delivery delivery{.channel = part.stream.channel,
                    .origin = part.stream.origin,
                    .broadcast = part.stream.destination == everyone || part.provenance.is_echo,
                    .packed = part.type == RecordType::batch,
                    .bytes = std::move(part.bytes),
                    .generation = part.provenance.generation,
                    .view_epoch = view_epoch};
  std::size_t count = 1;
  std::uint64_t charge = charge_of(delivery.bytes.size());
  if (delivery.packed) {
    count = charge = 0;
    const Bytes all = delivery.bytes.bytes();
    std::size_t at = 0;
    for (std::uint32_t size = 0; at + sizeof size <= all.size();
         at += sizeof size + size, ++count) {
      std::memcpy(&size, all.data() + at, sizeof size);
      charge += charge_of(size);
    }
    if (at != all.size()) throw wire::Malformed("the messages of a batch do not fill it");
  }
  delivery.count = count;
  delivery.charge = charge + batch_charge;
  return delivery;
}

}  // namespace

Receiver::Stream::Stream(int from, const std::vector<int>& children, std::uint64_t start)
    : parent(from),
      acks(children, start),
      received(start),
      whole(start),
      handed_on(start),
      own{start, start},
      reported(own) {}

Receiver::Stream& Receiver::stream_for(StreamId id) {
  if (const auto known = streams_.find(id); known != streams_.end()) return known->second;

  Links& links = context_.links;
  const bool for_this_rank =
      id.destination == everyone ? id.origin != links.rank() : id.destination == links.rank();
  const int origin_process = links.layout().process_of(id.origin);
  if (!for_this_rank || origin_process < 0 || id.channel < 0) {
    throw wire::Malformed("a segment belongs to no stream that reaches this rank");
  }
  const std::uint64_t start = context_.config.first_counter;
  if (id.destination == everyone) {
    const Tree& tree = links.tree(id.origin);
    return streams_.try_emplace(id, tree.parent, tree.children, start).first->second;
  }
  static const std::vector<int> no_children;
  return streams_.try_emplace(id, origin_process, no_children, start).first->second;
}

void Receiver::accept(const Segment& segment, Bytes rest, const wire::Record& record,
                      const wire::Frame& frame) {
  Stream& stream = stream_for(segment.stream);
  if (segment.position != ++stream.received) throw wire::Malformed("a segment is out of order");
  // The next rank's transport acts on the label, so it is checked before it goes on.
  const auto type = static_cast<RecordType>(record.type);
  const bool is_chunk = type == RecordType::chunk;
  if (is_chunk != wire::has_body(frame.head)) throw wire::Malformed("a segment has the wrong body");
  const wire::BodyLabel label = is_chunk ? wire::label_of(frame.head) : wire::BodyLabel{};
  Slice bytes = is_chunk ? wire::whole_of(frame.body, label) : wire::compact(frame.head, rest);

  for (const int child : stream.acks.children()) context_.links.forward(child, frame, record.whole);
  if (segment.wants_ack) {
    stream.own.delivered = segment.position;
    changed_.push_back(segment.stream);
  }
  while (!stream.kept.empty() && stream.kept.front().position <= segment.stable) {
    stream.kept.pop_front();
  }

  if (!label.is_last()) return;
  stream.whole = segment.position;
  if (bytes.empty()) return;
  Part part{segment.stream, segment.position, type, segment.provenance, std::move(bytes)};
  if (context_.config.survive_failures && segment.stream.destination == everyone) {
    stream.kept.push_back(part);
  }
  take(stream, std::move(part));
}

void Receiver::take(Stream& stream, Part part) {
  if (!stream.held.empty() || is_shut(stream, part)) return stream.held.push_back(std::move(part));
  hand_on(stream, std::move(part));
  // What one stream hands on may open a fence of the other, and that in turn one of the first.
  for (Stream* next = stream.sibling; next != nullptr && release_held(*next);) next = next->sibling;
}

bool Receiver::is_shut(Stream& stream, const Part& part) {
  if (part.type != RecordType::fence) return false;
  const int rank = context_.links.rank();
  for (const auto& [named, position] : wire::decode<Fence>(part.bytes)) {
    if (named != rank) continue;
    const StreamId id = part.stream;
    Stream& other =
        stream_for({id.origin, id.channel, id.destination == everyone ? rank : everyone});
    stream.sibling = &other;
    other.sibling = &stream;
    return other.handed_on < position;
  }
  return false;
}

bool Receiver::release_held(Stream& stream) {
  bool moved = false;
  for (; !stream.held.empty() && !is_shut(stream, stream.held.front()); stream.held.pop_front()) {
    if (!std::exchange(moved, true)) changed_.push_back(stream.held.front().stream);
    hand_on(stream, std::move(stream.held.front()));
  }
  return moved;
}

void Receiver::hand_on(Stream& stream, Part part) {
  stream.handed_on = part.position;
  if (part.type == RecordType::fence) return;
  sink_.deliver(delivery_of(std::move(part), context_.view_epoch));
}

void Receiver::on_ack(int from, const Ack& ack) {
  stream_for(ack.stream).acks.update(from, ack.progress);
  changed_.push_back(ack.stream);
}

void Receiver::recheck(int channel) {
  for (const StreamId& id : withheld_) {
    if (id.channel == channel) changed_.push_back(id);
  }
}

// `delivered` may include what is held: whoever waits for it also waits for what it is held behind.
void Receiver::advance(bool unlimited) {
  if (unlimited) changed_.insert(changed_.end(), withheld_.begin(), withheld_.end());
  for (const StreamId& id : changed_) {
    Stream& stream = streams_.at(id);
    // What is held behind a fence is in no inbox yet, so it must be bounded here.
    const std::uint64_t creditable =
        std::min(stream.own.delivered, stream.held.empty() ? stream.received : stream.handed_on);
    if (stream.own.credited < creditable) {
      if (!(unlimited && id.channel < user_channels) && sink_.is_full(id.channel)) {
        withheld_.insert(id);
      } else {
        stream.own.credited = creditable;
        withheld_.erase(id);
      }
    }
    const Progress progress = stream.acks.with(stream.own);
    if (std::exchange(stream.reported, progress) != progress) {
      context_.links.send(stream.parent, Ack{id, progress});
    }
  }
  changed_.clear();
}

Receiver::Positions Receiver::positions() const {
  Positions positions;
  for (const auto& [id, stream] : streams_) positions.emplace_back(id, stream.whole);
  return positions;
}

void Receiver::collect(int origin, std::vector<Part>& parts) const {
  for (const auto& [id, stream] : streams_) {
    if (id.origin == origin) parts.insert(parts.end(), stream.kept.begin(), stream.kept.end());
  }
}

void Receiver::recover(const std::vector<Part>& parts) {
  const int rank = context_.links.rank();
  for (Part part : parts) {
    const StreamId id = part.stream;
    if (id.destination == everyone ? id.origin == rank : id.destination != rank) continue;
    Stream& stream = stream_for(id);
    if (part.position <= stream.whole) continue;
    stream.whole = part.position;
    part.bytes = wire::compact(part.bytes);
    take(stream, std::move(part));
  }
  // A fence that is still shut waits for what a dead origin took with it.
  for (auto& [id, stream] : streams_) {
    for (Part& part : std::exchange(stream.held, {})) hand_on(stream, std::move(part));
  }
}

void Receiver::restart() {
  streams_.clear();
  changed_.clear();
  withheld_.clear();
}

Lead Receiver::follow(const Subject& subject) const {
  const auto found = streams_.find(subject.stream);
  if (found == streams_.end()) return {};
  const int channel = subject.stream.channel;
  if (subject.kind == Subject::Kind::credit && channel < user_channels &&
      withheld_.contains(subject.stream)) {
    return {context_.name() +
            (context_.config.handled_channels[channel]
                 ? "'s on_message is behind with channel "
                 : " does not read its full inbox of channel ") +
            std::to_string(channel)};
  }
  return {.next_process = found->second.acks.slowest(subject.kind), .subject = subject};
}

}  // namespace skipring::protocol
