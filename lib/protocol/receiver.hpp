// The receiving and forwarding end of other ranks' streams.
//
// Invariant: every segment is forwarded and delivered at once. A full inbox only holds back credit,
// so it can slow the origin but never anything that passes through this rank.
#pragma once

#include "protocol/context.hpp"
#include "protocol/subtree.hpp"

#include <list>
#include <map>
#include <set>

namespace skipring::protocol {

class Receiver {
 public:
  /// The position of the last whole message that has arrived, for each stream heard from.
  using Positions = std::vector<std::pair<StreamId, std::uint64_t>>;

  explicit Receiver(Context& context) : context_(context) {}

  /// Forwards a segment, and returns the messages that it completes. `rest` follows the segment.
  std::optional<Delivery> accept(const Segment& segment, Bytes rest, const wire::Record& record,
                                 const wire::Frame& frame);
  void on_ack(int from, const Ack& ack);
  void inbox_drained(int channel);
  /// Answers what has been asked. With `unlimited`, full inboxes hold back no credit.
  void advance(bool unlimited);

  Positions positions() const;
  /// With survive_failures, the broadcasts of `origin` that some rank may still lack.
  void collect(int origin, std::vector<Part>& parts) const;
  /// The messages of a part handed out at a change of view, unless this rank has no need of them.
  std::optional<Delivery> recover(const Part& part);
  void restart();

  Lead follow(const Subject& subject) const;
  std::size_t streams_kept() const { return streams_.size(); }

 private:
  struct Stream {
    Stream(int from, const std::vector<int>& children, std::uint64_t start);

    int parent;
    Acks acks;
    std::uint64_t received;
    std::uint64_t whole;  ///< like `received`, but not inside a large message
    Progress own;
    Progress reported;
    std::list<Part> kept;
  };

  Stream& stream_for(StreamId id);

  Context& context_;
  std::map<StreamId, Stream> streams_;
  std::vector<StreamId> changed_;
  std::set<StreamId> withheld_;
};

}  // namespace skipring::protocol
