// A doorbell cannot be rung from another node. So a process whose job spans nodes has one UDP
// socket, and a thread that waits there and knocks on the doorbell. A datagram holds nothing but
// the socket's random token, and the kernel drops all others: it can wake a thread, and no more.
#pragma once

#include "threads/descriptor.hpp"
#include "transport/wake/address.hpp"

#include <atomic>
#include <memory>
#include <thread>

namespace skipring::transport {

/// Thread-safe.
class WakeSocket {
 public:
  /// The process's one socket, which closes with its last user. Null if the system refuses it.
  static std::shared_ptr<WakeSocket> share() noexcept;

  WakeSocket();
  WakeSocket(const WakeSocket&) = delete;
  WakeSocket& operator=(const WakeSocket&) = delete;
  ~WakeSocket();

  const WakeAddress& address() const { return address_; }
  /// Never waits, and may fail unnoticed.
  void send(std::uint32_t address, std::uint16_t port, std::uint64_t token) const;
  /// Whether any datagram has come, so that no firewall is in the way.
  bool is_reached() const { return reached_.load(); }

 private:
  void listen();

  threads::Descriptor socket_;
  threads::Descriptor stop_;
  WakeAddress address_;
  std::atomic<bool> reached_ = false;
  std::thread listener_;
};

}  // namespace skipring::transport
