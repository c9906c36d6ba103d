#include "protocol/proposals/table.hpp"

namespace skipring::protocol {
namespace {

// A burst of proposals must not leave its room behind.
constexpr std::size_t kept_touches = 4096;

Lead ask(int process, ProposalId about) {
  return {.next_process = process, .subject = {Subject::Kind::proposal, about}};
}

}  // namespace

ProposalTable::ProposalTable(Context& context, Listener& listener)
    : context_(context), listener_(listener), order_(context.config.first_counter) {}

// This rank's own are not counted: it holds them whether they are open or not.
std::uint64_t ProposalTable::foreign_charge_of(const ProposalState& proposal) const {
  return proposal.is_own ? 0 : proposal.charge();
}

ProposalState& ProposalTable::add(std::unique_ptr<ProposalState> proposal) {
  proposal->epoch = static_cast<std::uint32_t>(context_.links.epoch());
  ProposalState& added = order_.stamp(std::move(proposal));
  ++per_epoch_[added.epoch];
  foreign_charge_ += foreign_charge_of(added);
  context_.workload.begin(added.generation);
  touch(added);
  return added;
}

void ProposalTable::set_payload(ProposalState& proposal, Slice payload) {
  foreign_charge_ -= foreign_charge_of(proposal);
  proposal.set_content(proposal.shared_key(), std::move(payload));
  proposal.has_payload = true;
  foreign_charge_ += foreign_charge_of(proposal);
  touch(proposal);
}

void ProposalTable::place(ProposalState& proposal, std::uint64_t time) {
  order_.place(proposal, time);
  touch_first_of(proposal.key());
}

void ProposalTable::set_verdict(ProposalState& proposal, Verdict verdict) {
  proposal.decide(std::move(verdict));
  if (proposal.is_approved()) return;  // its judge is over, and the order releases it
  order_.leave(proposal);
  if (proposal.judging == Step::due) proposal.judging = Step::over;
  if (proposal.judging == Step::running) context_.hosts.proposals.skip_judge(proposal.id());
  touch(proposal);
}

void ProposalTable::advance() {
  do {
    // Stepping one proposal may touch others, and so grow the list.
    for (std::size_t next = 0; next < touched_.size(); ++next) {
      if (ProposalState* proposal = find(touched_[next])) step(*proposal);
    }
    touched_.clear();
    release_approvals();
  } while (!touched_.empty());
  if (touched_.capacity() > kept_touches) std::vector<ProposalId>().swap(touched_);
}

bool ProposalTable::has_turn(const ProposalState& proposal) const {
  return proposal.key().empty() ||
         (proposal.placed && order_.first_of(proposal.key()) == &proposal);
}

void ProposalTable::step(ProposalState& proposal) {
  if (!proposal.has_payload) return;
  if (proposal.judging == Step::due && admitted(proposal) && has_turn(proposal)) {
    start_judge(proposal);
  }
  if (!proposal.is_decided()) return;

  if (!proposal.is_approved() && proposal.reporting == Step::due) {
    if (proposal.outcome() == Outcome::rejected && !has_turn(proposal)) return;
    if (proposal.own_future) {
      proposal.own_future = false;
      context_.hosts.proposals.settle(proposal);
    }
    const bool awaits_judge = proposal.judging == Step::running && context_.config.has_on_decision;
    if (admitted(proposal) && !awaits_judge) report(proposal);
  }
  if (proposal.reporting == Step::over && proposal.judging == Step::over) drop(proposal);
}

void ProposalTable::start_judge(ProposalState& proposal) {
  if (proposal.kind == ProposalKind::user && context_.config.has_judge) {
    proposal.judging = Step::running;
    context_.hosts.proposals.judge(proposal);
  } else {
    proposal.judging = Step::over;
    listener_.approve_at_once(proposal);
  }
}

void ProposalTable::report(ProposalState& proposal) {
  proposal.reporting = Step::over;
  if (proposal.kind == ProposalKind::resize) return listener_.resize_decided(proposal);
  if (proposal.is_approved()) proposal.sequence = sequence_++;
  if (!context_.hosts.proposals.report(proposal)) proposal.reporting = Step::running;
}

void ProposalTable::release_approvals() {
  for (ProposalState* first = order_.first(); first != nullptr && first->is_approved();
       first = order_.first()) {
    order_.leave(*first);
    report(*first);
    if (first->reporting == Step::over) drop(*first);
  }
}

void ProposalTable::drop(ProposalState& proposal) {
  const Slice key = proposal.shared_key();
  if (const auto count = per_epoch_.find(proposal.epoch); --count->second == 0) {
    per_epoch_.erase(count);
  }
  foreign_charge_ -= foreign_charge_of(proposal);
  context_.workload.end(proposal.generation);
  order_.erase(proposal);
  touch_first_of(key.text());
}

void ProposalTable::touch_first_of(std::string_view key) {
  if (key.empty()) return;
  if (const ProposalState* first = order_.first_of(key)) touch(*first);
}

void ProposalTable::fail_open() {
  for (ProposalState* proposal : order_.all()) {
    if (!proposal->is_decided()) set_verdict(*proposal, {Outcome::failed});
    // Its origin died while sending the payload, so no survivor has shown it to a callback.
    if (!proposal->has_payload) drop(*proposal);
  }
}

void ProposalTable::admit(std::uint64_t epoch) {
  admitted_below_ = epoch + 1;
  for (const ProposalState* proposal : order_.all()) touch(*proposal);
}

void ProposalTable::skip_to(std::uint64_t epoch, std::uint64_t sequence) {
  for (ProposalState* proposal : order_.all()) {
    if (proposal->epoch < epoch) drop(*proposal);
  }
  sequence_ = sequence;
}

std::optional<ProposalId> ProposalTable::oldest(int origin) const {
  std::optional<Slot> oldest;
  for (const ProposalState* proposal : order_.all()) {
    const Slot slot = slot_of(*proposal);
    const bool counts = origin == everyone || slot.id.origin == origin;
    if (counts && (!oldest || slot < *oldest)) oldest = slot;
  }
  return oldest ? std::optional(oldest->id) : std::nullopt;
}

// Only its origin sees all that an open proposal waits for.
Lead ProposalTable::refer_to(ProposalId id) const {
  const Links& links = context_.links;
  return ask(find(id)->is_decided() ? links.process() : links.layout().process_of(id.origin), id);
}

Lead ProposalTable::follow(ProposalId id) const {
  const ProposalState* proposal = find(id);
  if (proposal == nullptr) return {};
  const std::string rank = context_.name();
  if (!proposal->has_payload) return {rank + " is still receiving " + name_of(*proposal)};
  if (proposal->judging == Step::running) {
    return {rank + "'s judge has not returned for " + name_of(*proposal)};
  }
  if (proposal->reporting == Step::running) {
    return {rank + "'s on_decision has not returned for " + name_of(*proposal)};
  }
  if (!admitted(*proposal)) return {rank + " has not finished the callbacks of a change of view"};
  if (proposal->placed && !has_turn(*proposal)) {
    return refer_to(order_.first_of(proposal->key())->id());
  }
  if (proposal->is_approved() && order_.first() != nullptr) return refer_to(order_.first()->id());
  if (proposal->is_decided() || proposal->has_all_votes()) return {};
  return ask(context_.links.tree(id.origin).children[proposal->first_missing_vote()], id);
}

}  // namespace skipring::protocol
