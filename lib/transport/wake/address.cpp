#include "transport/wake/address.hpp"

#include <netinet/in.h>

#include <algorithm>

namespace skipring::transport {

std::uint32_t choose_address(const WakeAddress& own, const WakeAddress& peer) {
  if (own.interfaces == peer.interfaces) return htonl(INADDR_LOOPBACK);
  std::uint32_t routed = 0;
  for (const WakeAddress::Interface& theirs : peer.interfaces) {
    // An address that both hosts have, such as that of a bridge for containers, leads nowhere.
    if (theirs.address == 0 || std::ranges::count(own.interfaces, theirs) > 0) continue;
    for (const WakeAddress::Interface& ours : own.interfaces) {
      if (ours.address != 0 && ((ours.address ^ theirs.address) & ours.mask) == 0) {
        return theirs.address;
      }
    }
    if (routed == 0) routed = theirs.address;
  }
  return routed;
}

}  // namespace skipring::transport
