#include "audit.hpp"

#include <iomanip>
#include <iostream>
#include <set>

namespace skipring::sim {

Audit::Audit(const Plan& plan, const Agenda& agenda, bool trace)
    : plan_(plan), agenda_(agenda), trace_(trace) {}

void Audit::print(int process, const std::string& text) const {
  std::cout << std::setw(10) << now().count() << " ns  process " << process << ' ' << text << '\n';
}

std::span<const int> Audit::members_seen_by(int process) {
  const protocol::Layout& layout = *of(process).layout;
  return std::span(layout.processes()).first(layout.members().size());
}

// The members wait no longer for a rank that they have removed, even if it has yet to hear of that.
bool Audit::counts_for(int process, const Milestone& milestone) {
  if (milestone.witness < 0) return false;
  const Standing& witness = of(milestone.witness);
  return witness.view <= of(process).view || witness.layout->rank_of(process) >= 0;
}

void Audit::work_ended(int process, const Work& work, const char* what) {
  if (of(process).has_left) return;
  if (work.quiesces < quiesces_.count && counts_for(process, quiesces_)) {
    object(process, quiesces_.witness, "E1: ", what, " outlasted quiesce ", quiesces_.count);
  }
  if (work.quiet_rounds < quiet_rounds_.count && counts_for(process, quiet_rounds_)) {
    object(process, quiet_rounds_.witness, "E2: ", what, " outlasted quiet round ",
           quiet_rounds_.count);
  }
  if (work.quiet_rounds > of(process).quiet_rounds) {
    fail(process, "E2: ", what, " of the next quiet round showed up in this one");
  }
  if (counts_for(process, endings_)) {
    object(process, endings_.witness, "E3: ", what, " outlasted shutdown");
  }
}

void Audit::quiesced(int process) {
  const std::uint64_t count = ++of(process).quiesces_ended;
  note(process, "ends quiesce ", count);
  if (count > of(process).quiesce_calls) fail(process, "E1: a quiesce ended that was not called");
  if (!quiesces_.reach(count, process)) return;
  for (const int member : members_seen_by(process)) {
    if (of(member).quiesce_calls < count && !of(member).shutting_down) {
      fail(process, "E1: quiesce ", count, " ended before process ", member, " called it");
    }
  }
}

void Audit::quiet_round_ended(int process, bool mismatch) {
  Standing& own = of(process);
  const std::uint64_t count = ++own.quiet_rounds;
  note(process, "ends quiet round ", count, mismatch ? " as a mismatch" : "");
  if (!own.awaited_inbox && !own.shutting_down) {
    fail(process, "E2: quiet round ", count, " ended on a rank that was not waiting");
  }
  if (!quiet_rounds_.reach(count, process)) {
    if (count == quiet_rounds_.count && mismatch != last_round_mismatched_) {
      object(process, quiet_rounds_.witness, "E2: only some ranks saw a mismatch");
    }
    return;
  }
  std::set<int> inboxes;
  for (const int member : members_seen_by(process)) {
    if (of(member).shutting_down) continue;
    if (!of(member).awaited_inbox) {
      fail(process, "E2: quiet round ", count, " ended while process ", member, " was at work");
    }
    inboxes.insert(*of(member).awaited_inbox);
  }
  if (inboxes.empty() || mismatch != (inboxes.size() > 1)) {
    fail(process, "E2: ranks waited on ", inboxes.size(), " inboxes, yet mismatch is ", mismatch);
  }
  last_round_mismatched_ = mismatch;
}

void Audit::service_ended(int process) {
  if (of(process).has_left || !of(process).layout || !endings_.reach(1, process)) return;
  for (const int member : members_seen_by(process)) {
    if (!of(member).shutting_down) {
      fail(process, "E3: the service ended before process ", member, " called shutdown");
    }
  }
}

void Audit::close() {
  for (const Objection& objection : objections_) {
    if (survived(objection.process) && survived(objection.witness)) throw Violation(objection.text);
  }
}

}  // namespace skipring::sim
