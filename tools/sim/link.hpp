#pragma once

#include "protocol/types.hpp"
#include "wire/frame.hpp"

#include <map>
#include <unordered_map>

namespace skipring::sim {

/// One direction between two processes.
class Link {
 public:
  /// When a frame arrives that would, on its own, arrive at `time`: it overtakes none.
  protocol::Time keep_order(protocol::Time time) {
    return busy_until_ = std::max(busy_until_, time);
  }

  /// The frame as the transport hands it over: the bodies of a transfer lie in one buffer.
  wire::Frame land(wire::Frame frame) {
    if (!wire::has_body(frame.head)) return frame;
    const wire::BodyLabel label = wire::label_of(frame.head);
    wire::Block& whole = transfers_[label.transfer];
    if (label.offset == 0) whole = wire::Block(label.total);
    if (whole.capacity() < label.total || frame.body.size() != label.size) {
      throw wire::Malformed("a body does not continue its transfer");
    }
    std::memcpy(whole.data() + label.offset, frame.body.bytes().data(), label.size);
    frame.body = whole.slice(label.offset, label.size);
    if (label.is_last()) transfers_.erase(label.transfer);
    return frame;
  }

 private:
  protocol::Time busy_until_{};
  std::map<std::uint64_t, wire::Block> transfers_;
};

/// The links that have been used.
class Network {
 public:
  static std::uint64_t key_of(int from, int to) {
    return static_cast<std::uint64_t>(from) << 32 | static_cast<std::uint64_t>(to);
  }
  Link& link(int from, int to) { return links_[key_of(from, to)]; }
  std::size_t links_used() const { return links_.size(); }

 private:
  std::unordered_map<std::uint64_t, Link> links_;
};

}  // namespace skipring::sim
