// Where a process of another node can be woken. A wrong guess only costs time.
#pragma once

#include <array>
#include <cstdint>

namespace skipring::transport {

/// All numbers are in network byte order.
struct WakeAddress {
  struct Interface {
    std::uint32_t address = 0;  ///< IPv4; 0: none
    std::uint32_t mask = 0;
    bool operator==(const Interface&) const = default;
  };

  std::array<Interface, 4> interfaces{};  ///< of its host, without the loopback
  std::uint64_t token = 0;                ///< all that its socket accepts
  std::uint16_t port = 0;                 ///< 0: it has no socket
};

/// The address of `peer` that `own` is most likely to reach, or 0.
std::uint32_t choose_address(const WakeAddress& own, const WakeAddress& peer);

}  // namespace skipring::transport
