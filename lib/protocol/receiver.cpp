#include "protocol/receiver.hpp"

namespace skipring::protocol {
namespace {

Delivery delivery_of(StreamId stream, bool packed, Slice bytes) {
  std::size_t count = 1;
  if (packed) {
    count = 0;
    for (wire::Reader reader(bytes); !reader.done(); ++count) {
      reader.get_raw(reader.get<std::uint32_t>());
    }
  }
  return {stream.channel, stream.origin,    stream.destination == everyone,
          packed,         std::move(bytes), count};
}

}  // namespace

Receiver::Stream::Stream(int from, const std::vector<int>& children, std::uint64_t start)
    : parent(from),
      acks(children, start),
      received(start),
      whole(start),
      own{start, start},
      reported(own) {}

Receiver::Stream& Receiver::stream_for(StreamId id) {
  if (const auto known = streams_.find(id); known != streams_.end()) return known->second;

  Links& links = context_.links;
  const bool for_this_rank =
      id.destination == everyone ? id.origin != links.rank() : id.destination == links.rank();
  const int origin_process = links.layout().process_of(id.origin);
  if (!for_this_rank || origin_process < 0 || id.channel < 0 || id.channel >= channel_count) {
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

std::optional<Delivery> Receiver::accept(const Segment& segment, Bytes rest,
                                         const wire::Record& record, const wire::Frame& frame) {
  Stream& stream = stream_for(segment.stream);
  if (segment.position != ++stream.received) throw wire::Malformed("a segment is out of order");
  // The next rank's transport acts on the label, so it is checked before it goes on.
  const bool packed = record.type == static_cast<std::uint8_t>(RecordType::batch);
  if (packed == wire::has_body(frame.head)) throw wire::Malformed("a segment has the wrong body");
  const wire::BodyLabel label = packed ? wire::BodyLabel{} : wire::label_of(frame.head);
  const bool complete = label.is_last();
  Slice bytes = packed ? wire::share(frame.head, rest) : wire::whole_of(frame.body, label);

  for (const int child : stream.acks.children()) context_.links.forward(child, frame, record.whole);
  if (segment.wants_ack) {
    stream.own.delivered = segment.position;
    changed_.push_back(segment.stream);
  }
  while (!stream.kept.empty() && stream.kept.front().position <= segment.stable) {
    stream.kept.pop_front();
  }

  if (!complete) return std::nullopt;
  if (packed) bytes = wire::compact(bytes);
  stream.whole = segment.position;
  if (bytes.empty()) return std::nullopt;
  if (context_.config.survive_failures && segment.stream.destination == everyone) {
    stream.kept.push_back({segment.stream, segment.position, packed, bytes});
  }
  return delivery_of(segment.stream, packed, std::move(bytes));
}

void Receiver::on_ack(int from, const Ack& ack) {
  stream_for(ack.stream).acks.update(from, ack.progress);
  changed_.push_back(ack.stream);
}

void Receiver::inbox_drained(int channel) {
  for (const StreamId& id : withheld_) {
    if (id.channel == channel) changed_.push_back(id);
  }
}

void Receiver::advance(bool unlimited) {
  if (unlimited) changed_.insert(changed_.end(), withheld_.begin(), withheld_.end());
  for (const StreamId& id : changed_) {
    Stream& stream = streams_.at(id);
    if (stream.own.credited < stream.own.delivered) {
      if (!unlimited && id.channel < user_channels && context_.host.inbox_full(id.channel)) {
        withheld_.insert(id);
      } else {
        stream.own.credited = stream.own.delivered;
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

std::optional<Delivery> Receiver::recover(const Part& part) {
  const int rank = context_.links.rank();
  const StreamId id = part.stream;
  if (id.destination == everyone ? id.origin == rank : id.destination != rank) return std::nullopt;
  Stream& stream = stream_for(id);
  if (part.position <= stream.whole) return std::nullopt;
  stream.whole = part.position;
  return delivery_of(id, part.packed, wire::compact(part.bytes));
}

void Receiver::restart() {
  streams_.clear();
  changed_.clear();
  withheld_.clear();
}

Lead Receiver::follow(const Subject& subject) const {
  const auto found = streams_.find(subject.stream);
  if (found == streams_.end()) return {};
  if (subject.kind == Subject::Kind::credit && withheld_.contains(subject.stream)) {
    return {context_.name() + " does not read its full inbox of channel " +
            std::to_string(subject.stream.channel)};
  }
  return {.next_process = found->second.acks.slowest(subject.kind), .subject = subject};
}

}  // namespace skipring::protocol
