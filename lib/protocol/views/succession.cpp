#include "protocol/views/succession.hpp"

#include <utility>

namespace skipring::protocol {
namespace {

using StopReports = std::map<int, StopReport>;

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

View view_after(const Layout& before, std::uint64_t view_epoch, const Roster& after) {
  View next{view_epoch + 1, {}, {}, {}};
  const int size = static_cast<int>(after.process_of.size());
  for (int rank = 0; rank < std::max(size, before.size()); ++rank) {
    const int was = before.process_of(rank);
    const int is = rank < size ? after.process_of[rank] : -1;
    if (is >= 0) next.members.push_back(rank);
    if (is >= 0 && is != was) next.joined.push_back(rank);
    if (was >= 0 && is != was) next.left.push_back(rank);
  }
  return next;
}

/// The parts that some survivor holds and another lacks, in the order of their streams.
std::vector<Part> missing_parts(const Layout& layout, const StopReports& reports) {
  struct Reach {
    std::size_t ranks = 0;
    std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
  };
  std::map<StreamId, Reach> reach;
  std::map<std::pair<StreamId, std::uint64_t>, const Part*> held;
  std::size_t members = 0;
  for (const auto& [process, report] : reports) {
    if (layout.rank_of(process) >= 0) ++members;
    for (const auto& [stream, position] : report.positions) {
      ++reach[stream].ranks;
      reach[stream].least = std::min(reach[stream].least, position);
    }
    for (const Part& part : report.parts) held[{part.stream, part.position}] = &part;
  }

  const auto survives = [&](int rank) { return reports.count(layout.process_of(rank)); };
  std::vector<Part> parts;
  for (const auto& [key, part] : held) {
    const StreamId stream = part->stream;
    const std::size_t receivers = stream.destination == everyone ? members - survives(stream.origin)
                                                                 : survives(stream.destination);
    const Reach known = reach[stream];
    if (known.ranks < receivers || known.least < part->position) parts.push_back(*part);
  }
  return parts;
}

}  // namespace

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
  plan.next = view_after(layout, view_epoch, next);
  return plan;
}

Settlement settle(const Layout& layout, std::uint64_t view_epoch, const StopReports& reports,
                  std::optional<int> resize_to) {
  Settlement settlement;
  Roster& roster = settlement.roster = layout.roster();
  ++roster.epoch;
  std::vector<int> spawned_nodes;
  for (const auto& [process, report] : reports) {
    if (report.all_ended) return {.kind = Settlement::Kind::finish, .roster = roster};
    settlement.rounds.quiesce = std::max(settlement.rounds.quiesce, report.rounds.quiesce);
    settlement.rounds.quiet = std::max(settlement.rounds.quiet, report.rounds.quiet);
    if (!report.spawned_nodes.empty()) spawned_nodes = report.spawned_nodes;
    if (!report.spawn_failure.empty()) settlement.failure = report.spawn_failure;
  }

  const auto is_dead = [&](int process) { return !reports.contains(process); };
  std::ranges::replace_if(roster.process_of, is_dead, -1);
  std::erase_if(roster.spares, is_dead);
  add_spares(roster, spawned_nodes);
  if (!resize_to) {
    fill_from_spares(roster, 0);
  } else if (settlement.failure.empty()) {
    settlement.kind = Settlement::Kind::resize;
    resize_roster(roster, *resize_to);
    for (const int rank : layout.members()) {
      if (rank >= *resize_to) settlement.leavers.push_back(layout.process_of(rank));
    }
  } else {
    settlement.kind = Settlement::Kind::failed_resize;
  }
  const View next = view_after(layout, view_epoch, roster);
  settlement.view = next;
  if (settlement.kind == Settlement::Kind::failed_resize) settlement.view.epoch = view_epoch;

  for (const int rank : next.members) {
    const auto report = reports.find(roster.process_of[rank]);
    if (report == reports.end() || !report->second.has_state) {
      settlement.stateless.push_back(rank);
    } else if (settlement.donor < 0) {
      settlement.donor = rank;
    }
  }
  if (settlement.donor < 0) return {.kind = Settlement::Kind::doom, .roster = roster};
  settlement.parts = missing_parts(layout, reports);
  return settlement;
}

}  // namespace skipring::protocol
