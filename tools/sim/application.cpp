#include "application.hpp"

#include "process.hpp"

namespace skipring::sim {

Application::Application(World& world, Process& process, int number)
    : world_(world),
      random_(world.random),
      process_(process),
      number_(number),
      standing_(world.audit.of(number)) {}

void Application::start() {
  const Plan& plan = world_.plan;
  last_meeting_ = plan.meetings.size();
  if (plan.early_shutdowns && random_.one_in(2)) last_meeting_ = random_.below(last_meeting_ + 1);
  quiesces_to_skip_ = process_.node().workload().quiesces_ended();
  quiet_rounds_to_skip_ = standing_.quiet_rounds;
  standing_.quiesce_calls = standing_.quiesces_ended = quiesces_to_skip_;
  active_ = true;
  begin_phase();
  for (const auto& actor : process_.actors()) actor->start();
  if (world_.is_obstructing(number_, Obstacle::hold)) {
    process_.post({}, [this] {
      Action release;
      hold(own_cause(), &release);
      world_.obstruct(text_of(": rank ", standing_.rank, " keeps a Hold"), std::move(release));
    });
  }
  wake();
}

// The main thread

void Application::wake() {
  if (!active_ || std::exchange(step_due_, true)) return;
  process_.post(random_.delay(world_.plan.application_delay), [this] {
    step_due_ = false;
    if (active_) step();
  });
}

void Application::wait_until(const char* doing, std::function<bool()> condition) {
  doing_ = doing;
  awaited_ = std::move(condition);
}

void Application::begin_phase() {
  const Plan& plan = world_.plan;
  deeds_left_ = is_origin() ? random_.between(plan.deeds_per_phase / 2, plan.deeds_per_phase) : 0;
}

void Application::step() {
  if (awaited_ && !awaited_()) return;
  wait_until("is at work", {});
  if (round_) return serve_quiet_round();

  if (standing_.closed) return shut_down();
  if (world_.plan.views_change() && random_.one_in(12)) {
    asleep_ = true;
    wait_until("sleeps", [this] { return !asleep_; });
    world_.faults.sleep_until_trouble([this] {
      asleep_ = false;
      wake();
    });
    return;
  }

  if (number_ == world_.plan.aborter && (random_.one_in(6) || next_meeting_ >= last_meeting_)) {
    world_.aborted = true;
    process_.node().abort(Errc::aborted, abort_text(number_));
  } else if (unsent_) {
    hand_in(*std::exchange(unsent_, {}), own_cause());
  } else if (deeds_left_ > 0) {
    do {
      --deeds_left_;
      act(own_cause(), Caller::main_thread);
    } while (deeds_left_ > 0 && !awaited_ && random_.one_in(2));
  } else if (next_meeting_ < last_meeting_) {
    meet(world_.plan.meetings[next_meeting_++]);
    begin_phase();
  } else if (actors_finished_ < process_.actors().size()) {
    process_.actors()[actors_finished_++]->finish();
  } else if (world_.is_obstructing(number_, Obstacle::shutdown)) {
    active_ = false;
    world_.obstruct(
        text_of(": rank ", standing_.rank,
                last_meeting_ == world_.plan.meetings.size() ? " has not called shutdown()" : " "),
        [this] { shut_down(); });
  } else {
    shut_down();
  }
  wake();
}

void Application::meet(const Meeting& meeting) {
  if (meeting.scenario >= 0) {
    return process_.actors()[meeting.scenario]->meet(meetings_made_[meeting.scenario]++);
  }
  std::uint64_t& to_skip = meeting.quiet ? quiet_rounds_to_skip_ : quiesces_to_skip_;
  if (to_skip > 0) {
    --to_skip;
    return;
  }
  if (meeting.quiet) {
    round_ = {meeting.mismatched ? random_.from(channels_used) : meeting.channel,
              standing_.quiet_rounds};
    return;
  }
  world_.audit.note(number_, "calls quiesce ", ++standing_.quiesce_calls);
  process_.forget_overflows();
  process_.node().quiesce();
  if (random_.one_in(3)) return;
  wait_until("waits in quiesce",
             [this] { return standing_.quiesces_ended == standing_.quiesce_calls; });
}

void Application::serve_quiet_round() {
  if (standing_.quiet_rounds > round_->rounds_before) {
    round_.reset();
  } else if (process_.pop(round_->channel)) {
    if (world_.allows_reaction()) act(own_cause(), Caller::impatient);
  } else {
    world_.audit.note(number_, "waits for quiet on channel ", round_->channel);
    standing_.awaited_inbox = round_->channel;
    protocol::Workload& workload = process_.node().workload();
    workload.touch(workload.generation_of(protocol::from_application));
    wait_until("waits in pop_until_quiet", [this] { return !standing_.awaited_inbox; });
    return;
  }
  wake();
}

void Application::shut_down() {
  world_.audit.note(number_, "calls shutdown");
  doing_ = "waits in shutdown";
  active_ = false;
  standing_.shutting_down = true;
  standing_.shut_down_to_leave = standing_.closed;
  process_.node().shutdown();
}

bool Application::is_answered() const {
  return flushes_.empty() && standing_.quiesces_ended == standing_.quiesce_calls;
}

// Deeds

bool Application::is_origin() const {
  return number_ >= std::ssize(world_.plan.is_origin) || world_.plan.is_origin[number_];
}

bool Application::reaches(int destination) const {
  return !standing_.closed &&
         (destination == protocol::everyone ||
          (destination < refused_from_ && standing_.layout->process_of(destination) >= 0));
}

void Application::refuse_from(int size) {
  refused_from_ = size;
  standing_.closed |= standing_.rank >= size;
}

void Application::hand_over(int heir, Cause cause) { send(heir, cause, Caller::callback); }

void Application::react(Cause cause) {
  if (is_origin() && world_.allows_reaction()) act(cause, Caller::callback);
}

void Application::act(Cause cause, Caller caller) {
  if (standing_.closed) return;
  switch (random_.from(world_.plan.deeds)) {
    case Deed::broadcast:
      return send(protocol::everyone, cause, caller);
    case Deed::send:
      return send(random_.from(standing_.layout->members()), cause, caller);
    case Deed::propose:
      for (int more = random_.below(world_.plan.proposals_at_once); more > 0; --more) {
        propose(cause, Caller::impatient);
      }
      return propose(cause, caller);
    case Deed::feature:
      return random_.from(process_.actors())->act(cause, caller == Caller::main_thread);
    case Deed::flush:
      return flush(caller);
    case Deed::hold:
      return hold(caller == Caller::callback ? cause : own_cause());
    case Deed::resize:
      return resize(cause, caller);
  }
}

void Application::send(int destination, Cause cause, Caller caller) {
  const Plan& plan = world_.plan;
  const bool is_handled = plan.handler_odds > 0 && random_.one_in(plan.handler_odds);
  const auto channels = is_handled ? std::span<const int>(channels_handled) : channels_used;
  const int channel = channels[random_.one_in(2) ? 0 : random_.below(channels.size())];
  const bool to_self = destination == protocol::everyone && random_.one_in(2);
  const MessageLedger::Message message{number_,
                                       {destination, channel, to_self},
                                       world_.payload_size(),
                                       work_of(cause),
                                       caller != Caller::callback};
  if (!message.limited || process_.window_open(channel)) return hand_in(message, cause);

  // To wait for a window that only this thread's own progress can open would be the user's bug.
  if (caller != Caller::main_thread || channel == plan.deaf_channel ||
      number_ == plan.deaf_process) {
    return;
  }
  unsent_ = message;
  wait_until("waits for its window (M4)",
             [this, channel] { return process_.window_open(channel); });
}

// The runtime passes small messages as batches, and features pass them one by one.
void Application::hand_in(const MessageLedger::Message& message, Cause cause) {
  if (!reaches(message.to.destination)) return;
  protocol::Node& node = process_.node();
  if (!node.config().is_large(message.size) && random_.one_in(2)) {
    return node.send(message.to, fill_batch(message), cause.generation);
  }
  std::vector<std::byte> payload = world_.messages.sent(message);
  process_.charge(message.to, protocol::charge_of(message.size));
  if (random_.one_in(2)) {
    node.send(message.to, protocol::Bytes(payload), cause.generation);
  } else {
    node.send(message.to, wire::adopt(std::move(payload)), cause.generation);
  }
}

// With `message`, and perhaps with more like it.
protocol::Batch Application::fill_batch(MessageLedger::Message message) {
  const protocol::Config& config = process_.node().config();
  protocol::Batch batch(0);
  batch.add_charge(protocol::batch_charge);
  process_.charge(message.to, protocol::batch_charge);
  do {
    batch.append(world_.messages.sent(message));
    process_.charge(message.to, protocol::charge_of(message.size));
    message.size = world_.payload_size();
  } while (random_.one_in(2) && !config.is_large(message.size) &&
           batch.takes(message.size, config.frame_bytes) &&
           (!message.limited || process_.window_open(message.to.channel)));
  return batch;
}

void Application::propose(Cause cause, Caller caller) {
  const Plan& plan = world_.plan;
  ProposalLedger::Proposal draft{.origin = number_, .size = world_.payload_size()};
  draft.work = work_of(cause);
  if (plan.keys > 0 && !random_.one_in(4)) {
    const int key = random_.below(plan.keys);
    draft.is_claim = key % 2 == 1;
    // The last is longer than the smallest frames.
    draft.key = (draft.is_claim ? "claim " : "key ") + std::string(key == 2 ? 100 : 1, 'k');
  }
  if (plan.veto_odds > 0 && random_.one_in(plan.veto_odds)) {
    draft.vetoing_rank = random_.from(standing_.layout->members());
  }
  if (plan.timeout_odds > 0 && random_.one_in(plan.timeout_odds)) {
    draft.deadline =
        world_.agenda.now() + random_.delay(4 * (plan.link_delay + plan.callback_delay));
  }

  protocol::Node& node = process_.node();
  const auto& proposal =
      world_.proposals.submitted({standing_.rank, node.next_number()}, std::move(draft));
  node.propose({protocol::ProposalKind::user, wire::copy_of(wire::bytes_of(proposal.key)),
                wire::adopt(payload_of(proposal.number, proposal.size)), proposal.deadline},
               cause.generation);
  if (caller == Caller::main_thread && random_.one_in(4)) {
    wait_until("waits for a decision", [&proposal] { return proposal.settled; });
  }
}

void Application::flush(Caller caller) {
  world_.audit.note(number_, "begins a flush");
  flushes_.push_back(world_.messages.mark());
  process_.node().flush();
  if (caller == Caller::main_thread && random_.one_in(2)) {
    wait_until("waits for a flush", [this] { return flushes_.empty(); });
  }
}

void Application::resize(Cause cause, Caller caller) {
  if (!world_.allows_resize()) return;
  const int size =
      std::max(world_.plan.fewest_ranks, standing_.layout->size() + random_.between(-3, 3));
  const std::uint64_t token = world_.views.resize_requested(number_, size);
  process_.node().resize(token, size, cause.generation);
  if (caller == Caller::main_thread && random_.one_in(3)) {
    wait_until("waits for a resize", [this, token] { return world_.views.is_over(token); });
  }
}

void Application::flushed() {
  if (flushes_.empty()) world_.audit.fail(number_, "M3: a flush has ended that was never begun");
  world_.messages.flushed(number_, flushes_.front());
  flushes_.pop_front();
  wake();
}

// Another thread takes over some work under a hold.
void Application::hold(Cause cause, Action* instead_of_delay) {
  world_.audit.note(number_, "takes a hold");
  const protocol::Generation held = process_.node().workload().begin_hold(cause.generation);
  Action release = [this, held, work = work_of(cause)] {
    if (!standing_.shutting_down && random_.one_in(2)) {
      act({protocol::from_application, work.quiesces}, Caller::impatient);
    }
    world_.audit.note(number_, "drops a hold");
    world_.audit.work_ended(number_, work, "a hold");
    process_.node().workload().end_hold(held);
  };
  if (instead_of_delay != nullptr) {
    *instead_of_delay = std::move(release);
  } else {
    process_.post(random_.delay(world_.plan.reading_delay), std::move(release));
  }
}

}  // namespace skipring::sim
