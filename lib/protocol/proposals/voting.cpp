#include "protocol/proposals/voting.hpp"

namespace skipring::protocol {
namespace {

constexpr std::size_t longest_reason_bytes = 64 << 10;
// A replacement's numbers start at its roster's epoch shifted this far, past all that came before.
constexpr int epoch_shift = 44;

bool is_valid(Outcome outcome) {
  return outcome >= Outcome::approved && outcome <= Outcome::failed;
}

}  // namespace

Voting::Voting(Context& context, Sender& sender,
               std::function<void(const ProposalState&)> resize_decided)
    : context_(context),
      sender_(sender),
      resize_decided_(std::move(resize_decided)),
      table_(context, *this),
      next_number_(context.config.first_counter) {}

// Opening

void Voting::propose(ProposalRequest request, Generation cause) {
  auto proposal =
      std::make_unique<ProposalState>(ProposalId{context_.links.rank(), next_number_}, request.kind,
                                      context_.workload.generation_of(cause));
  proposal->set_content(std::move(request.key), std::move(request.payload));
  proposal->is_own = proposal->has_payload = true;
  proposal->own_future = request.kind == ProposalKind::user;
  if (request.deadline != never) {
    deadlines_.emplace_back(request.deadline, next_number_);
    std::ranges::push_heap(deadlines_, std::greater());
  }
  ++next_number_;
  context_.workload.begin(proposal->generation);
  waiting_.push_back(std::move(proposal));
  open_waiting();
}

void Voting::open_waiting() {
  while (!waiting_.empty() && !held_ && !frozen_ && sender_.has_room_for_proposals()) {
    std::unique_ptr<ProposalState> proposal = std::move(waiting_.front());
    waiting_.pop_front();
    const Generation generation = proposal->generation;
    open(std::move(proposal));
    context_.workload.end(generation);
  }
}

void Voting::open(std::unique_ptr<ProposalState> unopened) {
  ProposalState& proposal = begin(std::move(unopened));
  ++undecided_;
  // A large payload takes a channel of its own, so that it delays no place and no verdict.
  const bool large = context_.config.is_large(proposal.payload().size());
  wire::Writer& notice = begin_notice(Notice::opening, proposal.id().number);
  notice.put(Opening{proposal.kind, large, proposal.generation,
                     static_cast<std::uint32_t>(proposal.key().size())});
  notice.put_raw(wire::bytes_of(proposal.key()));
  if (!large) notice.put_raw(proposal.payload());
  announce();
  sender_.charge_proposal(proposal.charge());
  if (large) sender_.append({everyone, payload_channel}, proposal.shared_payload(), 0);

  Origin& own = origin_of(proposal.id());
  if (own.stamped.empty()) pass_stamps(proposal.id().origin, own);
  if (proposal.is_decided()) pass_vote(proposal, {Outcome::timed_out});
}

ProposalState& Voting::begin(std::unique_ptr<ProposalState> unopened) {
  const ProposalId id = unopened->id();
  const Tree& tree = context_.links.tree(id.origin);
  Origin& origin = origins_[id.origin];
  if (origin.tree == nullptr) {
    origin.tree = &tree;
    origin.first = origin.opened = origin.stamps_passed = origin.placed = id.number;
    origin.stamped.assign(tree.children.size(), id.number);
  }
  if (id.number != origin.opened || id.number + 1 == 0 || table_.find(id) != nullptr) {
    throw wire::Malformed(name_of(*unopened) + " was opened out of turn");
  }
  ++origin.opened;
  ProposalState& proposal = table_.add(std::move(unopened));
  proposal.await_votes(tree.children.size());
  origin.latest_stamp = std::max(origin.latest_stamp, proposal.time);
  return proposal;
}

Voting::Origin& Voting::origin_of(ProposalId id) {
  const auto found = origins_.find(id.origin);
  if (found == origins_.end() || id.number < found->second.first ||
      id.number >= found->second.opened) {
    throw wire::Malformed("news came of a proposal that was never opened");
  }
  return found->second;
}

wire::Writer& Voting::begin_notice(Notice notice, std::uint64_t number) {
  notice_.clear();
  notice_.put(notice);
  notice_.put(number);
  return notice_;
}

void Voting::announce() { sender_.append({everyone, proposal_channel}, notice_.bytes(), 0); }

// The origin's notices

void Voting::on_delivery(const Delivery& delivery) {
  const int rank = delivery.origin;
  if (!delivery.broadcast || rank == context_.links.rank()) {
    throw wire::Malformed("a proposal was not sent to all others");
  }
  delivery.for_each([&](Bytes message) {
    if (delivery.channel == payload_channel) {
      early_payloads_[rank].push_back(wire::compact(delivery.bytes, message));
    } else {
      wire::Reader notice(delivery.bytes, message);
      on_notice(rank, notice, delivery.bytes);
      notice.expect_done();
    }
  });
  match_payloads(rank);
  if (const auto origin = origins_.find(rank); origin != origins_.end()) {
    pass_stamps(rank, origin->second);
  }
}

void Voting::on_notice(int rank, wire::Reader& notice, const Slice& owner) {
  const auto kind = notice.get<Notice>();
  const ProposalId id{rank, notice.get<std::uint64_t>()};
  switch (kind) {
    case Notice::opening:
      return on_opening(id, notice, owner);
    case Notice::place:
      place(rank, origin_of(id), id.number + 1, notice.get<std::uint64_t>());
      return;
    case Notice::approvals:
      for (std::uint64_t i = 0, count = notice.get<std::uint64_t>(); i < count; ++i) {
        on_verdict({rank, id.number + i}, {});
      }
      return;
    case Notice::verdict:
      return on_verdict(id, notice.get<Verdict>());
  }
  throw wire::Malformed("a notice is of no known kind");
}

void Voting::on_opening(ProposalId id, wire::Reader& notice, const Slice& owner) {
  const auto opening = notice.get<Opening>();
  const Bytes content = notice.get_raw(notice.rest().size());
  if (opening.kind > ProposalKind::resize || opening.key_bytes > content.size() ||
      (opening.kind != ProposalKind::user && opening.key_bytes > 0)) {
    throw wire::Malformed("a proposal is of no known kind");
  }
  auto proposal = std::make_unique<ProposalState>(id, opening.kind, opening.generation);
  proposal->set_content(wire::compact(owner, content), opening.key_bytes);
  proposal->has_payload = !opening.is_large;
  begin(std::move(proposal));
  if (opening.is_large) origin_of(id).lacking_payloads.push_back(id);
}

void Voting::on_verdict(ProposalId id, Verdict verdict) {
  ProposalState* proposal = table_.find(id);
  if (proposal == nullptr || proposal->is_decided() || !is_valid(verdict.outcome) ||
      (verdict.outcome == Outcome::approved && !(proposal->approves && proposal->placed))) {
    throw wire::Malformed("a verdict of rank " + std::to_string(id.origin) + " is impossible");
  }
  table_.set_verdict(*proposal, std::move(verdict));
}

void Voting::match_payloads(int rank) {
  const auto payloads = early_payloads_.find(rank);
  const auto origin = origins_.find(rank);
  if (payloads == early_payloads_.end() || origin == origins_.end()) return;
  for (auto& lacking = origin->second.lacking_payloads;
       !lacking.empty() && !payloads->second.empty();
       lacking.pop_front(), payloads->second.pop_front()) {
    table_.set_payload(*table_.find(lacking.front()), std::move(payloads->second.front()));
  }
  if (payloads->second.empty()) early_payloads_.erase(payloads);
}

// Stamps and places

void Voting::on_stamp(int from, const Stamp& stamp) {
  Origin& origin = origin_of(stamp.last);
  std::uint64_t& stamped = origin.stamped[index_of_child(origin.tree->children, from)];
  if (stamp.last.number < stamped) {
    throw wire::Malformed("process " + std::to_string(from) + " sent a stamp too many");
  }
  stamped = stamp.last.number + 1;
  origin.latest_stamp = std::max(origin.latest_stamp, stamp.time);
  pass_stamps(stamp.last.origin, origin);
}

// A place need not be the largest stamp, as long as it is no smaller.
void Voting::pass_stamps(int rank, Origin& origin) {
  const std::uint64_t end =
      origin.stamped.empty() ? origin.opened : std::ranges::min(origin.stamped);
  if (frozen_ || std::exchange(origin.stamps_passed, end) == end) return;
  if (origin.tree->parent >= 0) {
    context_.links.send(origin.tree->parent, Stamp{{rank, end - 1}, origin.latest_stamp});
  } else if (place(rank, origin, end, origin.latest_stamp)) {
    begin_notice(Notice::place, end - 1).put(origin.latest_stamp);
    announce();
  }
}

// Returns whether any needed it. One whose verdict came first keeps its stamp.
bool Voting::place(int rank, Origin& origin, std::uint64_t end, std::uint64_t time) {
  bool any = false;
  for (; origin.placed < end; ++origin.placed) {
    ProposalState* proposal = table_.find({rank, origin.placed});
    if (proposal == nullptr || proposal->is_decided()) continue;
    table_.place(*proposal, time);
    any = true;
  }
  return any;
}

// Votes. They may cross the verdict on its way down, and are then of no more use.

void Voting::on_approvals(int from, const Approvals& approvals) {
  const auto [rank, first] = approvals.first;
  const Origin& origin = origin_of(approvals.first);
  if (approvals.count > origin.opened - first) throw wire::Malformed("a vote came too soon");
  const std::size_t child = index_of_child(origin.tree->children, from);
  for (std::uint64_t number = first; number < first + approvals.count; ++number) {
    ProposalState* proposal = table_.find({rank, number});
    if (proposal == nullptr || proposal->is_decided()) continue;
    proposal->note_vote(child);
    pass_approval(*proposal);
  }
}

void Voting::on_vote(int from, const SubtreeVote& vote) {
  const std::size_t child = index_of_child(origin_of(vote.id).tree->children, from);
  ProposalState* proposal = table_.find(vote.id);
  if (proposal == nullptr || proposal->is_decided()) return;
  proposal->note_vote(child);
  if (vote.verdict.outcome == Outcome::approved) {
    proposal->add_to_tally(vote.verdict.tally);
    pass_approval(*proposal);
  } else {
    pass_vote(*proposal, {Outcome::rejected, {}, vote.verdict.rejected_by, vote.verdict.reason});
  }
}

void Voting::judged(ProposalId id, const Vote& vote) {
  ProposalState& proposal = *table_.find(id);
  proposal.judging = Step::over;
  if (proposal.is_decided()) {
    table_.touch(proposal);
  } else if (vote.approves()) {
    if (const auto value = vote.value()) proposal.add_to_tally({1, *value, *value, *value});
    approve_at_once(proposal);
  } else {
    const Bytes reason = wire::bytes_of(vote.reason().substr(0, longest_reason_bytes));
    pass_vote(proposal, {Outcome::rejected, {}, context_.links.rank(), wire::copy_of(reason)});
  }
}

void Voting::approve_at_once(ProposalState& proposal) {
  proposal.approves = true;
  pass_approval(proposal);
}

void Voting::pass_approval(ProposalState& proposal) {
  if (proposal.approves && proposal.has_all_votes()) pass_vote(proposal, proposal.verdict());
}

// Up the tree; or at the origin, down it as the verdict.
void Voting::pass_vote(ProposalState& proposal, Verdict verdict) {
  if (frozen_ || proposal.voted) return;
  proposal.voted = true;
  const ProposalId id = proposal.id();
  Origin& origin = origin_of(id);
  if (verdict.is_plain_approval()) {
    Approvals& run = origin.run;
    if (run.count == 0) with_runs_.push_back(&origin);
    if (run.first.number + run.count != id.number) send_run(origin);
    if (run.count++ == 0) run.first = id;
  } else if (origin.tree->parent >= 0) {
    context_.links.send(origin.tree->parent, SubtreeVote{id, verdict});
  } else {
    begin_notice(Notice::verdict, id.number).put(verdict);
    announce();
  }
  if (origin.tree->parent >= 0) return;
  --undecided_;
  table_.set_verdict(proposal, std::move(verdict));
}

void Voting::send_run(Origin& origin) {
  const Approvals run = std::exchange(origin.run, {});
  if (run.count == 0) return;
  if (origin.tree->parent >= 0) return context_.links.send(origin.tree->parent, run);
  begin_notice(Notice::approvals, run.first.number).put(run.count);
  announce();
}

void Voting::send_runs() {
  for (Origin* origin : with_runs_) send_run(*origin);
  with_runs_.clear();
}

void Voting::reported(ProposalId id) {
  ProposalState& proposal = *table_.find(id);
  proposal.reporting = Step::over;
  table_.touch(proposal);
}

// Timeouts

void Voting::advance(Time now) {
  while (next_deadline() <= now) {
    std::ranges::pop_heap(deadlines_, std::greater());
    const std::uint64_t number = deadlines_.back().second;
    deadlines_.pop_back();
    expire(number);
  }
  if (deadlines_.size() > 2 * (undecided_ + waiting_.size())) forget_deadlines();
  open_waiting();
}

ProposalState* Voting::own_undecided(std::uint64_t number) const {
  const std::uint64_t first_waiting = next_number_ - waiting_.size();
  ProposalState* proposal = number >= first_waiting ? waiting_[number - first_waiting].get()
                                                    : table_.find({context_.links.rank(), number});
  return proposal != nullptr && !proposal->is_decided() ? proposal : nullptr;
}

void Voting::expire(std::uint64_t number) {
  ProposalState* proposal = own_undecided(number);
  if (proposal == nullptr) return;
  if (proposal->in_order) {
    pass_vote(*proposal, {Outcome::timed_out});  // if frozen, it is about to fail
  } else {
    end_unopened(*proposal, Outcome::timed_out);
  }
}

void Voting::forget_deadlines() {
  std::erase_if(deadlines_, [this](const auto& due) { return !own_undecided(due.second); });
  std::ranges::make_heap(deadlines_, std::greater());
}

void Voting::end_unopened(ProposalState& proposal, Outcome outcome) {
  if (proposal.is_decided()) return;
  proposal.decide({outcome});
  if (proposal.own_future) context_.hosts.proposals.settle(proposal);
  proposal.own_future = false;
}

// Changes of view

void Voting::set_held(bool held) {
  held_ = held;
  open_waiting();
}

void Voting::freeze() {
  send_runs();
  frozen_ = true;
}

void Voting::fail_open() {
  origins_.clear();
  early_payloads_.clear();
  undecided_ = 0;
  table_.fail_open();
}

void Voting::restart(bool joined) {
  if (joined) next_number_ += context_.links.epoch() << epoch_shift;
  frozen_ = false;
  open_waiting();
}

void Voting::fail_waiting() {
  deadlines_.clear();
  for (const auto& proposal : std::exchange(waiting_, {})) {
    end_unopened(*proposal, Outcome::failed);
    context_.workload.end(proposal->generation);
  }
}

}  // namespace skipring::protocol
