#include "protocol/views/succession.hpp"

#include <utility>

namespace skipring::protocol {
namespace {

/// Gives spares to the ranks that have no process: to those from `first` on, then to the others.
void fill_from_spares(Roster& roster, std::size_t first) {
  const std::size_t size = roster.process_of.size();
  auto spare = roster.spares.begin();
  for (std::size_t i = 0; i < size && spare != roster.spares.end(); ++i) {
    int& process = roster.process_of[(first + i) % size];
    if (process == -1) process = *spare++;
  }
  roster.spares.erase(roster.spares.begin(), spare);
}

void resize_roster(Roster& roster, int size) {
  const std::size_t kept = std::min<std::size_t>(roster.process_of.size(), size);
  roster.process_of.resize(size, -1);
  fill_from_spares(roster, kept);
}

void add_spares(Roster& roster, const std::vector<int>& nodes) {
  for (const int node : nodes) {
    roster.spares.push_back(static_cast<int>(roster.node_of.size()));
    roster.node_of.push_back(node);
  }
}

const Reach* find_reach(const StopReport& report, const StreamId& stream) {
  const auto found = std::ranges::lower_bound(report.reach, stream, {}, &Reach::stream);
  return found != report.reach.end() && found->stream == stream ? &*found : nullptr;
}

/// Drops the parts that all their receivers are known to have. `receivers` counts those of a
/// stream.
void drop_delivered(StopReport& report, const auto& receivers) {
  std::erase_if(report.parts, [&](const Part& part) {
    const Reach* reach = find_reach(report, part.stream);
    const std::uint64_t count = receivers(part.stream);
    return count == 0 ||
           (reach != nullptr && reach->ranks >= count && reach->least >= part.position);
  });
}

}  // namespace

View view_after(const Layout& before, std::uint64_t epoch, const Roster& after) {
  View next{epoch, {}, {}, {}};
  const std::vector<int>& old = before.roster().process_of;
  const int size = static_cast<int>(after.process_of.size());
  next.members.reserve(after.process_of.size());
  for (int rank = 0; rank < std::max(size, before.size()); ++rank) {
    const int was = rank < before.size() ? old[rank] : -1;
    const int is = rank < size ? after.process_of[rank] : -1;
    if (is >= 0) next.members.push_back(rank);
    if (is >= 0 && is != was) next.joined.push_back(rank);
    if (was >= 0 && is != was) next.left.push_back(rank);
  }
  return next;
}

ResizePlan plan_resize(const Layout& layout, std::uint64_t view_epoch, int size, bool can_spawn) {
  ResizePlan plan;
  const std::string call = "resize(" + std::to_string(size) + ")";
  const auto spares = std::ssize(layout.roster().spares);
  if (size <= layout.members().front()) {
    plan.refusal = Error(Errc::rank_lost, call + " would keep only ranks that have died");
    return plan;
  }
  if (!can_spawn && size - layout.size() > spares) {
    plan.refusal = Error(Errc::unsupported,
                         call + " needs " + std::to_string(size - layout.size()) +
                             " more processes, but " + std::to_string(spares) +
                             " spares are left and this MPI cannot spawn: raise Options::spares, "
                             "or use Open MPI, or MPICH 5 with MPIR_CVAR_CH4_NETMOD=ofi");
    return plan;
  }

  Roster next = layout.roster();
  const auto staying =
      std::ranges::count_if(layout.members(), [&](int rank) { return rank < size; });
  // A spawn may fail, and ranks that have closed in order to leave could not then go on.
  if (can_spawn && size > layout.members().back()) {
    plan.spawn_count = static_cast<int>(std::max<std::ptrdiff_t>(size - staying - spares, 0));
  }
  add_spares(next, std::vector<int>(plan.spawn_count));
  resize_roster(next, size);
  plan.changes = next.process_of != layout.roster().process_of;
  plan.next = view_after(layout, view_epoch + 1, next);
  return plan;
}

void merge_reports(StopReport& report, StopReport more) {
  report.rounds.quiesce = std::max(report.rounds.quiesce, more.rounds.quiesce);
  report.rounds.quiet = std::max(report.rounds.quiet, more.rounds.quiet);
  report.all_ended |= more.all_ended;
  if (!more.spawned_nodes.empty()) report.spawned_nodes = std::move(more.spawned_nodes);
  if (!more.spawn_failure.empty()) report.spawn_failure = std::move(more.spawn_failure);
  std::ranges::copy(more.stateless, std::back_inserter(report.stateless));

  std::ranges::copy(report.reach, std::back_inserter(more.reach));
  std::ranges::stable_sort(more.reach, {}, &Reach::stream);
  report.reach.clear();
  for (const Reach& reach : more.reach) {
    if (report.reach.empty() || report.reach.back().stream != reach.stream) {
      report.reach.push_back(reach);
    } else {
      report.reach.back().ranks += reach.ranks;
      report.reach.back().least = std::min(report.reach.back().least, reach.least);
    }
  }

  const auto key = [](const Part& part) { return std::pair(part.stream, part.position); };
  std::ranges::move(more.parts, std::back_inserter(report.parts));
  std::ranges::stable_sort(report.parts, {}, key);
  report.parts.erase(std::ranges::unique(report.parts, {}, key).begin(), report.parts.end());
  // Only the leader knows that it has heard of all receivers of a broadcast.
  drop_delivered(report, [](const StreamId& stream) {
    return stream.destination == everyone ? std::numeric_limits<std::uint64_t>::max() : 1;
  });
}

Settlement settle(const Layout& layout, std::uint64_t view_epoch, const std::vector<int>& dead,
                  StopReport report, std::optional<int> resize_to) {
  if (report.all_ended) return {.kind = Settlement::Kind::finish};
  Settlement settlement{.view_epoch = view_epoch + 1,
                        .dead = dead,
                        .spawned_nodes = std::move(report.spawned_nodes),
                        .rounds = report.rounds,
                        .failure = std::move(report.spawn_failure)};
  if (resize_to && settlement.failure.empty()) {
    settlement.kind = Settlement::Kind::resize;
    settlement.size = *resize_to;
  } else if (resize_to) {
    settlement.kind = Settlement::Kind::failed_resize;
    settlement.view_epoch = view_epoch;
  }

  std::ranges::sort(report.stateless);
  const Roster roster = roster_after(layout, settlement);
  for (int rank = 0; rank < std::ssize(roster.process_of); ++rank) {
    const int process = roster.process_of[rank];
    if (process == -1) continue;
    if (layout.rank_of(process) < 0 || std::ranges::binary_search(report.stateless, rank)) {
      settlement.stateless.push_back(rank);
    } else if (settlement.donor < 0) {
      settlement.donor = rank;
    }
  }
  if (settlement.donor < 0) return {.kind = Settlement::Kind::doom};

  const auto survives = [&](int rank) {
    const int process = layout.process_of(rank);
    return process >= 0 && !std::ranges::binary_search(dead, process);
  };
  const auto members = std::ranges::count_if(layout.members(), survives);
  drop_delivered(report, [&](const StreamId& stream) -> std::uint64_t {
    if (stream.destination != everyone) return survives(stream.destination) ? 1 : 0;
    return members - (survives(stream.origin) ? 1 : 0);
  });
  settlement.parts = std::move(report.parts);
  return settlement;
}

void check_processes(const std::vector<int>& processes, const Layout& layout) {
  for (int last = -1; const int process : processes) {
    if (std::exchange(last, process) >= process || layout.index_of(process) < 0) {
      throw wire::Malformed("a list names process " + std::to_string(process) + " out of place");
    }
  }
}

void check_settlement(const Settlement& settlement, const Layout& before) {
  check_processes(settlement.dead, before);
  const auto most =
      before.size() + std::ssize(before.roster().spares) + std::ssize(settlement.spawned_nodes);
  if (settlement.kind > Settlement::Kind::doom ||
      (settlement.kind == Settlement::Kind::resize &&
       (settlement.size < 1 || settlement.size > most))) {
    throw wire::Malformed("a settlement is impossible");
  }
}

Roster roster_after(const Layout& before, const Settlement& settlement) {
  Roster roster = before.roster();
  ++roster.epoch;
  for (const int process : settlement.dead) {
    if (const int rank = before.rank_of(process); rank >= 0) roster.process_of[rank] = -1;
  }
  std::erase_if(roster.spares,
                [&](int spare) { return std::ranges::binary_search(settlement.dead, spare); });
  add_spares(roster, settlement.spawned_nodes);
  if (settlement.kind == Settlement::Kind::deaths) fill_from_spares(roster, 0);
  if (settlement.kind == Settlement::Kind::resize) resize_roster(roster, settlement.size);
  return roster;
}

}  // namespace skipring::protocol
