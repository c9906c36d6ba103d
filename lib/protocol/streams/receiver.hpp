// The receiving and forwarding end of other ranks' streams.
//
// Invariant: every segment is forwarded at once, and delivered at once unless a fence is ahead of
// it. A full inbox only holds back credit, so it can slow the origin but never anything that passes
// through this rank.
#pragma once

#include "protocol/context.hpp"
#include "protocol/subtree.hpp"

#include <list>
#include <map>
#include <set>

namespace skipring::protocol {

class Receiver {
 public:
  /// Where messages go.
  class Sink {
   public:
    virtual void deliver(Delivery delivery) = 0;
    /// After `true`, Receiver::recheck() is due once that has changed.
    virtual bool is_full(int channel) = 0;

   protected:
    ~Sink() = default;
  };

  /// The position of the last whole part that has arrived, for each stream heard from.
  using Positions = std::vector<std::pair<StreamId, std::uint64_t>>;

  Receiver(Context& context, Sink& sink) : context_(context), sink_(sink) {}

  /// Forwards a segment, and delivers the messages that it completes. `rest` follows the segment.
  void accept(const Segment& segment, Bytes rest, const wire::Record& record,
              const wire::Frame& frame);
  void on_ack(int from, const Ack& ack);
  /// The channel may have room again.
  void recheck(int channel);
  /// Answers what has been asked. With `unlimited`, the users' channels hold back no credit.
  void advance(bool unlimited);

  Positions positions() const;
  /// With survive_failures, the broadcasts of `origin` that some rank may still lack.
  void collect(int origin, std::vector<Part>& parts) const;
  /// Completes the old view with the parts handed out at its end, of which it may need none.
  void recover(const std::vector<Part>& parts);
  void restart();

  Lead follow(const Subject& subject) const;
  std::size_t streams_kept() const { return streams_.size(); }

 private:
  struct Stream {
    Stream(int from, const std::vector<int>& children, std::uint64_t start);

    int parent;
    Acks acks;
    std::uint64_t received;
    std::uint64_t whole;      ///< like `received`, but not inside a large message
    std::uint64_t handed_on;  ///< like `whole`, but not behind a fence
    Progress own;
    Progress reported;
    std::list<Part> kept;
    std::list<Part> held;       ///< a fence that is shut, and what has come behind it
    Stream* sibling = nullptr;  ///< the origin's other stream on the channel, once a fence has come
  };

  Stream& stream_for(StreamId id);
  void take(Stream& stream, Part part);
  bool is_shut(Stream& stream, const Part& part);
  bool release_held(Stream& stream);
  void hand_on(Stream& stream, Part part);

  Context& context_;
  Sink& sink_;
  std::map<StreamId, Stream> streams_;
  std::vector<StreamId> changed_;
  std::set<StreamId> withheld_;
};

}  // namespace skipring::protocol
