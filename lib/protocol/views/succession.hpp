// What the next roster is. Pure functions.
#pragma once

#include "protocol/views/messages.hpp"

namespace skipring::protocol {

/// What a resize would take, under one roster.
struct ResizePlan {
  std::optional<Error> refusal{};
  bool changes = false;
  int spawn_count = 0;
  View next{};
};

ResizePlan plan_resize(const Layout& layout, std::uint64_t view_epoch, int size, bool can_spawn);

/// `reports` are those of all processes that survive, by process. With `resize_to`, all do.
Settlement settle(const Layout& layout, std::uint64_t view_epoch,
                  const std::map<int, StopReport>& reports, std::optional<int> resize_to);

}  // namespace skipring::protocol
