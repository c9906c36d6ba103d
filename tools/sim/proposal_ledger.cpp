#include "proposal_ledger.hpp"

#include "message_ledger.hpp"

namespace skipring::sim {
namespace {

using protocol::ProposalState;
using protocol::Verdict;

constexpr std::array outcome_names{"approved", "rejected", "timed out", "failed"};

const char* outcome_name(Outcome outcome) {
  return outcome_names.at(static_cast<std::size_t>(outcome));
}

std::string reason_of(int rank, bool taken) {
  return taken ? "taken" : "vetoed by " + std::to_string(rank);
}

bool same(const Verdict& a, const Verdict& b) {
  return a.outcome == b.outcome && a.tally.fields() == b.tally.fields() &&
         a.rejected_by == b.rejected_by && a.reason.text() == b.reason.text();
}

}  // namespace

ProposalLedger::Proposal& ProposalLedger::submitted(ProposalId id, Proposal proposal) {
  proposal.number = static_cast<std::uint32_t>(proposals_.size());
  proposal.approvals_before = approvals_;
  audit_.note(proposal.origin, "submits proposal ", proposal.number, " as ", id.origin, ".",
              id.number, " with the key \"", proposal.key, "\"");
  if (!numbers_.emplace(id, proposal.number).second) {
    audit_.fail(proposal.origin, "V2: the id ", id.origin, ".", id.number, " was used before");
  }
  return proposals_.emplace_back(std::move(proposal));
}

ProposalLedger::Proposal& ProposalLedger::find(int process, const ProposalState& shown) {
  const auto found = numbers_.find(shown.id());
  if (found == numbers_.end()) audit_.fail(process, "P1: a proposal came that nobody submitted");
  Proposal& proposal = proposals_[found->second];
  if (shown.key() != proposal.key ||
      !std::ranges::equal(shown.payload(), payload_of(proposal.number, proposal.size))) {
    audit_.fail(process, "P1: proposal ", proposal.number, " is not intact");
  }
  return proposal;
}

ProposalLedger::Dealings& ProposalLedger::dealings(Proposal& proposal, int process) {
  proposal.dealings.resize(audit_.processes());
  return proposal.dealings[process];
}

int ProposalLedger::wins(int process, const std::string& key) {
  return static_cast<int>(std::ranges::count_if(
      log_of(process), [&](std::uint32_t number) { return proposals_[number].key == key; }));
}

// V3 lets a proposal fail that only the dead saw approved. They may have vetoed its rivals.
bool ProposalLedger::has_winner_failed(int process, const std::string& key) {
  return std::ranges::any_of(proposals_, [&](Proposal& winner) {
    const std::int8_t heard = dealings(winner, process).verdict;
    return winner.key == key && heard >= 0 && winner.verdicts[heard].outcome == Outcome::failed &&
           std::ranges::count(winner.verdicts, Outcome::approved, &Verdict::outcome) > 0;
  });
}

void ProposalLedger::judge_began(int process, Proposal& proposal) {
  audit_.note(process, "begins to judge proposal ", proposal.number);
  Dealings& own = dealings(proposal, process);
  if (own.judging != Stage::due || own.reporting != Stage::due) {
    audit_.fail(process, "C1: proposal ", proposal.number, " is judged again, or after its report");
  }
  own.judging = Stage::running;
  if (proposal.key.empty()) return;
  own.wins_seen = wins(process, proposal.key);
  const auto [holder, is_free] =
      replicas_[process].key_holders.try_emplace(proposal.key, proposal.number);
  if (!is_free) {
    audit_.fail(process, "P4: proposal ", proposal.number, " is judged before proposal ",
                holder->second, " of the same key is over");
  }
}

Vote ProposalLedger::judge_ended(int process, Proposal& proposal, Random& random) {
  Dealings& own = dealings(proposal, process);
  const int rank = audit_.of(process).rank;
  const bool taken = proposal.is_claim && own.wins_seen > 0;
  own.judging = Stage::over;
  own.approves = !taken && rank != proposal.vetoing_rank;
  audit_.note(process, own.approves ? "approves" : "vetoes", " proposal ", proposal.number);
  audit_.work_ended(process, proposal.work, "a judge");
  if (!own.approves) return Vote::reject(reason_of(rank, taken));
  proposal.last_approval = audit_.now();
  if (random.one_in(2)) return true;
  own.value = static_cast<std::int64_t>(random.next());
  return Vote::approve(*own.value);
}

void ProposalLedger::judge_skipped(int process, Proposal& proposal) {
  audit_.note(process, "skips judging proposal ", proposal.number);
  dealings(proposal, process).judging = Stage::over;
}

void ProposalLedger::hear(int process, Proposal& proposal, const Verdict& verdict) {
  auto& verdicts = proposal.verdicts;
  const auto index = static_cast<std::int8_t>(
      std::ranges::find_if(verdicts, [&](const Verdict& known) { return same(known, verdict); }) -
      verdicts.begin());
  if (index == std::ssize(verdicts)) {
    check_grounds(process, proposal, verdict);
    verdicts.push_back(verdict);
  }
  const std::int8_t before = std::exchange(dealings(proposal, process).verdict, index);
  if ((index > 0 && !audit_.plan().faults) || (before >= 0 && before != index)) {
    audit_.fail(process, "P1: proposal ", proposal.number, " ends in two ways");
  }
  if (verdict.reason.text() == reason_of(0, true) && wins(process, proposal.key) == 0 &&
      !has_winner_failed(process, proposal.key)) {
    audit_.fail(process, "P4: proposal ", proposal.number, " lost to a winner not yet seen here");
  }
}

void ProposalLedger::check_grounds(int process, Proposal& proposal, const Verdict& verdict) {
  const auto refuse = [&](const char* id, const char* why) {
    audit_.fail(process, id, ": proposal ", proposal.number, " is ", outcome_name(verdict.outcome),
                ", but ", why);
  };
  if (verdict.outcome == Outcome::timed_out && audit_.now() < proposal.deadline) {
    refuse("P2", "its time has not run out");
  }
  // An origin that is not held up looks at its deadlines within one step.
  const Time decided =
      verdict.outcome == Outcome::timed_out ? audit_.now() : proposal.last_approval;
  if (!audit_.plan().faults && verdict.outcome != Outcome::rejected &&
      decided - audit_.plan().longest_delay > proposal.deadline) {
    refuse("P2", "long after its time ran out");
  }
  if (verdict.outcome == Outcome::failed && !audit_.plan().views_change()) {
    refuse("P1", "no view has changed");
  }

  bool vetoed = false;
  int count = 0;
  std::int64_t min = 0, max = 0;
  std::uint64_t sum = 0;
  for (int other = 0; other < audit_.processes(); ++other) {
    const Standing& standing = audit_.of(other);
    const Dealings& theirs = dealings(proposal, other);
    const bool must_vote =
        standing.was_member_of(proposal.view.value_or(audit_.of(process).view)) &&
        standing.has_judge;
    if (verdict.outcome == Outcome::approved && must_vote && !theirs.approves) {
      refuse("P1", "a judge has not approved");
    }
    const bool taken = proposal.is_claim && theirs.wins_seen > 0;
    vetoed |= standing.rank == verdict.rejected_by && theirs.judging == Stage::over &&
              (taken || standing.rank == proposal.vetoing_rank) &&
              verdict.reason.text() == reason_of(standing.rank, taken);
    if (!theirs.value) continue;
    min = count == 0 ? *theirs.value : std::min(min, *theirs.value);
    max = count == 0 ? *theirs.value : std::max(max, *theirs.value);
    sum += static_cast<std::uint64_t>(*theirs.value);
    ++count;
  }
  if (verdict.outcome == Outcome::rejected && !vetoed) refuse("P2", "not by that veto");
  if (verdict.outcome == Outcome::approved &&
      verdict.tally.fields() != std::tuple(count, min, max, static_cast<std::int64_t>(sum))) {
    refuse("P1", "its tally is not that of the votes");
  }
}

void ProposalLedger::check_order(int process, Proposal& proposal, std::uint64_t sequence) {
  Replica& replica = replicas_[process];
  if (sequence != replica.next_sequence++) {
    audit_.fail(process, "P3: an approval has the sequence ", sequence, ", not the next");
  }
  auto& rivals = order_[sequence];
  for (const auto& [number, witness] : rivals) {
    if (number == proposal.number) continue;
    audit_.object(process, witness, "P3: approval ", sequence, " is proposal ", proposal.number,
                  " here, but proposal ", number, " on process ", witness);
  }
  int& witness = rivals.try_emplace(proposal.number, process).first->second;
  if (audit_.of(witness).fate != Fate::running && !audit_.survived(witness)) witness = process;

  std::uint32_t& last = replica.last_approved.try_emplace(proposal.origin, 0).first->second;
  if (std::exchange(last, proposal.number) > proposal.number) {
    audit_.fail(process, "P3: proposal ", proposal.number,
                " comes after a later one of its origin");
  }
  if (sequence < proposal.approvals_before.count) {
    audit_.object(process, proposal.approvals_before.witness, "P3: proposal ", proposal.number,
                  " comes before an approval that was seen when it was submitted");
  }
  approvals_.reach(sequence + 1, process);
}

void ProposalLedger::report_queued(int process, const ProposalState& shown, bool runs_callback) {
  const std::uint64_t view = audit_.of(process).barrier;
  Proposal& proposal = find(process, shown);
  audit_.note(process, "hears that proposal ", proposal.number, " is ",
              outcome_name(shown.outcome()));
  Dealings& own = dealings(proposal, process);
  if (std::exchange(own.reporting, Stage::running) != Stage::due) {
    audit_.fail(process, "P1: proposal ", proposal.number, " is reported twice");
  }
  if (runs_callback && own.judging == Stage::running) {
    audit_.fail(process, "C1: proposal ", proposal.number,
                " is reported before its judge returned");
  }
  if (proposal.view.value_or(view) != view) {
    audit_.fail(process, "V1: proposal ", proposal.number, " is reported in view ", view,
                " here, but in view ", *proposal.view, " elsewhere");
  }
  proposal.view = view;
  hear(process, proposal, shown.verdict());
  if (shown.outcome() == Outcome::approved) check_order(process, proposal, shown.sequence);
}

void ProposalLedger::report_ended(int process, const ProposalState& shown) {
  Proposal& proposal = proposals_[numbers_.at(shown.id())];
  Dealings& own = dealings(proposal, process);
  own.reporting = Stage::over;
  audit_.work_ended(process, proposal.work, "a proposal");

  Replica& replica = replicas_[process];
  if (own.judging != Stage::due) replica.key_holders.erase(proposal.key);
  if (shown.outcome() != Outcome::approved) return;
  if (!proposal.key.empty() && own.judging == Stage::over &&
      own.wins_seen != wins(process, proposal.key)) {
    audit_.fail(process, "P4: proposal ", proposal.number, " was judged before an earlier winner");
  }
  replica.log.push_back(proposal.number);
  if (process == proposal.origin && std::exchange(proposal.settled, true)) {
    audit_.fail(process, "P5: the future of proposal ", proposal.number, " was ready too soon");
  }
}

void ProposalLedger::settled(int process, const ProposalState& shown) {
  Proposal& proposal = find(process, shown);
  audit_.note(process, "has the future of proposal ", proposal.number,
              " ready: ", outcome_name(shown.outcome()));
  if (process != proposal.origin || shown.outcome() == Outcome::approved ||
      std::exchange(proposal.settled, true)) {
    audit_.fail(process, "P5: the future of proposal ", proposal.number, " is wrongly made ready");
  }
  hear(process, proposal, shown.verdict());
}

std::size_t ProposalLedger::unfinished_of(int process) {
  return std::ranges::count_if(proposals_, [&](Proposal& proposal) {
    if (proposal.origin != process) return false;
    const Dealings& own = dealings(proposal, process);
    return own.reporting != Stage::over || own.judging == Stage::running;
  });
}

void ProposalLedger::loaded(int process, Log log) {
  Replica& replica = replicas_[process];
  replica.next_sequence = log.size();
  replica.log = std::move(log);
}

void ProposalLedger::check_complete(Proposal& proposal) {
  if (audit_.survived(proposal.origin) && !proposal.settled) {
    audit_.fail(proposal.origin, "P1: the future of proposal ", proposal.number, " is never ready");
  }
  int heard = -1, missed = -1;
  for (int process = 0; process < audit_.processes(); ++process) {
    if (!audit_.survived(process)) continue;
    const Standing& standing = audit_.of(process);
    const Dealings& own = dealings(proposal, process);
    // A rank that joins learns from its state what was decided before its first barrier.
    const bool is_owed = proposal.view ? standing.was_member_of(*proposal.view) &&
                                             standing.first_barrier <= proposal.view
                                       : !audit_.plan().views_change();
    if (own.reporting == Stage::over) {
      if (heard >= 0 && own.verdict != dealings(proposal, heard).verdict) {
        audit_.fail(process, "V3: proposal ", proposal.number, " ends otherwise on process ",
                    heard);
      }
      heard = process;
    } else if (is_owed) {
      missed = process;
    }
  }
  if (missed >= 0 && (heard >= 0 || audit_.survived(proposal.origin))) {
    audit_.fail(missed, audit_.plan().views_change() ? "V3" : "P1", ": proposal ", proposal.number,
                " is never reported");
  }
}

void ProposalLedger::close(Totals& totals) {
  for (Proposal& proposal : proposals_) {
    check_complete(proposal);
    if (proposal.verdicts.empty()) continue;
    ++totals[text_of("proposals ", outcome_name(proposal.verdicts.back().outcome))];
  }
}

}  // namespace skipring::sim
