// The rounds of RosterPaxos along its tree, and what follows a commit.
#include "protocol/views/roster_paxos.hpp"
#include "protocol/views/succession.hpp"
#include "protocol/views/survivors.hpp"

namespace skipring::protocol {
namespace {

// Before those that have exited could be half of the job, they have told every process that stays.
constexpr std::size_t most_told_by_a_leaver = 16;

}  // namespace

void RosterPaxos::on_current_message(int from, const Slice& message) {
  wire::Reader reader(message);
  switch (reader.get<RosterMessage>()) {
    case RosterMessage::ping:
      send_message(context_, from, encode_message(RosterMessage::pong));
      break;
    case RosterMessage::pong:
    case RosterMessage::excluded:
      break;
    case RosterMessage::suspicion:
      suspect(reader.get<std::vector<int>>());
      break;
    case RosterMessage::prepare:
      on_prepare(from, reader.get<Prepare>(), message);
      break;
    case RosterMessage::promise:
      on_promise(from, reader.get<Promise>());
      break;
    case RosterMessage::accept:
      if (auto accept = reader.get<Accept>();
          accept.term == instance_.promised.term && instance_.phase == Phase::promised) {
        instance_.accepted = std::move(accept);
        pass_down(message, Phase::accepting);
        on_accepted(context_.links.process());
      }
      break;
    case RosterMessage::accepted:
      if (reader.get<Term>() == instance_.promised.term) on_accepted(from);
      break;
    default:
      throw wire::Malformed("a message is of no known kind");
  }
}

void RosterPaxos::on_prepare(int from, Prepare prepare, const Slice& message) {
  const Layout& layout = context_.links.layout();
  const int self = context_.links.process();
  check_processes(prepare.suspects, layout);
  if (std::ranges::binary_search(prepare.suspects, self)) {
    throw wire::Malformed("a suspect is asked for its promise");
  }
  const Survivors alive(layout, prepare.suspects);
  Tree tree = alive.tree(self, context_.config.change_fan_out);
  if (prepare.term.leader != layout.index_of(alive[0]) ||
      from != (tree.parent < 0 ? self : tree.parent)) {
    throw wire::Malformed("a process leads under another's term");
  }
  if (suspects_.contains(alive[0])) return on_rival(prepare);
  if (prepare.term <= instance_.promised.term) return;

  instance_.promised = std::move(prepare);
  instance_.tree = std::move(tree);
  instance_.gathered = {instance_.promised.term};
  instance_.excused_beats = 0;
  add_suspects(instance_.promised.suspects);
  if (instance_.tree.parent >= 0) reconsider();
  if (!takes_part()) return;
  pass_down(message, Phase::promising);
  if (instance_.promised.spawn_count > 0) {
    instance_.spawning = true;
    context_.links.flush();  // the others must hear of it before this process blocks
    context_.hosts.views.spawn(instance_.promised.spawn_count);
  }
  if (!instance_.spawning) report();
}

void RosterPaxos::pass_down(const Slice& message, Phase phase) {
  instance_.phase = phase;
  instance_.awaited = {context_.links.process()};
  for (const int child : instance_.tree.children) {
    instance_.awaited.insert(child);
    send_message(context_, child, message);
  }
}

void RosterPaxos::spawned(std::vector<int> nodes, const std::string& failure) {
  if (!takes_part() || !std::exchange(instance_.spawning, false)) return;
  instance_.spawned_nodes = std::move(nodes);
  instance_.spawn_failure = failure;
  report();
}

void RosterPaxos::report() {
  Promise own{instance_.promised.term, instance_.accepted,
              listener_.stop(instance_.promised.suspects)};
  own.report.spawned_nodes = instance_.spawned_nodes;
  own.report.spawn_failure = instance_.spawn_failure;
  on_promise(context_.links.process(), std::move(own));
}

void RosterPaxos::on_promise(int from, Promise promise) {
  Promise& gathered = instance_.gathered;
  if (promise.term != gathered.term || instance_.phase != Phase::promising ||
      instance_.awaited.erase(from) == 0) {
    return;
  }
  if (promise.accepted &&
      (!gathered.accepted || gathered.accepted->term < promise.accepted->term)) {
    gathered.accepted = std::move(promise.accepted);
  }
  merge_reports(gathered.report, std::move(promise.report));
  if (!instance_.awaited.empty()) return;

  instance_.phase = Phase::promised;
  if (instance_.tree.parent >= 0) {
    send_message(context_, instance_.tree.parent, encode_message(RosterMessage::promise, gathered));
  } else if (!has_suspects_beyond(instance_.promised)) {
    propose();
  }
  gathered = {};
}

void RosterPaxos::propose() {
  // What a process has accepted may have been committed, so it stands, even if it is out of date.
  Promise& all = instance_.gathered;
  const auto resize_to = instance_.resize ? std::optional(instance_.resize->size) : std::nullopt;
  const Accept accept{
      all.term, all.accepted ? all.accepted->settlement
                             : wire::encode(settle(context_.links.layout(), context_.view_epoch,
                                                   instance_.promised.suspects,
                                                   std::move(all.report), resize_to))};
  send_message(context_, context_.links.process(), encode_message(RosterMessage::accept, accept));
}

void RosterPaxos::on_accepted(int from) {
  if (instance_.phase != Phase::accepting) return;
  instance_.awaited.erase(from);
  if (!instance_.awaited.empty()) return;
  instance_.phase = Phase::accepted;
  const Links& links = context_.links;
  const Term term = instance_.promised.term;
  if (instance_.tree.parent >= 0) {
    send_message(context_, instance_.tree.parent, encode_message(RosterMessage::accepted, term));
  } else {
    on_commit(links.process(), {links.epoch() + 1, term});
  }
}

void RosterPaxos::on_commit(int from, Commit commit) {
  const Links& links = context_.links;
  const int self = links.process();
  const bool is_whole = !commit.settlement.empty();
  if (instance_.phase == Phase::parting) {
    if (is_whole && commit.epoch > links.epoch()) stop_awaiting(from);
    return;
  }
  if (links.shared_layout() ? commit.epoch != links.epoch() + 1 : !commit.before) return;
  if (!is_whole && !instance_.accepted) {
    throw wire::Malformed("a settlement was committed that this process never accepted");
  }
  if (!is_whole) commit.settlement = instance_.accepted->settlement;
  auto before = links.shared_layout()
                    ? links.shared_layout()
                    : std::make_shared<const Layout>(std::move(*commit.before), context_.config);
  auto settlement = wire::decode<Settlement>(commit.settlement);
  if (commit.epoch != before->roster().epoch + 1) {
    throw wire::Malformed("a commit names another epoch");
  }
  check_settlement(settlement, *before);
  const bool is_resize = settlement.kind == Settlement::Kind::resize;
  last_ = {{commit.epoch, commit.term, std::move(commit.settlement)},
           std::move(before),
           is_resize ? std::optional(settlement.size) : std::nullopt};
  pass_on_commit(from, !is_whole && commit.term == instance_.promised.term);

  if (settlement.kind == Settlement::Kind::finish) {
    part();
    if (is_whole) stop_awaiting(from);
  } else if (settlement.kind == Settlement::Kind::doom) {
    give_up("every member has died, and with them the state that a replacement needs");
  } else if (std::ranges::binary_search(settlement.dead, self)) {
    give_up(exclusion_text);
  } else if (context_.config.survive_failures && is_resize &&
             last_.before->rank_of(self) >= settlement.size) {
    leave(std::move(settlement));
  } else {
    install(std::move(settlement));
  }
}

// A commit that has come some other way than down this tree may find it in any round.
void RosterPaxos::pass_on_commit(int from, bool is_from_above) {
  const Tree& tree = instance_.tree;
  if (is_from_above) {
    const Slice message =
        encode_message(RosterMessage::commit, Commit{last_.commit.epoch, last_.commit.term});
    for (const int child : tree.children) send_message(context_, child, message);
  } else {
    for (const int child : tree.children) {
      if (child != from) tell_commit(child);
    }
    if (tree.parent >= 0 && tree.parent != from) tell_commit(tree.parent);
  }
  if (tree.parent >= 0) return;
  for (const int process : newcomers()) tell_commit(process);
}

void RosterPaxos::tell_commit(int process) {
  Commit commit = last_.commit;
  if (last_.before->index_of(process) < 0) commit.before = last_.before->roster();
  send_message(context_, process, encode_message(RosterMessage::commit, commit));
}

void RosterPaxos::answer_laggard(int process) {
  if (!last_.before) throw wire::Malformed("a message comes from before the first roster");
  const bool has_left = last_.resized_to && last_.before->rank_of(process) >= *last_.resized_to;
  if (has_left || context_.links.layout().index_of(process) >= 0) {
    tell_commit(process);
  } else {
    send_message(context_, process, encode_message(RosterMessage::excluded));
  }
}

void RosterPaxos::install(Settlement settlement) {
  // A settlement from before the latest deaths leaves every process with the same news.
  const bool leader_knows = !has_suspects_beyond(instance_.promised);
  instance_ = {};
  detector_.jury().dismiss();
  listener_.install(std::move(settlement), *last_.before);
  const Layout& layout = context_.links.layout();
  std::erase_if(suspects_, [&](int process) { return layout.index_of(process) < 0; });
  if (suspects_.empty()) return;
  instance_.excused_beats = leader_knows ? 2 : 0;
  reconsider();
}

// A leaver's exit looks like a death to those that the leader did not live to tell, and might cost
// them the old roster's majority. Telling them is not enough, since news of an exit can overtake
// what was sent before it. So a leaver stays until its share of them has answered.
void RosterPaxos::leave(Settlement settlement) {
  const Layout& layout = context_.links.layout();
  const std::vector<int>& members = layout.members();
  const auto kept = static_cast<std::size_t>(std::ranges::lower_bound(members, settlement.size) -
                                             members.begin());
  const std::size_t staying = kept + layout.roster().spares.size();
  const std::size_t share = std::min(staying, most_told_by_a_leaver);
  const auto own = static_cast<std::size_t>(layout.index_of(context_.links.process()));
  instance_.phase = Phase::parting;
  instance_.awaited.clear();
  for (std::size_t i = 0; i < share; ++i) {
    const std::size_t nth = (own + i * staying / share) % staying;
    const int process = layout.processes()[nth < kept ? nth : members.size() + nth - kept];
    if (suspects_.contains(process)) continue;
    tell_commit(process);
    send_message(context_, process, encode_message(RosterMessage::ping));
    instance_.awaited.insert(process);
  }
  instance_.leaving_by = std::move(settlement);
  stop_awaiting(context_.links.process());
}

// After a finish, too, a process that leaves looks dead. So each tells its neighbours, and stays
// until it has heard the same from them.
void RosterPaxos::part() {
  const Links& links = context_.links;
  instance_.phase = Phase::parting;
  instance_.awaited.clear();
  if (context_.config.survive_failures && links.shared_layout()) {
    for (const int neighbour : links.layout().neighbours(links.process())) {
      if (suspects_.contains(neighbour)) continue;
      tell_commit(neighbour);
      instance_.awaited.insert(neighbour);
    }
  }
  stop_awaiting(links.process());
}

void RosterPaxos::stop_awaiting(int process) {
  instance_.awaited.erase(process);
  if (instance_.phase != Phase::parting || !instance_.awaited.empty()) return;
  if (instance_.leaving_by) return install(std::move(*instance_.leaving_by));
  instance_.phase = Phase::over;
  listener_.finish();
}

}  // namespace skipring::protocol
