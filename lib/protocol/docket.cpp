#include "protocol/docket.hpp"

namespace skipring::protocol {
namespace {

bool is_approved(const Entry& entry) {
  return entry.verdict && entry.verdict->outcome == Outcome::approved;
}

Lead ask(int process, ProposalId about) {
  return {.next_process = process, .subject = {Subject::Kind::proposal, about}};
}

}  // namespace

Docket::Docket(Context& context, Listener& listener)
    : context_(context), listener_(listener), order_(context.config.first_counter) {}

Entry* Docket::find(ProposalId id) {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

const Entry* Docket::find(ProposalId id) const {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

Entry& Docket::add(Case proposal) {
  const auto [at, is_new] = entries_.try_emplace(proposal.id);
  if (!is_new) throw wire::Malformed(name_of(proposal) + " was opened twice");
  Entry& entry = at->second;
  static_cast<Case&>(entry) = std::move(proposal);
  entry.epoch = context_.links.epoch();
  if (entry.kind != ProposalKind::poll) entry.slot = order_.stamp(entry.id, entry.key.text());
  ++per_epoch_[entry.epoch];
  context_.workload.begin(entry.generation);
  touch(entry);
  return entry;
}

void Docket::place(Entry& entry, std::uint64_t time) {
  order_.place(entry.slot, entry.key.text(), time);
  entry.placed = true;
  touch_first_of(entry.key.text());
}

void Docket::set_verdict(Entry& entry, Verdict verdict) {
  entry.verdict = std::move(verdict);
  entry.ballot.tree = nullptr;
  if (!is_approved(entry)) order_.leave(entry.slot);
  if (entry.judging == Step::due) entry.judging = Step::over;
  if (entry.judging == Step::running) context_.host.skip_judge(entry.id);
  // At once, so that all members know the same results when they enter the next view.
  if (entry.kind == ProposalKind::poll && entry.has_payload) report(entry);
  touch(entry);
}

void Docket::advance() {
  do {
    // Stepping one entry may touch others, and so grow the list.
    for (std::size_t next = 0; next < touched_.size(); ++next) {
      if (Entry* entry = find(touched_[next])) step(*entry);
    }
    touched_.clear();
    release_approvals();
  } while (!touched_.empty());
}

bool Docket::has_turn(const Entry& entry) const {
  return entry.key.empty() || (entry.placed && order_.first_of(entry.key.text()) == entry.id);
}

void Docket::step(Entry& entry) {
  if (!entry.has_payload) return;
  // A poll runs no callback, so it need not wait for those of a change of view.
  const bool may_start = entry.kind == ProposalKind::poll || admitted(entry);
  if (entry.judging == Step::due && may_start && has_turn(entry)) start_judge(entry);
  if (!entry.verdict) return;

  const bool ordered = is_approved(entry) && entry.kind != ProposalKind::poll;
  if (!ordered && entry.reporting == Step::due) {
    if (entry.verdict->outcome == Outcome::rejected && !has_turn(entry)) return;
    if (std::exchange(entry.own_future, false)) context_.host.settle(entry);
    const bool awaits_judge = entry.judging == Step::running && context_.config.has_on_decision;
    if (admitted(entry) && !awaits_judge) report(entry);
  }
  if (entry.reporting == Step::over && entry.judging == Step::over) drop(entry);
}

void Docket::start_judge(Entry& entry) {
  if (entry.kind == ProposalKind::user && context_.config.has_judge) {
    entry.judging = Step::running;
    context_.host.judge(entry);
    return;
  }
  entry.judging = Step::over;
  const bool is_poll = entry.kind == ProposalKind::poll;
  listener_.vote_at_once(entry,
                         is_poll ? std::optional(context_.host.answer_poll(entry)) : std::nullopt);
}

void Docket::report(Entry& entry) {
  entry.reporting = Step::over;
  switch (entry.kind) {
    case ProposalKind::user:
      if (is_approved(entry)) entry.sequence = sequence_++;
      if (!context_.host.report(entry)) entry.reporting = Step::running;
      break;
    case ProposalKind::resize:
      listener_.resize_decided(entry);
      break;
    case ProposalKind::poll:
      context_.host.poll_ended(entry);
      break;
  }
}

void Docket::release_approvals() {
  while (const auto first = order_.first()) {
    Entry& entry = *find(*first);
    if (!is_approved(entry)) return;
    order_.leave(entry.slot);
    report(entry);
    if (entry.reporting == Step::over) drop(entry);
  }
}

void Docket::drop(Entry& entry) {
  if (!entry.key.empty()) {
    order_.leave_key(entry.slot, entry.key.text());
    touch_first_of(entry.key.text());
  }
  if (--per_epoch_[entry.epoch] == 0) per_epoch_.erase(entry.epoch);
  context_.workload.end(entry.generation);
  entries_.erase(ProposalId(entry.id));
}

void Docket::touch_first_of(std::string_view key) {
  if (key.empty()) return;
  if (const auto first = order_.first_of(key)) touched_.push_back(*first);
}

std::vector<ProposalId> Docket::ids() const {
  std::vector<ProposalId> ids;
  ids.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) ids.push_back(id);
  std::ranges::sort(ids);
  return ids;
}

void Docket::fail_open() {
  for (const ProposalId id : ids()) {
    Entry& entry = *find(id);
    if (!entry.verdict) set_verdict(entry, {Outcome::failed});
    // Its origin died while sending the payload, so no survivor has shown it to a callback.
    if (!entry.has_payload) drop(entry);
  }
}

void Docket::admit(std::uint64_t epoch) {
  admitted_below_ = epoch + 1;
  for (const ProposalId id : ids()) touched_.push_back(id);
}

void Docket::skip_to(std::uint64_t epoch, std::uint64_t sequence) {
  for (const ProposalId id : ids()) {
    if (Entry& entry = *find(id); entry.epoch < epoch) drop(entry);
  }
  sequence_ = sequence;
}

std::optional<ProposalId> Docket::oldest(int origin) const {
  std::optional<Slot> oldest;
  for (const auto& [id, entry] : entries_) {
    const Slot slot{entry.slot.time, id};
    if ((origin == everyone || id.origin == origin) && (!oldest || slot < *oldest)) oldest = slot;
  }
  return oldest ? std::optional(oldest->id) : std::nullopt;
}

// Only its origin sees all that an open proposal waits for.
Lead Docket::refer_to(ProposalId id) const {
  const Links& links = context_.links;
  return ask(find(id)->verdict ? links.process() : links.layout().process_of(id.origin), id);
}

Lead Docket::follow(ProposalId id) const {
  const Entry* entry = find(id);
  if (entry == nullptr) return {};
  const std::string rank = context_.name();
  if (!entry->has_payload) return {rank + " is still receiving " + name_of(*entry)};
  if (entry->judging == Step::running) {
    return {rank + "'s judge has not returned for " + name_of(*entry)};
  }
  if (entry->reporting == Step::running) {
    return {rank + "'s on_decision has not returned for " + name_of(*entry)};
  }
  if (!admitted(*entry)) return {rank + " has not finished the callbacks of a change of view"};
  if (entry->placed && !has_turn(*entry)) {
    return refer_to(*order_.first_of(entry->key.text()));
  }
  if (is_approved(*entry) && order_.first()) return refer_to(*order_.first());
  const Ballot& ballot = entry->ballot;
  if (ballot.tree == nullptr || ballot.votes.complete()) return {};
  return ask(ballot.tree->children[ballot.votes.first_missing()], id);
}

std::string name_of(const Case& proposal) {
  constexpr std::size_t shown_key_bytes = 80;
  std::string name =
      "proposal " + std::to_string(proposal.id.origin) + "." + std::to_string(proposal.id.number);
  if (!proposal.key.empty()) {
    name += " (key \"" + std::string(proposal.key.text().substr(0, shown_key_bytes)) + "\")";
  }
  return name;
}

}  // namespace skipring::protocol
