#pragma once

#include "features/remote/packet.hpp"
#include "protocol/feature.hpp"

namespace skipring::features::remote {

using protocol::Generation;

/// Hears of posts that no handler will get.
class Host {
 public:
  /// This rank never had the object.
  virtual void warn(const std::string& text) = 0;
  /// It had, so R2 is broken: the service must fail.
  virtual void fail(const std::string& text) = 0;

 protected:
  ~Host() = default;
};

/// What the objects of one process share.
struct Context {
  /// Says who sends it, and when.
  Head stamped(Head head) const {
    head.view = view;
    head.from = process;
    return head;
  }
  /// Sends a message without records. `to` may be `everyone`, this rank included.
  void signal(int to, const Head& head) const {
    const wire::Slice message = wire::encode(stamped(head));
    if (to == protocol::everyone) {
      port->broadcast(message, true, protocol::from_application);
    } else {
      port->send(to, message, protocol::from_application);
    }
  }
  /// "rank 3", for reports.
  std::string name() const { return "rank " + std::to_string(rank); }

  Host& host;
  protocol::Port* port = nullptr;
  std::shared_ptr<const protocol::Layout> layout{};
  std::uint64_t view = 0;
  int rank = -1;  ///< kept when it leaves
  int process = -1;
  bool shutting_down = false;
};

}  // namespace skipring::features::remote
