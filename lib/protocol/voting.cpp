#include "protocol/voting.hpp"

namespace skipring::protocol {
namespace {

constexpr std::size_t longest_reason_bytes = 64 << 10;
// A replacement's numbers start at its roster's epoch shifted this far, past all that came before.
constexpr int epoch_shift = 44;

bool is_valid(Outcome outcome) {
  return outcome >= Outcome::approved && outcome <= Outcome::failed;
}

}  // namespace

Voting::Voting(Context& context, Sender& sender, std::function<void(const Case&)> resize_decided)
    : context_(context),
      sender_(sender),
      resize_decided_(std::move(resize_decided)),
      docket_(context, *this),
      next_number_(context.config.first_counter) {}

template <class T>
void Voting::announce(Notice notice, ProposalId id, const T& value) {
  scratch_.clear();
  scratch_.put(notice);
  scratch_.put(id.number);
  scratch_.put(value);
  sender_.append(everyone, proposal_channel, Bytes(scratch_.data(), scratch_.size()));
}

void Voting::propose(Motion motion, Generation cause) {
  Case proposal{{context_.links.rank(), next_number_++},
                motion.kind,
                context_.workload.generation_of(cause),
                std::move(motion.key),
                std::move(motion.payload)};
  if (motion.deadline != never) deadlines_.emplace(motion.deadline, proposal.id.number);
  if (held_ || frozen_) {
    context_.workload.begin(proposal.generation);
    const std::uint64_t number = proposal.id.number;
    waiting_.emplace(number, Waiting{std::move(proposal), motion.deadline});
  } else {
    open(std::move(proposal), motion.deadline, false);
  }
}

void Voting::open(Case proposal, Time deadline, bool settled) {
  proposal.verdict.reset();
  Entry& entry = docket_.add(std::move(proposal));
  entry.has_payload = true;
  entry.own_future = entry.kind == ProposalKind::user && !settled;
  entry.ballot.deadline = deadline;
  ++undecided_;

  // A large payload takes a channel of its own, so that it delays no place and no verdict.
  const bool large = sender_.is_large(entry.payload.size());
  announce(Notice::opening, entry.id,
           Opening{entry.kind, entry.generation, entry.key,
                   large ? std::nullopt : std::optional(entry.payload)});
  if (large) sender_.append(everyone, payload_channel, entry.payload);
  begin_ballot(entry);
  if (settled) decide(entry, {Outcome::timed_out});
}

void Voting::open_waiting() {
  if (held_ || frozen_) return;
  for (auto& [number, waiting] : std::exchange(waiting_, {})) {
    const Generation generation = waiting.proposal.generation;
    const bool timed_out = waiting.proposal.verdict.has_value();
    open(std::move(waiting.proposal), waiting.deadline, timed_out);
    context_.workload.end(generation);
  }
}

void Voting::begin_ballot(Entry& entry) {
  Ballot& ballot = entry.ballot;
  ballot.tree = &context_.links.tree(entry.id.origin);
  ballot.votes = Awaited(ballot.tree->children.size());
  if (entry.kind == ProposalKind::poll) return;
  ballot.stamps_missing = ballot.tree->children.size();
  ballot.latest_stamp = entry.slot.time;
  if (ballot.stamps_missing == 0) pass_stamp(entry);
}

void Voting::on_delivery(const Delivery& delivery) {
  if (!delivery.broadcast) throw wire::Malformed("a proposal was not sent to everyone");
  delivery.for_each([&](Bytes message) {
    if (delivery.channel == payload_channel) {
      unmatched_[delivery.origin].payloads.push_back(wire::share(delivery.bytes, message));
      match_payloads(delivery.origin);
    } else {
      wire::Reader notice(delivery.bytes, message);
      on_notice(delivery.origin, notice);
      notice.expect_done();
    }
  });
}

void Voting::on_notice(int origin, wire::Reader& notice) {
  const auto kind = notice.get<Notice>();
  const ProposalId id{origin, notice.get<std::uint64_t>()};
  if (kind == Notice::opening) {
    auto opening = notice.get<Opening>();
    if (opening.kind > ProposalKind::poll ||
        (opening.kind != ProposalKind::user && !opening.key.empty())) {
      throw wire::Malformed("a proposal is of no known kind");
    }
    Entry& entry = docket_.add({id, opening.kind, opening.generation, std::move(opening.key)});
    begin_ballot(entry);
    if (opening.payload) {
      entry.payload = std::move(*opening.payload);
      entry.has_payload = true;
    } else {
      unmatched_[origin].openings.push_back(id);
      match_payloads(origin);
    }
    return;
  }

  Entry* entry = docket_.find(id);
  if (entry == nullptr || entry->verdict) {
    throw wire::Malformed("news came of " + name_of({id}) + ", which is not open");
  }
  if (kind == Notice::place) {
    docket_.place(*entry, notice.get<std::uint64_t>());
    return;
  }
  auto verdict = notice.get<Verdict>();
  if (kind != Notice::verdict || !is_valid(verdict.outcome) ||
      (verdict.outcome == Outcome::approved && !entry->ballot.approves)) {
    throw wire::Malformed("the verdict on " + name_of(*entry) + " is impossible");
  }
  docket_.set_verdict(*entry, std::move(verdict));
}

void Voting::match_payloads(int origin) {
  auto& [openings, payloads] = unmatched_[origin];
  if (openings.empty() || payloads.empty()) return;
  Entry& entry = *docket_.find(openings.front());
  entry.payload = std::move(payloads.front());
  entry.has_payload = true;
  docket_.touch(entry);
  openings.pop_front();
  payloads.pop_front();
  if (openings.empty() && payloads.empty()) unmatched_.erase(origin);
}

// Stamps and votes may cross the verdict on its way down; they are then of no more use.
void Voting::on_stamp(int from, const Stamp& stamp) {
  Entry* entry = docket_.find(stamp.id);
  if (entry == nullptr || entry->verdict) return;
  Ballot& ballot = entry->ballot;
  if (ballot.stamps_missing == 0) {
    throw wire::Malformed("process " + std::to_string(from) + " sent a stamp too many");
  }
  ballot.latest_stamp = std::max(ballot.latest_stamp, stamp.time);
  if (--ballot.stamps_missing == 0) pass_stamp(*entry);
}

void Voting::pass_stamp(Entry& entry) {
  if (frozen_) return;
  const Ballot& ballot = entry.ballot;
  if (ballot.tree->parent >= 0) {
    context_.links.send(ballot.tree->parent, Stamp{entry.id, ballot.latest_stamp});
    return;
  }
  announce(Notice::place, entry.id, ballot.latest_stamp);
  docket_.place(entry, ballot.latest_stamp);
}

void Voting::on_vote(int from, const SubtreeVote& vote) {
  Entry* entry = docket_.find(vote.id);
  if (entry == nullptr || entry->verdict) return;
  Ballot& ballot = entry->ballot;
  ballot.votes.answer(index_of_child(ballot.tree->children, from));
  if (vote.verdict.outcome == Outcome::approved) {
    ballot.tally.add(vote.verdict.tally);
    pass_approval(*entry);
  } else {
    pass_vote(*entry, {Outcome::rejected, {}, vote.verdict.rejected_by, vote.verdict.reason});
  }
}

void Voting::judged(ProposalId id, const Vote& vote) {
  Entry& entry = *docket_.find(id);
  entry.judging = Step::over;
  if (entry.verdict) {
    docket_.touch(entry);
  } else if (vote.approves()) {
    vote_at_once(entry, vote.value());
  } else {
    const Bytes reason = wire::bytes_of(vote.reason().substr(0, longest_reason_bytes));
    pass_vote(entry, {Outcome::rejected, {}, context_.links.rank(), wire::copy_of(reason)});
  }
}

void Voting::vote_at_once(Entry& entry, std::optional<std::int64_t> value) {
  entry.ballot.approves = true;
  if (value) entry.ballot.tally.add({1, *value, *value, *value});
  pass_approval(entry);
}

void Voting::pass_approval(Entry& entry) {
  const Ballot& ballot = entry.ballot;
  if (ballot.approves && ballot.votes.complete()) {
    pass_vote(entry, {Outcome::approved, ballot.tally});
  }
}

void Voting::pass_vote(Entry& entry, Verdict verdict) {
  if (frozen_ || std::exchange(entry.ballot.voted, true)) return;
  const int parent = entry.ballot.tree->parent;
  if (parent >= 0) {
    context_.links.send(parent, SubtreeVote{entry.id, std::move(verdict)});
  } else {
    decide(entry, std::move(verdict));
  }
}

void Voting::decide(Entry& entry, Verdict verdict) {
  announce(Notice::verdict, entry.id, verdict);
  deadlines_.erase({entry.ballot.deadline, entry.id.number});
  --undecided_;
  docket_.set_verdict(entry, std::move(verdict));
}

void Voting::reported(ProposalId id) {
  Entry& entry = *docket_.find(id);
  entry.reporting = Step::over;
  docket_.touch(entry);
}

void Voting::expire(Time now) {
  while (next_deadline() <= now) {
    const std::uint64_t number = deadlines_.extract(deadlines_.begin()).value().second;
    if (const auto waiting = waiting_.find(number); waiting != waiting_.end()) {
      end_unopened(waiting->second.proposal, Outcome::timed_out);
    } else if (!frozen_) {  // else it is about to fail
      decide(*docket_.find({context_.links.rank(), number}), {Outcome::timed_out});
    }
  }
}

void Voting::end_unopened(Case& proposal, Outcome outcome) {
  if (proposal.verdict) return;
  proposal.verdict = Verdict{outcome};
  if (proposal.kind == ProposalKind::user) context_.host.settle(proposal);
  if (proposal.kind == ProposalKind::poll) context_.host.poll_ended(proposal);
}

void Voting::set_held(bool held) {
  held_ = held;
  open_waiting();
}

void Voting::fail_open() {
  unmatched_.clear();
  std::erase_if(deadlines_, [this](const auto& due) { return !waiting_.contains(due.second); });
  undecided_ = 0;
  docket_.fail_open();
}

void Voting::restart(bool joined) {
  if (joined) next_number_ += context_.links.epoch() << epoch_shift;
  frozen_ = false;
  open_waiting();
}

void Voting::fail_waiting() {
  deadlines_.clear();
  for (auto& [number, waiting] : std::exchange(waiting_, {})) {
    end_unopened(waiting.proposal, Outcome::failed);
    context_.workload.end(waiting.proposal.generation);
  }
}

}  // namespace skipring::protocol
