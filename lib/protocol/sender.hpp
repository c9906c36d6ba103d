// The sending end of this rank's streams.
//
// Invariant: less than a quarter of a channel's window has been sent without asking for an
// acknowledgement. So a lone message costs no answer, and yet a full window always reopens.
#pragma once

#include "protocol/context.hpp"
#include "protocol/subtree.hpp"

#include <list>
#include <map>
#include <set>

namespace skipring::protocol {

class Sender {
 public:
  explicit Sender(Context& context) : context_(context) {}

  /// Copies a message into the stream's open batch.
  void append(int destination, int channel, Bytes message) {
    Stream* stream = recent_;
    if (stream == nullptr || stream->id.channel != channel ||
        stream->id.destination != destination || is_large(message.size()) ||
        stream->batch.size() + sizeof(std::uint32_t) + message.size() >
            context_.config.frame_bytes) {
      append_slowly(destination, channel, message);
    } else {
      pack(*stream, message);
    }
  }
  /// The same, but a large message is not copied.
  void append(int destination, int channel, const Slice& message);
  bool is_large(std::size_t size) const { return size > context_.config.frame_bytes / 4; }

  /// Host::flushed() follows once all so far is delivered.
  void flush();
  /// Asks for all so far to be acknowledged, and returns a mark for delivered().
  std::uint64_t mark();
  bool delivered(std::uint64_t mark) const {
    return undelivered_.empty() || *undelivered_.begin() > mark;
  }

  /// Sends the open batches, and ends the flushes that are due.
  void advance();
  void on_ack(int from, const Ack& ack);

  /// From now until restart(), new messages wait for the next view.
  void pause();
  bool has_backlog() const { return !backlog_.empty(); }
  /// With survive_failures, all that some receiver may still lack.
  void collect(std::vector<Part>& parts) const;
  /// Forgets the old view's streams, which the settlement completes, and sends what has waited.
  void restart();

  /// For the stall report: the stream that the oldest flush waits for, and each stream that keeps
  /// a sender waiting; each with a number that changes when it makes progress.
  std::vector<std::pair<Subject, std::uint64_t>> waits() const;
  std::optional<Subject> oldest_undelivered() const;
  Lead follow(const Subject& subject) const;
  /// On the users' channels; a large message counts as one.
  std::uint64_t batches_sent() const { return batches_sent_; }
  bool idle() const { return undelivered_.empty() && flushes_.empty() && backlog_.empty(); }

 private:
  /// A position at which an acknowledgement was asked for.
  struct Ask {
    std::uint64_t position;
    std::uint64_t serial;
    std::uint64_t charge;
  };
  /// A batch that waits behind a large message, or what is left of a large message.
  struct Queued {
    Slice bytes;
    bool large;
    Segment segment{};  ///< of the next chunk
    std::size_t offset = 0;
  };
  struct Stream {
    Stream(StreamId stream_id, std::vector<int> first_hops, std::uint64_t start);

    StreamId id;
    std::vector<int> children;
    Acks acks;
    wire::Writer batch;
    std::size_t last_batch_bytes = 0;
    std::uint64_t position;  ///< of the last segment numbered
    std::uint64_t sent;      ///< of the last segment that went out
    Progress progress;
    std::uint64_t batch_charge = 0;
    std::uint64_t unasked_charge = 0;
    std::list<Ask> undelivered, uncredited;
    std::list<Queued> queue;
    std::list<Part> kept;
  };
  struct Channel {
    std::uint64_t unasked_charge = 0;
    std::vector<Stream*> unasked;  ///< may hold streams that have asked since
  };
  struct Waiting {
    std::optional<Slice> message;  ///< none: a flush
    int destination = 0;
    int channel = 0;
  };

  static void pack(Stream& stream, Bytes message) {
    const auto size = static_cast<std::uint32_t>(message.size());
    std::byte* at = stream.batch.extend(sizeof size + size);
    std::memcpy(at, &size, sizeof size);
    if (size > 0) std::memcpy(at + sizeof size, message.data(), size);
    stream.batch_charge += charge_of(size);
  }

  void append_slowly(int destination, int channel, Bytes message);
  Stream* stream_for(int destination, int channel, std::size_t size);
  void open_batch(Stream& stream);
  void close_batch(Stream& stream, bool ask);
  void close_batches();
  std::uint64_t ask_after_bytes() const;
  Segment number(Stream& stream, std::uint64_t segments, std::uint64_t charge, bool ask);
  void ask_all(Channel& channel);
  void pump(Stream& stream);
  void send_chunk(Stream& stream, Queued& message);
  void emit(Stream& stream, const wire::Frame& frame);
  void take_progress(Stream& stream);
  void release(int channel, std::uint64_t charge);

  Context& context_;
  std::map<std::pair<int, int>, Stream> streams_;  // by channel and destination
  std::map<int, Channel> channels_;
  Stream* recent_ = nullptr;  // has an open batch
  std::vector<Stream*> open_;
  std::uint64_t serial_ = 0;
  std::set<std::uint64_t> undelivered_;  // the serials of all streams' asks
  std::list<std::uint64_t> flushes_;
  std::uint64_t batches_sent_ = 0;
  bool paused_ = false;
  std::vector<Waiting> backlog_;
};

}  // namespace skipring::protocol
