#include "protocol/streams/sender.hpp"

namespace skipring::protocol {
namespace {

std::uint64_t transfer_of(StreamId stream) {
  return static_cast<std::uint64_t>(stream.origin) << 32 |
         static_cast<std::uint64_t>(stream.channel) << 1 | (stream.destination == everyone ? 1 : 0);
}

wire::Writer open_segment(RecordType type, const Segment& segment) {
  wire::Writer writer;
  wire::open_frame(writer);
  wire::open_record(writer, static_cast<std::uint8_t>(type));
  writer.put(segment);
  return writer;
}

}  // namespace

Sender::Stream::Stream(StreamId stream_id, Channel& owner, std::vector<int> first_hops,
                       std::uint64_t start)
    : id(stream_id),
      channel(owner),
      children(std::move(first_hops)),
      acks(children, start),
      position(start),
      last_message(start),
      sent(start),
      fenced_at(start),
      progress{start, start} {}

void Sender::append(const Address& to, Bytes message, Generation generation) {
  if (paused_ || context_.config.is_large(message.size())) {
    return append(to, wire::copy_of(message), generation);
  }
  put(to.destination, to.channel, message, {generation});
  if (to.to_self) put(context_.links.rank(), to.channel, message, {generation, true});
}

void Sender::append(const Address& to, const Slice& message, Generation generation) {
  if (paused_) return backlog_.push_back({message, to, generation});
  if (!context_.config.is_large(message.size())) return append(to, message.bytes(), generation);
  put(to.destination, to.channel, message, {generation});
  if (to.to_self) put(context_.links.rank(), to.channel, message, {generation, true});
}

void Sender::append(const Address& to, Batch batch, Generation generation) {
  if (paused_) return backlog_.push_back({std::move(batch), to, generation});
  if (to.to_self) put(context_.links.rank(), to.channel, batch.copy(), {generation, true});
  put(to.destination, to.channel, std::move(batch), {generation});
}

void Sender::put(int destination, int channel, Bytes message, Provenance provenance) {
  Stream* stream = turn_to(destination, channel, charge_of(message.size()));
  if (stream == nullptr) return;
  if (!stream->batch.is_open() || stream->provenance != provenance ||
      !stream->batch.takes(message.size(), context_.config.frame_bytes)) {
    open_batch(*stream, Batch(stream->last_batch_bytes), provenance);
  }
  stream->batch.append(message);
}

void Sender::put(int destination, int channel, Batch batch, Provenance provenance) {
  if (Stream* stream = turn_to(destination, channel, batch.charge())) {
    open_batch(*stream, std::move(batch), provenance);
  }
}

void Sender::put(int destination, int channel, const Slice& large, Provenance provenance) {
  Stream* stream = turn_to(destination, channel, charge_of(large.size()));
  if (stream == nullptr) return;
  if (stream->batch.is_open()) close_batch(*stream, false);

  stream->provenance = provenance;
  const std::uint64_t chunks = (large.size() - 1) / context_.config.chunk_bytes + 1;
  // The acknowledgements of a message's chunks pace it, which leaves room on the links for others.
  const Segment first = number(*stream, chunks, charge_of(large.size()), chunks > 1);
  if (context_.config.survive_failures) {
    stream->kept.push_back({stream->id, stream->position, RecordType::chunk, provenance, large});
  }
  stream->queue.push_back({.large = large, .segment = first});
  pump(*stream);
}

void Sender::charge_proposal(std::uint64_t charge) {
  Stream* stream = stream_for(everyone, proposal_channel);
  if (stream == nullptr) return;
  if (!stream->batch.is_open()) open_batch(*stream, Batch(0), {});
  stream->batch.add_charge(charge);
  proposal_charge_ += charge;
}

// Null if the stream would have no receiver.
Sender::Stream* Sender::stream_for(int destination, int channel) {
  if (recent_ != nullptr && recent_->id.channel == channel &&
      recent_->id.destination == destination) {
    return recent_;
  }
  Links& links = context_.links;
  if (links.rank() < 0) return nullptr;
  if (const auto known = streams_.find({channel, destination}); known != streams_.end()) {
    return recent_ = &known->second;
  }
  std::vector<int> children;
  if (destination == everyone) {
    children = links.tree(links.rank()).children;
  } else if (links.layout().process_of(destination) >= 0) {
    children = {links.layout().process_of(destination)};
  }
  if (children.empty()) return nullptr;
  Channel& owner = channels_[channel];
  recent_ = &streams_
                 .try_emplace({channel, destination}, StreamId{links.rank(), channel, destination},
                              owner, std::move(children), context_.config.first_counter)
                 .first->second;
  if (destination == everyone) owner.broadcasts = recent_;
  return recent_;
}

// The stream for a new message, fenced if need be. What has no receiver is done with at once.
Sender::Stream* Sender::turn_to(int destination, int channel, std::uint64_t charge) {
  if (channel == proposal_channel) proposal_charge_ += charge;
  Stream* stream = stream_for(destination, channel);
  if (stream == nullptr) {
    release(channel, charge);
  } else if (destination == everyone) {
    if (!stream->channel.unfenced.empty()) fence_broadcasts(*stream);
  } else if (destination != stream->id.origin && !stream->is_unfenced) {
    fence_sends(*stream);
  }
  return stream;
}

void Sender::fence_broadcasts(Stream& broadcasts) {
  Fence fence;
  for (Stream* sends : std::exchange(broadcasts.channel.unfenced, {})) {
    sends->is_unfenced = false;
    if (sends->batch.is_open()) close_batch(*sends, false);
    if (sends->last_message > sends->progress.delivered) {
      fence.emplace_back(sends->id.destination, sends->last_message);
    }
  }
  if (!fence.empty()) send_fence(broadcasts, fence);
}

void Sender::fence_sends(Stream& sends) {
  sends.is_unfenced = true;
  sends.channel.unfenced.push_back(&sends);
  Stream* broadcasts = sends.channel.broadcasts;
  if (broadcasts == nullptr) return;
  if (broadcasts->batch.is_open()) close_batch(*broadcasts, false);
  const std::uint64_t known = std::exchange(sends.fenced_at, broadcasts->last_message);
  if (sends.fenced_at > std::max(known, broadcasts->progress.delivered)) {
    send_fence(sends, {{sends.id.destination, sends.fenced_at}});
  }
}

void Sender::send_fence(Stream& stream, const Fence& fence) {
  wire::Writer frame = open_segment(RecordType::fence, number(stream, 1, 0, false));
  frame.put(fence);
  wire::close_record(frame, Batch::segment_start);
  send_frame(stream, std::move(frame), RecordType::fence);
}

// It stays open until the turn ends, so that a flush need not send a segment only to ask.
void Sender::open_batch(Stream& stream, Batch batch, Provenance provenance) {
  if (stream.batch.is_open()) {
    close_batch(stream, false);
  } else {
    open_.push_back(&stream);
  }
  stream.batch = std::move(batch);
  stream.provenance = provenance;
}

void Sender::close_batch(Stream& stream, bool ask) {
  if (!stream.batch.is_open()) stream.batch = Batch(0);
  stream.last_batch_bytes = stream.batch.frame_size();
  const Segment segment = number(stream, 1, stream.batch.charge(), ask);
  send_frame(stream, stream.batch.finish(segment), RecordType::batch);
}

void Sender::close_batches(bool ask) {
  for (Stream* stream : open_) {
    if (stream->batch.is_open()) close_batch(*stream, ask);
  }
  open_.clear();
}

void Sender::send_frame(Stream& stream, wire::Writer frame, RecordType type) {
  if (context_.config.survive_failures && frame.size() > Batch::messages_start) {
    stream.kept.push_back({stream.id, stream.position, type, stream.provenance,
                           wire::compact(frame.slice(Batch::messages_start))});
  }
  if (stream.queue.empty()) {
    ++stream.sent;
    context_.links.send_all(stream.children, std::move(frame));
  } else {
    wire::Writer exact(frame.size());
    exact.put_raw(frame.bytes());
    stream.queue.push_back({std::move(exact)});
  }
}

std::uint64_t Sender::ask_after_bytes(int channel) const {
  const Config& config = context_.config;
  if (channel >= user_channels) return config.window_bytes / 4;
  return config.window_among(context_.links.layout().members().size()) / 4;
}

// Gives the stream's next positions to `segments` segments, and returns the first of them.
Segment Sender::number(Stream& stream, std::uint64_t segments, std::uint64_t charge, bool ask) {
  Channel& channel = stream.channel;
  if (stream.unasked_charge == 0 && charge > 0) channel.unasked.push_back(&stream);
  stream.unasked_charge += charge;
  channel.unasked_charge += charge;
  stream.position += segments;
  if (charge > 0) stream.last_message = stream.position;
  if (charge > 0 && stream.id.channel < user_channels && !stream.provenance.is_echo)
    ++batches_sent_;

  ask = ask || (charge > 0 && stream.unasked_charge >= ask_after_bytes(stream.id.channel));
  if (ask) {
    channel.unasked_charge -= stream.unasked_charge;
    if (channel.unasked_charge == 0) channel.unasked.clear();
    stream.undelivered.push_back(
        {stream.position, ++serial_, std::exchange(stream.unasked_charge, 0)});
    undelivered_.insert(serial_);
  }
  return {stream.id,
          ask,
          stream.position - segments + 1,
          stream.progress.delivered,
          context_.quiet_round,
          stream.provenance};
}

void Sender::ask_all(Channel& channel) {
  for (Stream* stream : std::exchange(channel.unasked, {})) {
    if (stream->unasked_charge > 0) close_batch(*stream, true);
  }
}

void Sender::pump(Stream& stream) {
  while (!stream.queue.empty()) {
    Queued& next = stream.queue.front();
    if (next.large.empty()) {
      ++stream.sent;
      context_.links.send_all(stream.children, std::move(next.frame));
    } else {
      // A first chunk always goes: the segments before it may never be acknowledged unasked.
      const bool pipeline_full =
          stream.sent - stream.progress.delivered >= context_.config.pipeline_chunks;
      if (next.offset > 0 && pipeline_full) return;
      send_chunk(stream, next);
      if (next.offset < next.large.size()) continue;
    }
    stream.queue.pop_front();
  }
}

void Sender::send_chunk(Stream& stream, Queued& message) {
  const std::size_t total = message.large.size();
  const std::size_t size = std::min(context_.config.chunk_bytes, total - message.offset);
  wire::Writer head = open_segment(RecordType::chunk, message.segment);
  const wire::Frame frame =
      wire::seal_chunk(head, Batch::segment_start, context_.links.epoch(),
                       {transfer_of(stream.id), total, message.offset, size}, message.large);
  const Bytes record = frame.head.bytes().subspan(wire::frame_header_bytes);
  for (const int child : stream.children) context_.links.forward(child, frame, record);
  ++stream.sent;
  message.offset += size;
  ++message.segment.position;
}

void Sender::flush() {
  if (paused_) {
    backlog_.push_back({});
  } else {
    flushes_.push_back(mark());
  }
}

std::uint64_t Sender::mark() {
  close_batches(true);
  for (auto& [number, channel] : channels_) ask_all(channel);
  return serial_;
}

void Sender::advance() {
  close_batches(false);
  for (auto& [number, channel] : channels_) {
    if (channel.unasked_charge > 0 && channel.unasked_charge >= ask_after_bytes(number)) {
      ask_all(channel);
    }
  }
  while (!flushes_.empty() && delivered(flushes_.front())) {
    flushes_.pop_front();
    context_.hosts.messages.flushed();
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
    large_became_stable |= stream.kept.front().type == RecordType::chunk;
    stream.kept.pop_front();
  }
  // The receivers keep a broadcast until a later segment says that it is stable.
  if (large_became_stable && stream.id.destination == everyone) close_batch(stream, false);
}

void Sender::release(int channel, std::uint64_t charge) {
  if (channel == proposal_channel) proposal_charge_ -= charge;
  if (channel < user_channels && charge > 0) {
    context_.hosts.messages.release_window(channel, charge);
  }
}

void Sender::pause() {
  close_batches(false);
  paused_ = true;
}

void Sender::collect(std::vector<Part>& parts) const {
  for (const auto& [key, stream] : streams_) {
    parts.insert(parts.end(), stream.kept.begin(), stream.kept.end());
  }
}

void Sender::restart(const std::set<int>& late) {
  for (const auto& [key, stream] : streams_) {
    std::uint64_t charge = stream.unasked_charge + stream.batch.charge();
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
  for (const int destination : late) {
    if (Stream* stream = stream_for(destination, state_channel)) close_batch(*stream, true);
  }
  std::ranges::fill(flushes_, serial_);
  for (Waiting& waiting : std::exchange(backlog_, {})) {
    if (const auto* message = std::get_if<Slice>(&waiting.what)) {
      append(waiting.to, *message, waiting.generation);
    } else if (auto* batch = std::get_if<Batch>(&waiting.what)) {
      append(waiting.to, std::move(*batch), waiting.generation);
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
    const int channel = stream.id.channel;
    const bool holds_up = channel < user_channels
                              ? context_.hosts.messages.sender_waits(channel)
                              : channel == proposal_channel && !has_room_for_proposals();
    if (owed_credit && holds_up) {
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
