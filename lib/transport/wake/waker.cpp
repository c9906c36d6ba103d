#include "transport/wake/waker.hpp"

#include <algorithm>
#include <utility>

namespace skipring::transport {
namespace {

using namespace std::chrono_literals;

// A process sleeps for at most a quarter of the time since its last frame. After a shorter silence
// than this, it looks sooner than a datagram could wake it.
constexpr auto short_silence = 200us;
// A process that sends to very many in turn would spend its time on datagrams. Beyond this many in
// a long silence's time, it wakes only those that it has left alone for that long.
constexpr int largest_burst = 64;

}  // namespace

Waker::Waker(std::shared_ptr<WakeSocket> socket, std::span<const WakeAddress> addresses,
             std::span<const int> nodes, int self)
    : socket_(std::move(socket)) {
  if (!socket_) return;
  all_can_wake_ = std::ranges::all_of(addresses, &WakeAddress::port);
  const auto count = static_cast<int>(nodes.size());
  peers_.resize(nodes.size());
  for (int process = 0; process < count; ++process) {
    const WakeAddress& peer = addresses[process];
    if (nodes[process] == nodes[self] || peer.port == 0) continue;
    peers_[process] = {peer.token, {}, choose_address(socket_->address(), peer), peer.port};
  }
  // Each process is tried by one other: the next after it that is on another node.
  const int before = (self + count - 1) % count;
  for (int tried = before; nodes[tried] == nodes[before] && nodes[tried] != nodes[self];
       tried = (tried + count - 1) % count) {
    wake(tried);
  }
}

void Waker::wake_if_silent(Peer& peer) {
  const threads::Clock::time_point now = threads::Clock::now();
  const auto silence = now - std::exchange(peer.last_frame, now);
  if (silence < short_silence) return;
  if (now - burst_began_ > long_silence) {
    burst_began_ = now;
    burst_ = 0;
  }
  if (++burst_ > largest_burst && silence < long_silence) return;
  socket_->send(peer.address, peer.port, peer.token);
}

}  // namespace skipring::transport
