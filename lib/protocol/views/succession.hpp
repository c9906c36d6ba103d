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

void merge_reports(StopReport& report, StopReport more);
/// `report` is that of all processes but the `dead`. With `resize_to` there are none.
Settlement settle(const Layout& layout, std::uint64_t view_epoch, const std::vector<int>& dead,
                  StopReport report, std::optional<int> resize_to);

/// These two throw wire::Malformed. Processes must ascend, and be in the roster.
void check_processes(const std::vector<int>& processes, const Layout& layout);
void check_settlement(const Settlement& settlement, const Layout& before);

Roster roster_after(const Layout& before, const Settlement& settlement);
View view_after(const Layout& before, std::uint64_t epoch, const Roster& after);

}  // namespace skipring::protocol
