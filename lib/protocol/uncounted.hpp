// Causes for Port::send() and Port::broadcast() of a feature that must hold up no ending.
#pragma once

#include "protocol/types.hpp"

namespace skipring::protocol {

/// No ending waits for what the message leads to. Once the rank is in shutdown, use the next.
inline constexpr Generation uncounted = from_application - 1;
/// A generation that no quiesce reaches.
inline constexpr Generation only_for_shutdown = from_application - 2;

}  // namespace skipring::protocol
