#include "protocol/sender.hpp"

namespace skipring::protocol {
namespace {

constexpr std::size_t segment_start = wire::frame_header_bytes + wire::record_header_bytes;

std::uint64_t transfer_of(StreamId stream) {
  return static_cast<std::uint64_t>(stream.origin) << 32 |
         static_cast<std::uint64_t>(stream.channel) << 1 | (stream.destination == everyone ? 1 : 0);
}

void open_segment(wire::Writer& writer, RecordType type, const Segment& segment) {
  wire::open_frame(writer);
  wire::open_record(writer, static_cast<std::uint8_t>(type));
  writer.put(segment);
}

}  // namespace

Sender::Stream::Stream(StreamId stream_id, std::vector<int> first_hops, std::uint64_t start)
    : id(stream_id),
      children(std::move(first_hops)),
      acks(children, start),
      position(start),
      sent(start),
      progress{start, start} {}

void Sender::append(int destination, int channel, const Slice& message) {
  if (paused_) {
    backlog_.push_back({message, destination, channel});
    return;
  }
  if (!is_large(message.size())) {
    append(destination, channel, message.bytes());
    return;
  }
  Stream* stream = stream_for(destination, channel, message.size());
  if (stream == nullptr) return;
  if (stream->batch.size() > 0) close_batch(*stream, false);

  const std::uint64_t chunks = (message.size() - 1) / context_.config.chunk_bytes + 1;
  // The acknowledgements of a message's chunks pace it, which leaves room on the links for others.
  const Segment first = number(*stream, chunks, charge_of(message.size()), chunks > 1);
  if (context_.config.survive_failures) {
    stream->kept.push_back({stream->id, stream->position, false, message});
  }
  stream->queue.push_back({message, true, first});
  pump(*stream);
}

void Sender::append_slowly(int destination, int channel, Bytes message) {
  if (paused_ || is_large(message.size())) {
    append(destination, channel, wire::copy_of(message));
    return;
  }
  Stream* stream = stream_for(destination, channel, message.size());
  if (stream == nullptr) return;
  if (stream->batch.size() + sizeof(std::uint32_t) + message.size() > context_.config.frame_bytes) {
    close_batch(*stream, false);
  }
  if (stream->batch.size() == 0) {
    open_batch(*stream);
    open_.push_back(stream);
  }
  pack(*stream, message);
  recent_ = stream;
}

// A message that has no receiver is done with at once.
Sender::Stream* Sender::stream_for(int destination, int channel, std::size_t size) {
  if (const auto known = streams_.find({channel, destination}); known != streams_.end()) {
    return &known->second;
  }
  Links& links = context_.links;
  std::vector<int> children;
  if (links.rank() >= 0 && destination == everyone) {
    children = links.tree(links.rank()).children;
  } else if (links.rank() >= 0 && links.layout().process_of(destination) >= 0) {
    children = {links.layout().process_of(destination)};
  }
  if (children.empty()) {
    release(channel, charge_of(size));
    return nullptr;
  }
  const StreamId id{links.rank(), channel, destination};
  return &streams_
              .try_emplace({channel, destination}, id, std::move(children),
                           context_.config.first_counter)
              .first->second;
}

void Sender::open_batch(Stream& stream) {
  stream.batch = wire::Writer(stream.last_batch_bytes);
  open_segment(stream.batch, RecordType::batch, {});
}

void Sender::close_batch(Stream& stream, bool ask) {
  if (recent_ == &stream) recent_ = nullptr;
  wire::Writer& batch = stream.batch;
  if (batch.size() == 0) open_batch(stream);

  // The segment is known only now, and is written over its placeholder.
  const std::size_t size = batch.size();
  batch.clear();
  open_segment(batch, RecordType::batch,
               number(stream, 1, std::exchange(stream.batch_charge, 0), ask));
  const std::size_t messages_start = batch.size();
  batch.extend(size - messages_start);
  wire::close_record(batch, segment_start);
  stream.last_batch_bytes = size;
  Slice head = wire::seal_frame(batch, context_.links.epoch());

  if (context_.config.survive_failures && size > messages_start) {
    const Slice messages = wire::share(head, head.bytes().subspan(messages_start));
    stream.kept.push_back({stream.id, stream.position, true, wire::compact(messages)});
  }
  if (stream.queue.empty()) {
    emit(stream, {std::move(head)});
  } else {
    stream.queue.push_back({wire::compact(head), false});
  }
}

void Sender::close_batches() {
  for (Stream* stream : open_) {
    if (stream->batch.size() > 0) close_batch(*stream, false);
  }
  open_.clear();
}

std::uint64_t Sender::ask_after_bytes() const {
  return context_.config.window_among(context_.links.layout().processes().size()) / 4;
}

// Gives the stream's next positions to `segments` segments, and returns the first of them.
Segment Sender::number(Stream& stream, std::uint64_t segments, std::uint64_t charge, bool ask) {
  Channel& channel = channels_[stream.id.channel];
  if (stream.unasked_charge == 0 && charge > 0) channel.unasked.push_back(&stream);
  stream.unasked_charge += charge;
  channel.unasked_charge += charge;
  stream.position += segments;
  if (charge > 0 && stream.id.channel < user_channels) ++batches_sent_;

  ask = ask || (charge > 0 && stream.unasked_charge >= ask_after_bytes());
  if (ask) {
    channel.unasked_charge -= stream.unasked_charge;
    if (channel.unasked_charge == 0) channel.unasked.clear();
    stream.undelivered.push_back(
        {stream.position, ++serial_, std::exchange(stream.unasked_charge, 0)});
    undelivered_.insert(serial_);
  }
  return {stream.id, ask, stream.position - segments + 1, stream.progress.delivered,
          context_.quiet_round};
}

void Sender::ask_all(Channel& channel) {
  for (Stream* stream : std::exchange(channel.unasked, {})) {
    if (stream->unasked_charge > 0) close_batch(*stream, true);
  }
}

void Sender::pump(Stream& stream) {
  while (!stream.queue.empty()) {
    Queued& next = stream.queue.front();
    if (!next.large) {
      emit(stream, {std::move(next.bytes)});
    } else {
      // A first chunk always goes: the segments before it may never be acknowledged unasked.
      const bool pipeline_full =
          stream.sent - stream.progress.delivered >= context_.config.pipeline_chunks;
      if (next.offset > 0 && pipeline_full) return;
      send_chunk(stream, next);
      if (next.offset < next.bytes.size()) continue;
    }
    stream.queue.pop_front();
  }
}

void Sender::send_chunk(Stream& stream, Queued& message) {
  const std::size_t total = message.bytes.size();
  const std::size_t size = std::min(context_.config.chunk_bytes, total - message.offset);
  wire::Writer head;
  open_segment(head, RecordType::chunk, message.segment);
  emit(stream,
       wire::seal_chunk(head, segment_start, context_.links.epoch(),
                        {transfer_of(stream.id), total, message.offset, size}, message.bytes));
  message.offset += size;
  ++message.segment.position;
}

void Sender::emit(Stream& stream, const wire::Frame& frame) {
  ++stream.sent;
  const Bytes record = frame.head.bytes().subspan(wire::frame_header_bytes);
  for (const int child : stream.children) context_.links.forward(child, frame, record);
}

void Sender::flush() {
  if (paused_) {
    backlog_.push_back({});
  } else {
    flushes_.push_back(mark());
  }
}

std::uint64_t Sender::mark() {
  for (Stream* stream : open_) {
    if (stream->batch.size() > 0) close_batch(*stream, true);
  }
  open_.clear();
  for (auto& [number, channel] : channels_) ask_all(channel);
  return serial_;
}

void Sender::advance() {
  close_batches();
  for (auto& [number, channel] : channels_) {
    if (channel.unasked_charge >= ask_after_bytes()) ask_all(channel);
  }
  while (!flushes_.empty() && delivered(flushes_.front())) {
    flushes_.pop_front();
    context_.host.flushed();
  }
}

void Sender::on_ack(int from, const Ack& ack) {
  const auto found = streams_.find({ack.stream.channel, ack.stream.destination});
  if (found == streams_.end()) throw wire::Malformed("an acknowledgement names an unknown stream");
  Stream& stream = found->second;
  stream.acks.update(from, ack.progress);
  take_progress(stream);
  pump(stream);
}

void Sender::take_progress(Stream& stream) {
  stream.progress = stream.acks.with({stream.sent, stream.sent});
  while (!stream.undelivered.empty() &&
         stream.undelivered.front().position <= stream.progress.delivered) {
    undelivered_.erase(stream.undelivered.front().serial);
    stream.uncredited.splice(stream.uncredited.end(), stream.undelivered,
                             stream.undelivered.begin());
  }
  while (!stream.uncredited.empty() &&
         stream.uncredited.front().position <= stream.progress.credited) {
    release(stream.id.channel, stream.uncredited.front().charge);
    stream.uncredited.pop_front();
  }
  bool large_became_stable = false;
  while (!stream.kept.empty() && stream.kept.front().position <= stream.progress.delivered) {
    large_became_stable |= !stream.kept.front().packed;
    stream.kept.pop_front();
  }
  // The receivers keep a broadcast until a later segment says that it is stable.
  if (large_became_stable && stream.id.destination == everyone) close_batch(stream, false);
}

void Sender::release(int channel, std::uint64_t charge) {
  if (channel < user_channels && charge > 0) context_.host.release_window(channel, charge);
}

void Sender::pause() {
  close_batches();
  paused_ = true;
}

void Sender::collect(std::vector<Part>& parts) const {
  for (const auto& [key, stream] : streams_) {
    parts.insert(parts.end(), stream.kept.begin(), stream.kept.end());
  }
}

void Sender::restart() {
  bool unconfirmed = !undelivered_.empty();
  for (const auto& [key, stream] : streams_) {
    unconfirmed |= !stream.kept.empty();
    std::uint64_t charge = stream.unasked_charge + stream.batch_charge;
    for (const Ask& ask : stream.undelivered) charge += ask.charge;
    for (const Ask& ask : stream.uncredited) charge += ask.charge;
    release(stream.id.channel, charge);
  }
  recent_ = nullptr;
  open_.clear();
  streams_.clear();
  channels_.clear();
  undelivered_.clear();
  paused_ = false;
  // A rank delivers what it lacked when it enters the new view, which may be later than here. Its
  // answer to an empty segment shows that it has, so flushes wait for that.
  if (Stream* stream = unconfirmed ? stream_for(everyone, proposal_channel, 0) : nullptr) {
    close_batch(*stream, true);
    std::ranges::fill(flushes_, serial_);
  }
  for (const Waiting& waiting : std::exchange(backlog_, {})) {
    if (waiting.message) {
      append(waiting.destination, waiting.channel, *waiting.message);
    } else {
      flush();
    }
  }
}

std::optional<Subject> Sender::oldest_undelivered() const {
  for (const auto& [key, stream] : streams_) {
    if (!stream.undelivered.empty() && stream.undelivered.front().serial == *undelivered_.begin()) {
      return Subject{.kind = Subject::Kind::delivery, .stream = stream.id};
    }
  }
  return std::nullopt;
}

std::vector<std::pair<Subject, std::uint64_t>> Sender::waits() const {
  std::vector<std::pair<Subject, std::uint64_t>> waits;
  if (const auto oldest = oldest_undelivered(); oldest && !flushes_.empty()) {
    const Stream& stream = streams_.at({oldest->stream.channel, oldest->stream.destination});
    waits.emplace_back(*oldest, stream.progress.delivered);
  }
  for (const auto& [key, stream] : streams_) {
    const bool owed_credit = !stream.undelivered.empty() || !stream.uncredited.empty();
    if (owed_credit && stream.id.channel < user_channels &&
        context_.host.sender_waits(stream.id.channel)) {
      waits.emplace_back(Subject{.kind = Subject::Kind::credit, .stream = stream.id},
                         stream.progress.credited);
    }
  }
  return waits;
}

Lead Sender::follow(const Subject& subject) const {
  const auto found = streams_.find({subject.stream.channel, subject.stream.destination});
  if (found == streams_.end()) return {};
  return {.next_process = found->second.acks.slowest(subject.kind), .subject = subject};
}

}  // namespace skipring::protocol
