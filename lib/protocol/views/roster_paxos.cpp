// Whom a process watches and suspects, and when it leads. The rounds are in roster_rounds.cpp.
#include "protocol/views/roster_paxos.hpp"

#include "protocol/views/survivors.hpp"

#include <numeric>

namespace skipring::protocol {
namespace {

// A spawned process gives the others this many failure timeouts to send it a roster.
constexpr std::int64_t newcomer_patience = 20;
// For this many, a suspect's pings are still answered. Else it would blame the sound processes that
// ignore it, and might be believed by one that has not yet heard of the suspicion.
constexpr std::int64_t suspect_grace = 4;
// The deaths on a lost node become known one by one, and each attempt involves every process.
constexpr int most_attempts_per_beat = 3;
constexpr int most_heirs_watched = 64;

}  // namespace

RosterPaxos::RosterPaxos(Context& context, Listener& listener)
    : context_(context), listener_(listener), detector_(context) {}

bool RosterPaxos::takes_part() const {
  const Links& links = context_.links;
  return instance_.phase != Phase::over && links.shared_layout() &&
         links.layout().index_of(links.process()) >= 0;
}

bool RosterPaxos::has_suspects_beyond(const Prepare& prepare) const {
  return !std::ranges::includes(prepare.suspects, suspects_);
}

std::vector<int> RosterPaxos::newcomers() const {
  std::vector<int> processes(instance_.spawned_nodes.size());
  if (!processes.empty()) {
    std::iota(processes.begin(), processes.end(),
              static_cast<int>(context_.links.layout().roster().node_of.size()));
  }
  return processes;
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
  if (instance_.tree.parent >= 0) watched.insert(instance_.tree.parent);

  // Until the leader acts on its news, that and as many of its heirs as there are suspects: a run
  // of dead ones ends soon.
  if (instance_.excused_beats == 0 && has_suspects_beyond(instance_.promised)) {
    const Survivors heirs(links.layout(), suspects_);
    const int count =
        std::min({heirs.size(), static_cast<int>(suspects_.size()) + 1, most_heirs_watched});
    for (int heir = 0; heir < count; ++heir) watched.insert(heirs[heir]);
  }
  watch_nodes_of(detector_.doubted(), watched);
  watch_nodes_of(instance_.accused, watched);
  std::erase_if(watched,
                [&](int one) { return one == links.process() || suspects_.contains(one); });
  return watched;
}

// If a whole node has fallen silent, its processes are then found together, and not in turn.
void RosterPaxos::watch_nodes_of(const std::vector<int>& processes, std::set<int>& watched) const {
  const Layout& layout = context_.links.layout();
  const std::vector<int>& node_of = layout.roster().node_of;
  std::set<int> nodes;
  for (const int process : processes) nodes.insert(node_of[process]);
  nodes.erase(node_of[context_.links.process()]);
  if (nodes.empty()) return;
  for (const int process : layout.processes()) {
    if (nodes.contains(node_of[process])) watched.insert(process);
  }
}

void RosterPaxos::beat(Time now) {
  ++beats_since_suspicion_;
  // Spawning may block all of MPI, in this process and in those that it watches.
  const bool watches = takes_part() && !instance_.spawning;
  const bool accuses = instance_.phase != Phase::parting;
  const std::vector<int> silent =
      detector_.beat(now, watches ? watched() : std::set<int>(), suspects_, accuses);
  if (const auto reachable = detector_.jury().isolation()) return lose_majority(*reachable);
  if (!context_.links.shared_layout() &&
      ++beats_without_roster_ == newcomer_patience * detector_.patience()) {
    return give_up("the job that spawned this process never took it in");
  }

  const bool has_put_off = std::exchange(instance_.attempts_this_beat, 0) > most_attempts_per_beat;
  const bool has_waited = instance_.excused_beats == 1;
  if (instance_.excused_beats > 0) --instance_.excused_beats;
  std::ranges::copy(silent, std::back_inserter(instance_.accused));
  if (add_suspects(silent) || has_put_off || has_waited) reconsider();
}

bool RosterPaxos::add_suspects(const std::vector<int>& processes) {
  if (!takes_part()) return false;
  const Links& links = context_.links;
  bool is_news = false;
  for (const int process : processes) {
    if (process == links.process() || links.layout().index_of(process) < 0) continue;
    is_news |= suspects_.insert(process).second;
    if (instance_.phase == Phase::parting) instance_.awaited.erase(process);
  }
  if (is_news) beats_since_suspicion_ = instance_.excused_beats = 0;
  return is_news;
}

void RosterPaxos::suspect(const std::vector<int>& processes) {
  if (add_suspects(processes)) reconsider();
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
  if (!takes_part()) return;
  const Links& links = context_.links;
  if (instance_.phase == Phase::parting) return stop_awaiting(links.process());
  const Survivors alive(links.layout(), suspects_);
  if (!is_majority(alive.size(), alive[0] == links.layout().processes()[0], links.layout())) {
    lose_majority(alive.size());
  } else if (alive[0] == links.process()) {
    if (instance_.led.term.leader < 0 || has_suspects_beyond(instance_.led)) lead();
  } else if (instance_.excused_beats == 0 && has_suspects_beyond(instance_.promised)) {
    tell_suspects(alive[0]);
  }
}

void RosterPaxos::tell_suspects(int process) {
  const std::vector<int> suspects(suspects_.begin(), suspects_.end());
  send_message(context_, process, encode_message(RosterMessage::suspicion, suspects));
}

// Two leaders that suspect each other split the job into camps, and each would go on to blame the
// other's sound followers. So the followers of both tell the first process that neither suspects,
// which then outranks both. A leader that nobody follows is not believed.
void RosterPaxos::on_rival(const Prepare& prepare) {
  for (const int process : context_.links.layout().processes()) {
    if (suspects_.contains(process) || std::ranges::binary_search(prepare.suspects, process)) {
      continue;
    }
    if (process != context_.links.process()) tell_suspects(process);
    return;
  }
}

void RosterPaxos::lead() {
  if (++instance_.attempts_this_beat > most_attempts_per_beat) return;
  const Links& links = context_.links;
  // Deaths come first. A resize stays queued, and begins again under the next roster.
  if (!suspects_.empty()) instance_.resize.reset();
  instance_.led = {{links.layout().index_of(links.process()), instance_.led.term.attempt + 1},
                   {suspects_.begin(), suspects_.end()},
                   instance_.resize ? instance_.resize->spawn_count : 0};
  send_message(context_, links.process(), encode_message(RosterMessage::prepare, instance_.led));
}

void RosterPaxos::lose_majority(std::size_t reachable) {
  // After a finish the others leave, and that looks like their death.
  if (instance_.accepted &&
      wire::decode<Settlement>(instance_.accepted->settlement).kind == Settlement::Kind::finish) {
    instance_.phase = Phase::over;
    return listener_.finish();
  }
  const Links& links = context_.links;
  const Slice farewell = encode_message(RosterMessage::suspicion, std::vector{links.process()});
  for (const int neighbour : links.layout().neighbours(links.process())) {
    if (!suspects_.contains(neighbour)) send_message(context_, neighbour, farewell);
  }
  give_up("only " + std::to_string(reachable) + " of the job's " +
          std::to_string(links.layout().processes().size()) +
          " processes can be reached, which is no majority");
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
  // Without failures, the commit that a process lacks is on its way.
  const bool asks = context_.config.survive_failures &&
                    (kind == RosterMessage::ping || kind == RosterMessage::suspicion ||
                     kind == RosterMessage::prepare);

  if (links.shared_layout() && !takes_part()) return;
  if (kind == RosterMessage::commit) {
    on_commit(from, reader.get<Commit>());
  } else if (instance_.phase == Phase::parting || (!is_ahead && epoch < links.epoch())) {
    if (asks) answer_laggard(from);
    if (is_ahead) stop_awaiting(from);
  } else if (is_ahead) {
    if (kind == RosterMessage::excluded) give_up(exclusion_text);
    if (asks) send_message(context_, from, encode_message(RosterMessage::ping));
  } else if (links.layout().index_of(from) >= 0 && !suspects_.contains(from)) {
    on_current_message(from, message);
  } else if (kind == RosterMessage::prepare) {
    on_rival(reader.get<Prepare>());
  } else if (kind == RosterMessage::ping &&
             beats_since_suspicion_ < suspect_grace * detector_.patience()) {
    send_message(context_, from, encode_message(RosterMessage::pong));
  }
}

}  // namespace skipring::protocol
