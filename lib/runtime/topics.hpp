// What the threads of a service wait for on its signal.
#pragma once

#include "threads/signal.hpp"

namespace skipring::runtime {

using threads::Clock;
using threads::Topics;

namespace topic {
inline constexpr Topics futures = 1U << 0;
inline constexpr Topics windows = 1U << 1;
inline constexpr Topics callbacks = 1U << 2;
inline constexpr Topics status = 1U << 3;
inline constexpr Topics features = 1U << 4;
inline constexpr Topics all = ~Topics{0};
/// Inboxes share the remaining bits.
constexpr Topics inbox(int number) { return 1U << (5 + number % 27); }
}  // namespace topic

}  // namespace skipring::runtime
