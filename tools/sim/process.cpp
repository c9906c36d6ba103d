#include "process.hpp"

namespace skipring::sim {
namespace {

using protocol::ProposalState;

protocol::Config config_of(World& world) {
  protocol::Config config = world.plan.config;
  config.has_judge = !world.plan.mixed_callbacks || world.random.one_in(2);
  config.has_on_decision = !world.plan.mixed_callbacks || world.random.one_in(2);
  return config;
}

std::vector<protocol::Feature*> features_of(const std::vector<std::unique_ptr<Actor>>& actors) {
  std::vector<protocol::Feature*> all;
  for (const auto& actor : actors) std::ranges::copy(actor->features(), std::back_inserter(all));
  return all;
}

}  // namespace

Process::Process(World& world, int number)
    : world_(world),
      number_(number),
      standing_(world.audit.of(number)),
      config_(config_of(world)),
      actors_(world.actors_for(number)),
      node_(config_, {*this, *this, *this, *this, *this}, number, features_of(actors_)),
      application_(world, *this, number) {
  standing_.has_judge = config_.has_judge;
}

void Process::start(std::shared_ptr<const protocol::Layout> layout) {
  node_.start(std::move(layout));
  if (const int channel = world_.plan.closing_channel; channel >= 0) {
    post(world_.random.delay(4 * world_.plan.reading_delay),
         [this, channel] { close_inbox(channel); });
  }
  // At once: until then the Node holds the first view's lists, and large jobs have no room for all.
  advance();
}

// The progress thread

void Process::post(Time delay, Action action) {
  world_.agenda.after(delay, [this, action = std::move(action)] { run(action); });
}

void Process::run(const Action& action) {
  if (standing_.fate != Fate::running) return;
  if (stopped_) return after_stop_.push_back(action);
  action();
  if (std::exchange(advance_due_, true)) return;
  world_.agenda.after(world_.random.delay(world_.plan.progress_delay), [this] { advance(); });
}

void Process::advance() {
  advance_due_ = false;
  if (standing_.fate != Fate::running) return;
  if (stopped_) return after_stop_.push_back([] {});
  const Time now = world_.agenda.now();
  node_.advance(now);
  check_open_proposals();

  const Time deadline = node_.next_deadline();
  if (deadline <= now) world_.audit.fail(number_, "advance() leaves a deadline that has passed");
  if (deadline == protocol::never || (now < timer_ && timer_ <= deadline)) return;
  timer_ = deadline;
  world_.agenda.at(deadline, [this, deadline] {
    if (timer_ == deadline) run([] {});
  });
}

void Process::transmit(int process, wire::Frame frame) {
  world_.transmit(number_, process, std::move(frame));
}

// Messages

void Process::deliver(const protocol::Delivery& delivery) {
  Channel& channel = channel_of(delivery.channel);
  delivery.for_each([&](protocol::Bytes bytes) {
    const auto& message = world_.messages.delivered(number_, delivery, bytes);
    const std::uint64_t charge = protocol::charge_of(bytes.size());
    // A spawn that fails opens the windows like a new view, but is not seen here.
    if (is_full(channel) && message.limited && !limit_is_lifted() && !config_.can_spawn) {
      // No credit may go back for these.
      channel.overflow[message.origin] += charge;
      if (channel.overflow[message.origin] >= most_uncredited()) {
        world_.audit.fail(number_, "M4: a full inbox does not slow process ", message.origin);
      }
    }
    if (channel.closed) return;
    channel.unread.emplace_back(message.number, wire::share(delivery.bytes, bytes));
    channel.unread_charge += charge;
  });
  if (channel.closed) return;
  if (standing_.awaited_inbox == delivery.channel) {
    standing_.awaited_inbox.reset();
    application_.wake();
  }
  wake_reader(delivery.channel);
}

void Process::wake_reader(int channel) {
  const Plan& plan = world_.plan;
  if (channel == plan.deaf_channel || channel == plan.closing_channel ||
      number_ == plan.deaf_process)
    return;
  if (std::exchange(channel_of(channel).reader_due, true)) return;
  post(world_.random.delay(plan.reading_delay), [this, channel] {
    channel_of(channel).reader_due = false;
    while (pop(channel)) {
      if (world_.random.one_in(4)) return wake_reader(channel);
    }
  });
}

bool Process::pop(int channel) {
  Channel& inbox = channel_of(channel);
  if (inbox.unread.empty()) return false;
  const auto& [number, kept] = inbox.unread.front();
  if (!std::ranges::equal(kept.bytes(), payload_of(number, kept.size()))) {
    world_.audit.fail(number_, "M6: message ", number, " has changed while it was kept");
  }
  inbox.unread_charge -= protocol::charge_of(kept.size());
  inbox.unread.pop_front();
  if (!is_full(inbox)) {
    inbox.overflow.clear();
    if (std::exchange(inbox.owes_drained, false)) node_.inbox_drained(channel);
  }
  return true;
}

// M6: a sender that waits for this inbox would otherwise hang the run.
void Process::close_inbox(int channel) {
  world_.audit.note(number_, "closes its inbox of channel ", channel);
  Channel& inbox = channel_of(channel);
  if (inbox.owes_drained) ++world_.totals["full inboxes closed"];
  inbox.closed = true;
  while (pop(channel)) {
  }
}

void Process::forget_overflows() {
  limited_from_ = world_.messages.count();
  for (auto& [number, channel] : channels_) channel.overflow.clear();
}

bool Process::inbox_full(int channel) {
  Channel& inbox = channel_of(channel);
  inbox.owes_drained |= is_full(inbox);
  return is_full(inbox);
}

void Process::release_window(int channel, std::uint64_t charge) {
  std::uint64_t& charged = channel_of(channel).charged;
  if (charge > charged) world_.audit.fail(number_, "M4: more is released than was sent");
  charged -= charge;
  application_.wake();
}

// Other ranks' proposals fit the limit, or else a window, which each roster opens afresh.
void Process::check_open_proposals() {
  if (!node_.layout()) return;
  const std::uint64_t least_charge = ProposalState({}, protocol::ProposalKind::user, 0).charge();
  const std::uint64_t windows = (node_.layout()->roster().epoch + 1) *
                                static_cast<std::uint64_t>(world_.audit.processes() - 1);
  const std::uint64_t bound = config_.proposal_limit_bytes / least_charge +
                              windows * (config_.window_bytes / least_charge + 1) +
                              (world_.plan.resizes > 0 ? 1 : 0);  // its own request
  const std::size_t open = node_.open_proposals();
  if (open > bound && open > bound + world_.proposals.unfinished_of(number_)) {
    world_.audit.fail(number_, "more than ", bound, " proposals of other ranks are unfinished");
  }
}

// Callbacks. Any number of judges may overlap, which covers every schedule of a smaller pool.

void Process::post_callback(Action action) {
  post(world_.random.delay(world_.plan.callback_delay), [this, action = std::move(action)] {
    if (blocked_in_) {
      held_up_.push_back(action);
    } else {
      action();
    }
  });
}

// Whether the proposal ends even if this rank's judge never returns, as P2 and P5 promise.
bool Process::is_doomed(const ProposalLedger::Proposal& proposal) {
  if (proposal.deadline != protocol::never) return true;
  const int vetoer = standing_.layout->process_of(proposal.vetoing_rank);
  // With a key, the vetoer may have to wait for other proposals, and they for this rank.
  return proposal.key.empty() && vetoer >= 0 && vetoer != number_ &&
         world_.audit.of(vetoer).has_judge && standing_.view == standing_.barrier;
}

void Process::judge(const ProposalState& shown) {
  ProposalLedger::Proposal& proposal = world_.proposals.find(number_, shown);
  world_.proposals.judge_began(number_, proposal);
  Action rest = [this, &proposal, &shown, id = shown.id()] {
    world_.proposals.find(number_, shown);  // it must have stayed as it was
    if (judges_.extract(id).mapped().outcome_known && world_.random.one_in(2)) {
      world_.proposals.judge_skipped(number_, proposal);
      node_.judged(id, true);
      return;
    }
    application_.react({shown.generation, proposal.work.quiesces});
    node_.judged(id, world_.proposals.judge_ended(number_, proposal, world_.random));
  };

  Judge& judge = judges_[shown.id()];
  if (world_.is_obstructing(number_, Obstacle::judge)) {
    world_.obstruct(text_of(": rank ", standing_.rank, "'s judge"), std::move(rest));
  } else if (world_.plan.stubborn_judges && is_doomed(proposal) && world_.random.one_in(2)) {
    judge.parked = std::move(rest);
  } else {
    post_callback(std::move(rest));
  }
}

void Process::release_judge(ProposalId id) {
  const auto found = judges_.find(id);
  if (found == judges_.end() || !found->second.parked) return;
  post_callback(std::exchange(found->second.parked, {}));
}

void Process::skip_judge(ProposalId id) {
  const auto found = judges_.find(id);
  if (found == judges_.end()) world_.audit.fail(number_, "a judge is skipped that is not due");
  found->second.outcome_known = true;
  // On the origin, a stubborn judge also waits for the future.
  if (id.origin != standing_.rank) release_judge(id);
}

void Process::settle(const ProposalState& proposal) {
  world_.proposals.settled(number_, proposal);
  release_judge(proposal.id());
  application_.wake();
}

void Process::queue_serial(Action callback) {
  serial_.push_back(std::move(callback));
  if (serial_.size() == 1) post_callback(serial_.front());
}

void Process::end_serial() {
  serial_.pop_front();
  if (!serial_.empty()) post_callback(serial_.front());
  application_.wake();
}

bool Process::report(const ProposalState& shown) {
  world_.proposals.report_queued(number_, shown, config_.has_on_decision);
  if (config_.has_on_decision) {
    queue_serial([this, &shown] { on_decision(shown); });
    return false;
  }
  release_blocked(world_.proposals.find(number_, shown));
  world_.proposals.report_ended(number_, shown);
  application_.wake();
  return true;
}

void Process::on_decision(const ProposalState& shown) {
  ProposalLedger::Proposal& proposal = world_.proposals.find(number_, shown);
  world_.audit.note(number_, "enters on_decision for proposal ", proposal.number);
  Action rest = [this, &proposal, &shown] {
    application_.react({shown.generation, proposal.work.quiesces});
    world_.proposals.report_ended(number_, shown);
    node_.reported(shown.id());
    end_serial();
  };
  if (world_.is_obstructing(number_, Obstacle::on_decision)) {
    world_.obstruct(text_of(": rank ", standing_.rank, "'s on_decision"), std::move(rest));
    return;
  }
  // P6: no callback of this rank goes on until all ranks have come here.
  if (world_.plan.blocking_decisions && shown.outcome() == Outcome::approved) {
    blocked_in_ = proposal.number;
  }
  post_callback(std::move(rest));
  release_blocked(proposal);
}

void Process::release_blocked(ProposalLedger::Proposal& proposal) {
  if (!world_.plan.blocking_decisions || ++proposal.reports_begun < world_.plan.ranks) return;
  for (int number = 0; number < world_.plan.ranks; ++number) {
    Process& other = world_.process(number);
    if (other.blocked_in_ != proposal.number) continue;
    other.blocked_in_.reset();
    for (Action& action : std::exchange(other.held_up_, {})) other.post_callback(std::move(action));
  }
}

// Endings

void Process::quiet_round_ended(bool mismatch) {
  world_.audit.quiet_round_ended(number_, mismatch);
  standing_.awaited_inbox.reset();
  application_.wake();
}

void Process::quiesced() {
  world_.audit.quiesced(number_);
  limited_from_ = world_.messages.count();
  application_.wake();
}

void Process::finished() {
  world_.audit.note(number_, "finishes");
  world_.audit.service_ended(number_);
  standing_.fate = Fate::finished;
}

void Process::failed(Errc code, const std::string& what) {
  world_.audit.note(number_, "fails: ", what);
  standing_.fate = Fate::failed;
  failure_.emplace(code, what);
}

void Process::check_ending() {
  Audit& audit = world_.audit;
  if (standing_.fate == Fate::crashed) return;
  if (world_.aborted && failure_ && !standing_.layout) return;  // spawned, and never taken in
  if (world_.aborted && (failure_ || !standing_.has_left)) {
    if (!failure_ || failure_->code() != Errc::aborted ||
        failure_->what() != Application::abort_text(world_.plan.aborter)) {
      audit.fail(number_, "E4: the abort has not reached this rank");
    }
    return;
  }
  if (failure_ && world_.plan.faults && failure_->code() == Errc::rank_lost) return;
  if (failure_) audit.fail(number_, "the service has failed: ", failure_->what());
  // One that leaves need not wait for its holds, nor for calls that all must make.
  if (standing_.has_left || standing_.excluded) return;
  if (!node_.ended() || !node_.idle() || !judges_.empty() || !serial_.empty() ||
      !handling_.empty() || !application_.is_answered()) {
    audit.fail(number_, "state is left over: ", describe());
  }
}

std::string Process::describe() {
  std::string of_actors;
  for (const auto& actor : actors_) {
    if (const std::string text = actor->describe(); !text.empty()) of_actors += ", " + text;
  }
  return text_of("rank ", standing_.rank, " of view ", standing_.view, ", ",
                 application_.describe(), ", ", node_.open_proposals(), " proposals open, ",
                 judges_.size(), " judges, ", handling_.size(), " handlers and ", serial_.size(),
                 " other callbacks due",
                 blocked_in_ ? ", waits for all ranks in on_decision (P6)" : "", of_actors);
}

}  // namespace skipring::sim
