#include "protocol/views/views.hpp"

namespace skipring::protocol {

Views::Views(Context& context, Member& member, std::function<void(std::optional<std::string>)> end)
    : context_(context),
      member_(member),
      end_(std::move(end)),
      paxos_(context, *this),
      resizer_(context, member) {}

void Views::start(std::shared_ptr<const Layout> layout) {
  ViewChange first = first_view(layout, context_.links.process());
  has_state_ = first.rank >= 0;
  enter({}, std::move(first.view), std::move(layout));
}

void Views::on_state(Slice message) {
  // Having reported that it has none, this rank gets the state of the next barrier instead.
  if (stopped_) return;
  if (!state_header_) {
    state_header_ = std::move(message);
    return;
  }
  const auto header = wire::decode<StateHeader>(*std::exchange(state_header_, std::nullopt));
  if (has_state_ || header.epoch != context_.links.epoch()) return;
  has_state_ = true;
  barriers_.front().state = std::move(message);
  member_.voting.table().skip_to(header.epoch, header.sequence);
  member_.handlers.skip_to(header.epoch);
  resizer_.load(header.resizes);
  member_.features.load(header.features);
}

StopReport Views::stop(const std::vector<int>& suspects) {
  stopped_ = true;
  if (context_.links.rank() < 0) return {};
  member_.voting.freeze();
  member_.sender.pause();

  StopReport report{.rounds = member_.endings.rounds(), .all_ended = member_.endings.all_ended()};
  if (!has_state_) report.stateless = {context_.links.rank()};
  for (const auto& [stream, position] : member_.receiver.positions()) {
    report.reach.push_back({stream, 1, position});
  }
  member_.sender.collect(report.parts);
  for (const int process : suspects) {
    member_.receiver.collect(context_.links.layout().rank_of(process), report.parts);
  }
  return report;
}

void Views::install(Settlement settlement, const Layout& before) {
  auto layout = context_.hosts.views.layout_for(before.roster().epoch + 1, [&] {
    return Layout(roster_after(before, settlement), context_.config);
  });
  if (context_.links.rank() >= 0) complete_old_view(settlement);
  View view = view_after(before, settlement.view_epoch, layout->roster());
  enter(std::move(settlement), std::move(view), std::move(layout));
}

void Views::complete_old_view(const Settlement& settlement) {
  if (!stopped_) throw wire::Malformed("a view was settled without this rank's report");
  // A round ends before the messages of the next one arrive.
  member_.endings.catch_up(settlement.rounds);
  member_.receiver.recover(settlement.parts);
  member_.voting.fail_open();
}

void Views::enter(Settlement settlement, View view, std::shared_ptr<const Layout> layout) {
  Links& links = context_.links;
  const std::shared_ptr<const Layout> before = links.shared_layout();
  const bool was_member = links.rank() >= 0;
  std::set<int> late;
  for (const Part& part : std::exchange(settlement.parts, {})) {
    if (part.stream.origin == links.rank()) late.insert(part.stream.destination);
  }
  links.adopt(layout);
  if (before && settlement.kind == Settlement::Kind::deaths) {
    // One that was only stopped finds this when it resumes.
    for (const int neighbour : before->neighbours(links.process())) {
      if (layout->index_of(neighbour) < 0)
        send_message(context_, neighbour, encode_message(RosterMessage::excluded));
    }
    links.flush();
  }

  context_.view_epoch = settlement.view_epoch;
  stopped_ = false;
  state_header_.reset();
  // A view's lists grow with the job, so they are handed on, and no copy is kept.
  ViewChange change{std::move(view), std::move(layout), links.rank(),
                    settlement.kind == Settlement::Kind::resize};
  if (settlement.kind != Settlement::Kind::failed_resize) context_.hosts.views.enter_view(change);
  if (!was_member && !running()) return;

  member_.receiver.restart();
  if (running()) {
    member_.endings.restart(settlement.rounds);
    resizer_.restart();
  }
  member_.sender.restart(late);
  if (running()) {
    member_.voting.restart(!was_member);
  } else {
    member_.voting.fail_waiting();
    member_.sender.advance();
  }

  // A rank that still waits for its state skips the view in which it has waited.
  if (was_member && !has_state_) {
    barriers_.clear();
  } else {
    context_.workload.begin(0);
  }
  const std::uint64_t epoch = links.epoch();
  Barrier& barrier =
      barriers_.emplace_back(Barrier{epoch, std::move(settlement), std::move(change)});
  if (barrier.settlement.kind == Settlement::Kind::failed_resize) return;
  if (gives_state(barrier)) barrier.feature_states = member_.features.save();
  member_.features.enter(barrier.change, has_state_);
}

bool Views::gives_state(const Barrier& barrier) const {
  return barrier.settlement.donor == barrier.change.rank && barrier.change.rank >= 0 &&
         !barrier.settlement.stateless.empty() && barrier.epoch == context_.links.epoch();
}

bool Views::pass_barriers() {
  if (barriers_.empty() || !has_state_) return false;
  Barrier& barrier = barriers_.front();
  if (barrier.begun || member_.voting.table().has_before(barrier.epoch) ||
      member_.handlers.has_before(barrier.epoch) ||
      member_.features.has_handlers_before(barrier.change.view.epoch)) {
    return false;
  }
  barrier.begun = true;
  passed_view_.reset();
  if (barrier.settlement.kind == Settlement::Kind::failed_resize) {
    view_passed({});
    return true;
  }
  ViewChange& change = barrier.change;
  context_.hosts.views.pass_view(
      {{std::move(change.view), change.layout, change.rank, change.resized},
       barrier.state,
       gives_state(barrier)});
  return false;
}

void Views::view_passed(const Slice& saved_state) {
  const Barrier barrier = std::move(barriers_.front());
  barriers_.pop_front();
  ProposalTable& table = member_.voting.table();
  if (gives_state(barrier)) {
    const Slice header =
        wire::encode(StateHeader{barrier.epoch, table.next_sequence(),
                                 resizer_.queue_after(barrier.settlement), barrier.feature_states});
    for (const int rank : barrier.settlement.stateless) {
      member_.sender.append({rank, state_channel}, header, 0);
      member_.sender.append({rank, state_channel}, saved_state, 0);
    }
  }
  table.admit(barrier.epoch);
  member_.handlers.admit(barrier.epoch);
  passed_view_ = barrier.change.view.epoch;
  resizer_.pass(barrier.settlement, barrier.change.layout);
  context_.workload.end(0);
  if (barrier.change.rank < 0) finish();
}

void Views::advance() {
  if (barriers_.empty()) resizer_.advance();
  if (const auto ready = resizer_.take_ready()) {
    paxos_.want_resize(ready->first, ready->second.spawn_count);
  }
  if (!member_.endings.all_ended()) return;
  // Spares, and processes that may die, must agree on the end like on any other change.
  if (context_.config.survive_failures || !context_.links.layout().roster().spares.empty()) {
    paxos_.want_finish();
  } else {
    finish();
  }
}

}  // namespace skipring::protocol
