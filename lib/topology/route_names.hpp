// What routes are called in settings, logs and the simulator.
#pragma once

#include <skipring/tuning.hpp>

#include <array>
#include <string>
#include <string_view>

namespace skipring::topology {

/// In the order of Route's values.
inline constexpr auto route_names =
    std::to_array<std::string_view>({"automatic", "skip_ring", "binomial", "direct", "node_relay"});

inline std::string name_of(Route route) {
  return std::string(route_names.at(static_cast<std::size_t>(route)));
}

}  // namespace skipring::topology
