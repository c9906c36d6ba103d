#include "protocol/views/roster_paxos.hpp"

#include <numeric>

namespace skipring::protocol {
namespace {

// A spawned process gives the others this many failure timeouts to send it a roster.
constexpr std::int64_t newcomer_patience = 20;
// For this many, a suspect's pings are still answered. Else it would blame the sound processes that
// ignore it, and might be believed by one that has not yet heard of the suspicion.
constexpr std::int64_t suspect_grace = 2;

bool contains(const std::vector<int>& processes, int process) {
  return std::ranges::find(processes, process) != processes.end();
}

}  // namespace

RosterPaxos::RosterPaxos(Context& context, Listener& listener)
    : context_(context), listener_(listener), detector_(context) {}

bool RosterPaxos::takes_part() const {
  const Links& links = context_.links;
  return instance_.phase != Phase::over && links.shared_layout() &&
         links.layout().index_of(links.process()) >= 0;
}

std::vector<int> RosterPaxos::trusted() const {
  std::vector<int> processes = context_.links.layout().processes();
  std::erase_if(processes, [this](int process) { return suspects_.contains(process); });
  return processes;
}

std::vector<int> RosterPaxos::newcomers() const {
  std::vector<int> processes(instance_.spawned_nodes.size());
  if (!processes.empty()) {
    std::iota(processes.begin(), processes.end(),
              static_cast<int>(context_.links.layout().roster().node_of.size()));
  }
  return processes;
}

void RosterPaxos::write_to_trusted(const Slice& message) {
  for (const int process : trusted()) send_message(context_, process, message);
}

std::set<int> RosterPaxos::watched() const {
  if (instance_.phase == Phase::parting) return instance_.awaited;
  const Links& links = context_.links;
  const std::vector<int>& ring = links.layout().processes();
  std::set<int> watched = instance_.awaited;
  std::size_t next = links.layout().index_of(links.process());
  do {
    next = (next + 1) % ring.size();
  } while (suspects_.contains(ring[next]));
  watched.insert(ring[next]);

  // The leader, and as many of its heirs as there are suspects: a run of dead ones ends soon.
  if (!suspects_.empty() || instance_.promised.term.leader >= 0) {
    const std::vector<int> heirs = trusted();
    watched.insert(heirs.begin(),
                   heirs.begin() + std::min(std::ssize(heirs), std::ssize(suspects_) + 1));
  }
  watched.erase(links.process());
  return watched;
}

void RosterPaxos::beat(Time now) {
  ++beats_since_suspicion_;
  // Spawning may block all of MPI, in this process and in those that it watches.
  const bool watches = takes_part() && !instance_.spawning;
  suspect(detector_.beat(now, watches ? watched() : std::set<int>()));
  if (!context_.links.shared_layout() &&
      ++beats_without_roster_ == newcomer_patience * detector_.patience()) {
    give_up("the job that spawned this process never took it in");
  }
}

void RosterPaxos::suspect(const std::vector<int>& processes) {
  if (!takes_part()) return;
  const Links& links = context_.links;
  bool is_news = false;
  for (const int process : processes) {
    if (process == links.process() || links.layout().index_of(process) < 0) continue;
    is_news |= suspects_.insert(process).second;
    if (instance_.phase == Phase::parting) instance_.awaited.erase(process);
  }
  if (instance_.phase == Phase::parting) return stop_awaiting(links.process());
  if (!is_news) return;
  beats_since_suspicion_ = 0;
  reconsider();
}

void RosterPaxos::want_finish() {
  if (!std::exchange(instance_.finish, true) && suspects_.empty()) reconsider();
}

void RosterPaxos::want_resize(int size, int spawn_count) {
  if (!suspects_.empty()) return;
  instance_.resize = {size, spawn_count};
  reconsider();
}

// Called whenever there is a new reason to end the roster.
void RosterPaxos::reconsider() {
  if (!takes_part() || instance_.phase == Phase::parting) return;
  const Links& links = context_.links;
  const std::vector<int>& all = links.layout().processes();
  const std::vector<int> alive = trusted();
  const bool has_majority =
      2 * alive.size() > all.size() || (2 * alive.size() == all.size() && alive[0] == all[0]);
  if (!has_majority) {
    // After a finish the others leave, and that looks like their death.
    if (instance_.accepted &&
        wire::decode<Settlement>(instance_.accepted->settlement).kind == Settlement::Kind::finish) {
      instance_.phase = Phase::over;
      listener_.finish();
      return;
    }
    write_to_trusted(encode_message(RosterMessage::suspicion, std::vector{links.process()}));
    give_up("only " + std::to_string(alive.size()) + " of the job's " + std::to_string(all.size()) +
            " processes can be reached, which is no majority");
    return;
  }

  const std::vector<int> suspects(suspects_.begin(), suspects_.end());
  if (alive[0] != links.process()) {
    if (!suspects.empty())
      send_message(context_, alive[0], encode_message(RosterMessage::suspicion, suspects));
    return;
  }
  if (instance_.phase == Phase::accepting) {
    for (const int process : suspects) instance_.awaited.erase(process);
    commit_if_accepted();
    return;
  }
  // Deaths come first. A resize stays queued, and begins again under the next roster.
  if (!suspects.empty()) instance_.resize.reset();
  instance_.phase = Phase::preparing;
  instance_.term = {links.layout().index_of(links.process()), instance_.term.attempt + 1};
  instance_.awaited = {alive.begin(), alive.end()};
  instance_.reports.clear();
  instance_.choice.reset();
  const int spawn_count = instance_.resize ? instance_.resize->spawn_count : 0;
  write_to_trusted(
      encode_message(RosterMessage::prepare, Prepare{instance_.term, suspects, spawn_count}));
}

void RosterPaxos::give_up(const std::string& why) {
  instance_.phase = Phase::over;
  listener_.lose(why);
}

void RosterPaxos::on_message(int from, std::uint64_t epoch, const Slice& message) {
  if (instance_.phase == Phase::over) return;
  const Links& links = context_.links;
  wire::Reader reader(message);
  const auto kind = reader.get<RosterMessage>();
  const bool is_ahead = !links.shared_layout() || epoch > links.epoch();
  const bool asks = kind == RosterMessage::ping || kind == RosterMessage::suspicion ||
                    kind == RosterMessage::prepare;

  if (links.shared_layout() && !takes_part()) return;
  if (kind == RosterMessage::commit) {
    on_commit(from, reader.get<Commit>());
  } else if (instance_.phase == Phase::parting || (!is_ahead && epoch < links.epoch())) {
    if (asks) answer_laggard(from);
    if (is_ahead) stop_awaiting(from);
  } else if (is_ahead) {
    if (kind == RosterMessage::excluded)
      give_up("the others have excluded it, because it did not answer");
    if (kind == RosterMessage::ping)
      send_message(context_, from, encode_message(RosterMessage::ping));
  } else if (links.layout().index_of(from) >= 0 && !suspects_.contains(from)) {
    on_current_message(from, kind, reader);
  } else if (kind == RosterMessage::ping &&
             beats_since_suspicion_ < suspect_grace * detector_.patience()) {
    send_message(context_, from, encode_message(RosterMessage::pong));
  }
}

void RosterPaxos::answer_laggard(int process) {
  const bool belongs =
      context_.links.layout().index_of(process) >= 0 || contains(last_leavers_, process);
  send_message(context_, process, belongs ? last_commit_ : encode_message(RosterMessage::excluded));
}

void RosterPaxos::on_current_message(int from, RosterMessage kind, wire::Reader& reader) {
  switch (kind) {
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
      on_prepare(from, reader.get<Prepare>());
      break;
    case RosterMessage::promise:
      on_promise(from, reader.get<Promise>());
      break;
    case RosterMessage::accept:
      if (auto accept = reader.get<Accept>(); accept.term == instance_.promised.term) {
        send_message(context_, from, encode_message(RosterMessage::accepted, accept.term));
        instance_.accepted = std::move(accept);
      }
      break;
    case RosterMessage::accepted:
      if (reader.get<Term>() == instance_.term && instance_.phase == Phase::accepting) {
        instance_.awaited.erase(from);
        commit_if_accepted();
      }
      break;
    default:
      throw wire::Malformed("a message is of no known kind");
  }
}

void RosterPaxos::on_prepare(int from, Prepare prepare) {
  if (prepare.term.leader != context_.links.layout().index_of(from)) {
    throw wire::Malformed("a process leads under another's term");
  }
  if (prepare.term <= instance_.promised.term) return;
  instance_.promised = std::move(prepare);
  suspect(instance_.promised.suspects);
  if (!takes_part()) return;
  if (instance_.promised.spawn_count > 0) {
    instance_.spawning = true;
    context_.links.flush();  // the others must hear of it before this process blocks
    context_.hosts.views.spawn(instance_.promised.spawn_count);
  }
  if (!instance_.spawning) promise();
}

void RosterPaxos::spawned(std::vector<int> nodes, const std::string& failure) {
  if (!takes_part() || !std::exchange(instance_.spawning, false)) return;
  instance_.spawned_nodes = std::move(nodes);
  instance_.spawn_failure = failure;
  promise();
}

void RosterPaxos::promise() {
  Promise promise{instance_.promised.term, instance_.accepted,
                  listener_.stop(instance_.promised.suspects)};
  promise.report.spawned_nodes = instance_.spawned_nodes;
  promise.report.spawn_failure = instance_.spawn_failure;
  send_message(context_, context_.links.layout().processes()[promise.term.leader],
               encode_message(RosterMessage::promise, promise));
}

void RosterPaxos::on_promise(int from, Promise promise) {
  if (promise.term != instance_.term || instance_.phase != Phase::preparing) return;
  std::optional<Accept>& choice = instance_.choice;
  if (promise.accepted && (!choice || choice->term < promise.accepted->term)) {
    choice = std::move(promise.accepted);
  }
  instance_.reports[from] = std::move(promise.report);
  instance_.awaited.erase(from);
  if (!instance_.awaited.empty()) return;

  // What a process has accepted may have been committed, so it stands, even if it is out of date.
  const auto resize_to = instance_.resize ? std::optional(instance_.resize->size) : std::nullopt;
  choice = Accept{
      instance_.term,
      choice ? choice->settlement : wire::encode(listener_.propose(instance_.reports, resize_to))};
  instance_.reports.clear();
  instance_.phase = Phase::accepting;
  const std::vector<int> alive = trusted();
  instance_.awaited = {alive.begin(), alive.end()};
  write_to_trusted(encode_message(RosterMessage::accept, *choice));
}

void RosterPaxos::commit_if_accepted() {
  if (!instance_.awaited.empty()) return;
  const Links& links = context_.links;
  const Commit commit{links.epoch() + 1, instance_.choice->settlement};
  write_to_trusted(encode_message(RosterMessage::commit, Commit{commit.epoch}));
  for (const int process : newcomers())
    send_message(context_, process, encode_message(RosterMessage::commit, commit));
  on_commit(links.process(), commit);
}

void RosterPaxos::on_commit(int from, const Commit& commit) {
  const Links& links = context_.links;
  if (instance_.phase == Phase::parting) {
    if (!commit.settlement.empty() && commit.epoch > links.epoch()) stop_awaiting(from);
    return;
  }
  if (links.shared_layout() && commit.epoch != links.epoch() + 1) return;
  if (commit.settlement.empty() && !instance_.accepted) {
    throw wire::Malformed("a settlement was committed that this process never accepted");
  }
  const Slice encoded =
      commit.settlement.empty() ? instance_.accepted->settlement : commit.settlement;
  auto settlement = wire::decode<Settlement>(encoded);
  if (settlement.roster.epoch != commit.epoch)
    throw wire::Malformed("a commit names another epoch");
  last_commit_ = encode_message(RosterMessage::commit, Commit{commit.epoch, encoded});
  last_leavers_ = settlement.leavers;

  const int self = links.process();
  const Roster& roster = settlement.roster;
  if (settlement.kind == Settlement::Kind::finish) {
    part();
    if (!commit.settlement.empty()) stop_awaiting(from);
  } else if (settlement.kind == Settlement::Kind::doom) {
    give_up("every member has died, and with them the state that a replacement needs");
  } else if (!contains(roster.process_of, self) && !contains(roster.spares, self) &&
             !contains(settlement.leavers, self)) {
    give_up("the others have excluded it, because it did not answer");
  } else if (context_.config.survive_failures && contains(settlement.leavers, self)) {
    leave(std::move(settlement));
  } else {
    install(std::move(settlement));
  }
}

void RosterPaxos::install(Settlement settlement) {
  instance_ = {};
  listener_.install(std::move(settlement));
  const Layout& layout = context_.links.layout();
  std::erase_if(suspects_, [&](int process) { return layout.index_of(process) < 0; });
  if (!suspects_.empty()) reconsider();
}

// A leaver's exit looks like a death to those that the leader did not live to tell, and might cost
// them the old roster's majority. Telling them is not enough, since news of an exit can overtake
// what was sent before it. So a leaver stays until they have answered under the new roster.
void RosterPaxos::leave(Settlement settlement) {
  instance_.phase = Phase::parting;
  instance_.awaited.clear();
  for (const int process : trusted()) {
    if (contains(settlement.leavers, process)) continue;
    send_message(context_, process, last_commit_);
    send_message(context_, process, encode_message(RosterMessage::ping));
    instance_.awaited.insert(process);
  }
  instance_.leaving_by = std::move(settlement);
  stop_awaiting(context_.links.process());
}

// A process that leaves looks dead. So each tells its neighbours of the finish, and stays until it
// has heard the same from them.
void RosterPaxos::part() {
  const Links& links = context_.links;
  instance_.phase = Phase::parting;
  instance_.awaited.clear();
  if (context_.config.survive_failures && links.shared_layout()) {
    for (const int neighbour : links.layout().neighbours(links.process())) {
      if (suspects_.contains(neighbour)) continue;
      send_message(context_, neighbour, last_commit_);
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
