#pragma once

#include "runtime/outbox.hpp"

namespace skipring::features::remote {

/// Where each destination's latest bundle is in the outbox, whose lock guards this.
class Lanes {
 public:
  using Lane = runtime::Outbox::Lane;

  /// `destination` may be `everyone`. As in M5, nothing passes a bundle of the other kind.
  Lane find(int destination) {
    const bool to_all = destination == protocol::everyone;
    if (std::exchange(to_all_, to_all) != to_all) closed_ = latest_;
    const auto index = static_cast<std::size_t>(destination) + 1;
    if (index >= lanes_.size()) lanes_.resize(index + 1);
    return lanes_[index] > closed_ ? lanes_[index] : 0;
  }
  /// The same, but no lane unless that would change nothing.
  Lane peek(int destination) const {
    const auto index = static_cast<std::size_t>(destination) + 1;
    const bool is_known = to_all_ == (destination == protocol::everyone) && index < lanes_.size();
    return is_known && lanes_[index] > closed_ ? lanes_[index] : 0;
  }
  /// After find().
  void set(int destination, Lane lane) { lanes_[destination + 1] = latest_ = lane; }

 private:
  std::vector<Lane> lanes_;
  Lane latest_ = 0;
  Lane closed_ = 0;
  bool to_all_ = false;
};

}  // namespace skipring::features::remote
