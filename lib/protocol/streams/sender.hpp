// The sending end of this rank's streams.
//
// Invariants: less than a quarter of a channel's window has been sent without asking for an
// acknowledgement, so a lone message costs no answer, and yet a full window always reopens. Where a
// channel turns from sends to broadcasts or back, a fence says what must be delivered first.
#pragma once

#include "protocol/context.hpp"
#include "protocol/streams/batch.hpp"
#include "protocol/subtree.hpp"

#include <list>
#include <map>
#include <set>
#include <variant>

namespace skipring::protocol {

class Sender {
 public:
  explicit Sender(Context& context) : context_(context) {}

  // With Address::to_self, each of these counts twice against the window.

  /// Copies a message into the stream's open batch.
  void append(const Address& to, Bytes message, Generation generation);
  /// The same, but a large message is not copied.
  void append(const Address& to, const Slice& message, Generation generation);
  void append(const Address& to, Batch batch, Generation generation);

  /// For the proposal channel, whose window is kept here. `charge` goes with the last message.
  void charge_proposal(std::uint64_t charge);
  bool has_room_for_proposals() const { return proposal_charge_ < context_.config.window_bytes; }

  /// MessageHost::flushed() follows once all so far is delivered.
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
  /// It was the settlement that brought messages of this rank to the `late` destinations.
  void restart(const std::set<int>& late);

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
  /// What is left of a large message, or a frame that waits behind one.
  struct Queued {
    wire::Writer frame{};
    Slice large{};
    Segment segment{};  ///< of the next chunk
    std::size_t offset = 0;
  };
  struct Channel;
  struct Stream {
    Stream(StreamId stream_id, Channel& owner, std::vector<int> first_hops, std::uint64_t start);

    StreamId id;
    Channel& channel;
    std::vector<int> children;
    Acks acks;
    Batch batch;
    Provenance provenance;  ///< of the open batch
    std::size_t last_batch_bytes = 0;
    std::uint64_t position;      ///< of the last segment numbered
    std::uint64_t last_message;  ///< of the last one that had messages
    std::uint64_t sent;          ///< of the last one that went out
    std::uint64_t fenced_at;     ///< the broadcasts' position that these sends are known to follow
    bool is_unfenced = false;
    Progress progress;
    std::uint64_t unasked_charge = 0;
    std::list<Ask> undelivered, uncredited;
    std::list<Queued> queue;
    std::list<Part> kept;
  };
  struct Channel {
    std::uint64_t unasked_charge = 0;
    std::vector<Stream*> unasked;  ///< may hold streams that have asked since
    Stream* broadcasts = nullptr;
    std::vector<Stream*> unfenced;  ///< that have sent to another rank since the last broadcast
  };
  struct Waiting {
    std::variant<std::monostate, Slice, Batch> what;  ///< nothing: a flush
    Address to{};
    Generation generation = 0;
  };

  void put(int destination, int channel, Bytes message, Provenance provenance);
  void put(int destination, int channel, const Slice& large, Provenance provenance);
  void put(int destination, int channel, Batch batch, Provenance provenance);
  Stream* stream_for(int destination, int channel);
  Stream* turn_to(int destination, int channel, std::uint64_t charge);
  void fence_broadcasts(Stream& broadcasts);
  void fence_sends(Stream& sends);
  void send_fence(Stream& stream, const Fence& fence);
  void open_batch(Stream& stream, Batch batch, Provenance provenance);
  void close_batch(Stream& stream, bool ask);
  void close_batches(bool ask);
  void send_frame(Stream& stream, wire::Writer frame, RecordType type);
  std::uint64_t ask_after_bytes(int channel) const;
  Segment number(Stream& stream, std::uint64_t segments, std::uint64_t charge, bool ask);
  void ask_all(Channel& channel);
  void pump(Stream& stream);
  void send_chunk(Stream& stream, Queued& message);
  void take_progress(Stream& stream);
  void release(int channel, std::uint64_t charge);

  Context& context_;
  std::map<std::pair<int, int>, Stream> streams_;  // by channel and destination
  std::map<int, Channel> channels_;
  Stream* recent_ = nullptr;
  std::vector<Stream*> open_;
  std::uint64_t serial_ = 0;
  std::set<std::uint64_t> undelivered_;  // the serials of all streams' asks
  std::list<std::uint64_t> flushes_;
  std::uint64_t proposal_charge_ = 0;
  std::uint64_t batches_sent_ = 0;
  bool paused_ = false;
  std::vector<Waiting> backlog_;
};

}  // namespace skipring::protocol
