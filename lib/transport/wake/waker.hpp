#pragma once

#include "threads/futex.hpp"
#include "transport/wake/socket.hpp"

#include <span>
#include <vector>

namespace skipring::transport {

/// Wakes a mesh's processes on other nodes, where they may have begun to poll slowly. One thread at
/// a time owns it.
class Waker {
 public:
  /// A frame after such a silence always comes with a datagram.
  static constexpr std::chrono::milliseconds long_silence{4};

  /// It wakes nobody.
  Waker() = default;
  /// `addresses` and `nodes` are by process. Sends the datagrams that show whether any arrive.
  Waker(std::shared_ptr<WakeSocket> socket, std::span<const WakeAddress> addresses,
        std::span<const int> nodes, int self);

  /// Call it before each frame.
  void wake(int process) {
    if (!peers_.empty() && peers_[process].address != 0) wake_if_silent(peers_[process]);
  }
  /// Whether this process can expect to be woken in turn.
  bool is_reached() const { return all_can_wake_ && socket_->is_reached(); }

 private:
  struct Peer {
    std::uint64_t token = 0;
    threads::Clock::time_point last_frame{};
    std::uint32_t address = 0;
    std::uint16_t port = 0;
  };

  void wake_if_silent(Peer& peer);

  std::shared_ptr<WakeSocket> socket_;
  std::vector<Peer> peers_;
  bool all_can_wake_ = false;
  threads::Clock::time_point burst_began_{};
  int burst_ = 0;
};

}  // namespace skipring::transport
