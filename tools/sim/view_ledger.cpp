#include "view_ledger.hpp"

namespace skipring::sim {
namespace {

using protocol::Layout;

std::string list_of(const std::vector<int>& numbers) {
  std::string text;
  for (const int number : numbers) text += text_of(" ", number);
  return text;
}

}  // namespace

void ViewLedger::entered(int process, const protocol::ViewChange& change) {
  Standing& own = audit_.of(process);
  const std::uint64_t epoch = change.view.epoch;
  if (epoch > 0) {
    audit_.note(process, "enters view ", epoch, " as rank ", change.rank, ", of the processes",
                list_of(change.layout->roster().process_of));
  }
  if (epoch > views_.size() || (own.layout && epoch != own.view + 1)) {
    audit_.fail(process, "V1: view ", epoch, " does not follow the one before");
  }
  if (epoch == views_.size()) {
    if (epoch > 0) check_succession(process, change);
    views_.push_back({change, own.quiet_rounds});
    audit_.layouts().push_back(change.layout);
  }
  const Record& record = views_[epoch];
  const protocol::ViewChange& first = record.change;
  if (change.layout != first.layout &&
      (change.layout->roster().fields() != first.layout->roster().fields() ||
       change.view.members != first.view.members || change.view.joined != first.view.joined ||
       change.view.left != first.view.left || change.resized != first.resized)) {
    audit_.fail(process, "V1: view ", epoch, " is not the same on all processes");
  }
  if (change.rank != change.layout->rank_of(process) ||
      (own.rank >= 0 && change.rank >= 0 && change.rank != own.rank)) {
    audit_.fail(process, "V2: this process has the wrong rank, ", change.rank);
  }

  own.layout = change.layout;
  own.view = epoch;
  own.has_left = own.rank >= 0 && change.rank < 0;
  own.may_be_paused = false;
  if (change.rank < 0) return;
  own.rank = change.rank;
  own.last_view = epoch;
  if (own.first_view) return;
  own.first_view = epoch;
  own.quiet_rounds = record.quiet_rounds;
}

void ViewLedger::check_succession(int process, const protocol::ViewChange& next) {
  const Layout& before = *views_.back().change.layout;
  const Layout& after = *next.layout;
  View expected{};
  for (int rank = 0; rank < std::max(before.size(), after.size()); ++rank) {
    const int was = before.process_of(rank);
    const int is = after.process_of(rank);
    if (is >= 0) expected.members.push_back(rank);
    if (is >= 0 && is != was) expected.joined.push_back(rank);
    if (was >= 0 && is != was) expected.left.push_back(rank);
    if (is < 0 && rank < after.size() && !after.roster().spares.empty()) {
      audit_.fail(process, "V2: rank ", rank, " is a gap, although a spare is left");
    }
  }
  if (next.view.members != expected.members || next.view.joined != expected.joined ||
      next.view.left != expected.left || (!next.resized && after.size() != before.size())) {
    audit_.fail(process, "V2: view ", next.view.epoch, " misstates what has changed");
  }

  std::size_t excluded = 0;
  for (const int other : before.processes()) {
    if (after.index_of(other) >= 0) continue;
    if (next.resized && before.rank_of(other) >= after.size()) continue;
    if (next.resized || !audit_.plan().faults) {
      audit_.fail(process, "V6: process ", other,
                  " is removed, and is not among the highest ranks");
    }
    audit_.of(other).excluded = true;
    ++excluded;
  }
  const std::size_t all = before.processes().size();
  if (2 * excluded > all || (2 * excluded == all && audit_.of(before.processes()[0]).excluded)) {
    audit_.fail(process, "V4: ", excluded, " of ", all, " processes are excluded by a minority");
  }
}

void ViewLedger::barrier_reached(int process, const protocol::ViewBarrier& barrier) {
  Standing& own = audit_.of(process);
  const std::uint64_t epoch = barrier.change.view.epoch;
  if (own.first_barrier && epoch != own.barrier + 1) {
    audit_.fail(process, "V1: on_view skips from view ", own.barrier, " to ", epoch);
  }
  const bool joins = !own.first_barrier && own.first_view > 0U;
  if (barrier.load_state.has_value() != joins) {
    audit_.fail(process, "V5: load_state is ", joins ? "skipped" : "called on a member");
  }
  own.barrier = epoch;
  if (!own.first_barrier) own.first_barrier = epoch;
}

void ViewLedger::passed(int process, std::uint64_t view, const ProposalLedger::Log& log,
                        const MessageLedger::Handled& handled) {
  audit_.note(process, "passes into view ", view, " after ", log.size(), " approvals");
  auto& state = views_[view].state;
  if (!state) state = log;
  // Whoever gets this far took part in ending the view before, so even those that die agree.
  if (state != log)
    audit_.fail(process, "V1, V5: the state at view ", view, " differs between ranks");
  auto& first = views_[view].handled;
  if (!first) first = handled;
  if (first != handled) {
    audit_.fail(process, "H2: ranks have handled different broadcasts before view ", view);
  }
}

std::uint64_t ViewLedger::resize_requested(int process, int size) {
  audit_.note(process, "asks for resize ", resizes_.size(), ", to ", size, " ranks");
  resizes_.push_back({process, size});
  return resizes_.size() - 1;
}

void ViewLedger::resize_ended(int process, std::uint64_t token, const std::optional<Error>& error) {
  audit_.note(process, "ends resize ", token, error ? ": " : "", error ? error->what() : "");
  Resize& resize = resizes_.at(token);
  if (resize.process != process || std::exchange(resize.ended, true)) {
    audit_.fail(process, "V6: resize ", token, " ends twice, or on the wrong rank");
  }
  for (std::uint64_t earlier = 0; earlier < token; ++earlier) {
    if (resizes_[earlier].process == process && !resizes_[earlier].ended) {
      audit_.fail(process, "V6: resize ", token, " overtakes an earlier one of its rank");
    }
  }

  const Layout& layout = *views_[audit_.of(process).barrier].change.layout;
  const bool can_spawn = audit_.plan().config.can_spawn;
  bool is_right = layout.size() == resize.size;
  if (error && error->code() == Errc::unsupported) {
    is_right = !can_spawn && resize.size > layout.size() + std::ssize(layout.roster().spares);
  } else if (error && error->code() == Errc::rank_lost) {
    is_right = resize.size <= layout.members().front();
  } else if (error) {
    is_right = can_spawn;
  }
  if (!is_right) audit_.fail(process, "V6: resize ", token, " has the wrong result");
}

bool ViewLedger::faults_were_survivable() {
  return std::ranges::all_of(views_, [this](const Record& record) {
    const Layout& layout = *record.change.layout;
    std::size_t harmed = 0;
    bool state_is_safe = false;
    for (const int process : layout.processes()) {
      const Standing& standing = audit_.of(process);
      harmed += standing.harmed ? 1 : 0;
      state_is_safe |= !standing.harmed && standing.first_barrier &&
                       *standing.first_barrier <= record.change.view.epoch;
    }
    return state_is_safe && 2 * harmed < layout.processes().size();
  });
}

bool ViewLedger::is_stranded(int process) {
  const Standing& own = audit_.of(process);
  return own.leaves_for && !own.has_left && own.layout->members().front() >= *own.leaves_for;
}

void ViewLedger::close(Totals& totals) {
  bool stranded = false;
  for (int process = 0; process < audit_.processes(); ++process) {
    if (!is_stranded(process)) continue;
    stranded = true;
    if (audit_.of(process).fate == Fate::finished) {
      audit_.fail(process, "V6: a shrink has kept no rank, yet this one ends in good order");
    }
  }
  if (stranded) ++totals["runs in which a shrink lost all that were to stay"];
  const bool survivable = !stranded && faults_were_survivable();
  const Layout& last = *views_.back().change.layout;
  for (int process = 0; process < audit_.processes(); ++process) {
    const Standing& standing = audit_.of(process);
    const bool belongs = last.index_of(process) >= 0;
    if (survivable && !standing.harmed && !audit_.survived(process) &&
        (belongs || standing.excluded || !audit_.plan().faults)) {
      audit_.fail(process, "V4: a sound process of the majority is lost");
    }
    if (audit_.survived(process) && standing.first_view && standing.first_barrier != std::nullopt &&
        standing.barrier != standing.view) {
      audit_.fail(process, "V1: on_view never comes for view ", standing.view);
    }
    if (standing.fate == Fate::failed) ++totals["processes that got rank_lost"];
    if (standing.first_barrier > 0U) ++totals["processes that joined"];
    if (standing.has_left) ++totals["processes that left"];
  }
  for (const Resize& resize : resizes_) {
    if (!resize.ended && audit_.survived(resize.process) && !audit_.of(resize.process).has_left) {
      audit_.fail(resize.process, "V6: a resize never ends");
    }
    if (resize.ended) ++totals["resizes"];
  }
  if (views_.size() > 1) totals["changes of view"] += views_.size() - 1;
  if (audit_.plan().faults && survivable) ++totals["runs that had to survive their faults"];
  if (survivable && doubts_ > 1) ++totals["runs that had to survive several live suspects"];
}

}  // namespace skipring::sim
