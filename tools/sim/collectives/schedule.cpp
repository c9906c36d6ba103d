// The world of one schedule. Its links promise what a feature's Port does and no more: messages are
// in order per pair while both live, and none arrives before the view in which it was sent.
#include "damage.hpp"
#include "player.hpp"

#include <algorithm>
#include <deque>
#include <iostream>
#include <memory>

namespace skipring::sim::collectives {
namespace {

struct Process {
  std::unique_ptr<Player> player;  ///< none once it has died
  std::size_t epoch = 0;
  int slowness = 1;
  std::optional<std::size_t> died_settled_in{};
};

struct Sent {
  std::size_t epoch;
  wire::Slice message;
};

class Schedule {
 public:
  Schedule(const Request& request, Totals& totals)
      : random_(request.seed),
        script_(random_, request.ranks),
        traces_(request.trace),
        totals_(totals) {
    spares_ = script_.spares;
    protocol::Roster roster;
    while (std::ssize(roster.process_of) < script_.ranks) roster.process_of.push_back(hire(roster));
    add_view(std::move(roster), false);
    for (const int rank : members()) start(rank, proto::JoinKind::founder);
  }

  void run() {
    int upsets = random_.between(0, 6);
    const int patience =
        2 + random_.below(static_cast<int>(script_.lines.size()) * script_.ranks * 4);
    for (int idle = 0; !over();) {
      if (upsets > 0 && !any_fault() && random_.one_in(idle > 0 ? 20 * patience : patience)) {
        --upsets;
        script_.resizes&& random_.one_in(2) ? resize() : crash();
      }
      if (!dead_.empty() && random_.one_in(12)) exclude_the_dead();
      const int rank = random_.between(0, slots_ - 1);
      if (random_.one_in(process(rank).slowness) && step(rank)) {
        idle = 0;
      } else if (++idle > 200) {
        idle = 0;
        if (!step_anything()) fail("the job hangs");
      }
    }
    judge();
  }

 private:
  Process& process(int rank) { return processes_[static_cast<std::size_t>(rank)]; }
  std::deque<Sent>& link(int from, int to) {
    return links_[static_cast<std::size_t>(from) * slots_ + to];
  }

  const protocol::Layout& layout() const { return *views_.back(); }
  const std::vector<int>& members() const { return layout().members(); }
  int node_of(int rank) const { return layout().roster().node_of[layout().process_of(rank)]; }

  /// Adds a process on some node.
  int hire(protocol::Roster& roster) {
    roster.node_of.push_back(random_.below(nodes_));
    return static_cast<int>(roster.node_of.size()) - 1;
  }

  void add_view(protocol::Roster roster, bool is_resize) {
    auto next = std::make_shared<const protocol::Layout>(std::move(roster), protocol::Config{});
    damage_.enter(next, is_resize, [this, epoch = views_.size() - 1](int rank) {
      const Process& self = process(rank);
      return self.player ? self.player->participant().is_settled_in(epoch)
                         : self.died_settled_in == epoch;
    });
    views_.push_back(std::move(next));
  }

  void trace(int rank, const std::string& event) const {
    if (traces_) std::cout << "rank " << rank << ' ' << event << '\n';
  }

  void start(int rank, proto::JoinKind entry) {
    const auto send = [this, rank](int to, wire::Slice message) {
      link(rank, to).push_back({process(rank).epoch, std::move(message)});
    };
    const std::size_t epoch = views_.size() - 1;
    const proto::Place place{rank, layout().size(), epoch, views_.back(), script_.shape, send};
    process(rank) = {
        std::make_unique<Player>(script_, std::make_unique<proto::Participant>(place, entry), rank,
                                 entry == proto::JoinKind::founder, totals_),
        epoch, random_.one_in(4) ? random_.between(2, 12) : 1};
  }

  void crash() {
    if (nodes_ > 1 && random_.one_in(3)) {
      const int node = node_of(random_.from(members()));
      for (const int rank : members()) {
        if (node_of(rank) == node) crash(rank);
      }
      return;
    }
    for (int count = random_.one_in(4) ? random_.between(2, 3) : 1; count > 0; --count) {
      crash(random_.from(members()));
    }
  }

  void crash(int rank) {
    Process& self = process(rank);
    const bool is_last = dead_.size() + 1 == members().size();
    if (!self.player || is_last) return;
    if (self.player->participant().is_settled_in(self.epoch)) self.died_settled_in = self.epoch;
    self.player.reset();
    dead_.push_back(rank);
    for (int to = 0; to < slots_; ++to) {
      link(rank, to).resize(random_.below(link(rank, to).size() + 1));
    }
    ++crashes_;
    trace(rank, "crashes");
  }

  void exclude_the_dead() {
    protocol::Roster roster = layout().roster();
    const std::vector<int> dead = std::exchange(dead_, {});
    for (const int rank : dead) roster.process_of[rank] = spares_-- > 0 ? hire(roster) : -1;
    add_view(std::move(roster), false);
    for (const int rank : dead) {
      if (layout().process_of(rank) >= 0) start(rank, proto::JoinKind::replacement);
    }
  }

  void resize() {
    const int old_size = layout().size();
    const int size = random_.between(2, slots_);
    if (std::ssize(members()) < old_size || !dead_.empty() || size == old_size) return;
    protocol::Roster roster = layout().roster();
    roster.process_of.resize(size);
    for (int rank = old_size; rank < size; ++rank) roster.process_of[rank] = hire(roster);
    add_view(std::move(roster), true);
    for (int rank = old_size; rank < size; ++rank) start(rank, proto::JoinKind::resize);
    ++resizes_;
  }

  /// The lines that all surviving founders are done with.
  std::size_t met() {
    std::size_t line = SIZE_MAX;
    for (const int rank : members()) {
      const Player* const player = process(rank).player.get();
      if (player != nullptr && player->founder()) line = std::min(line, player->line());
    }
    return line;
  }

  bool read_view(Process& self) {
    if (self.epoch + 1 == views_.size() || self.player->left()) return false;
    const auto& view = views_[++self.epoch];
    trace(static_cast<int>(&self - processes_.data()),
          "reads view " + std::to_string(self.epoch) + " of size " + std::to_string(view->size()));
    self.player->on_view(self.epoch, view);
    return true;
  }

  bool read_message(int from, int to) {
    std::deque<Sent>& messages = link(from, to);
    if (messages.empty() || messages.front().epoch > process(to).epoch) return false;
    wire::Slice message = std::move(messages.front().message);
    messages.pop_front();
    if (traces_) {
      const proto::Head head = proto::read_message(from, message).head;
      trace(to, "reads kind " + std::to_string(static_cast<int>(head.kind)) + " from " +
                    std::to_string(from) + ", view " + std::to_string(head.epoch) + ", position " +
                    std::to_string(head.position));
    }
    process(to).player->participant().on_message(from, std::move(message));
    return true;
  }

  bool step(int rank) {
    Process& self = process(rank);
    if (!self.player) return false;
    if (random_.one_in(30)) self.player->participant().nudge();
    if (random_.one_in(4) && read_view(self)) return true;
    if (random_.one_in(3) && self.player->step(met(), resizes_ > 0)) return true;
    const int first = random_.between(0, slots_ - 1);
    for (int i = 0; i < slots_ / 2; ++i) {
      if (read_message((first + i) % slots_, rank)) return true;
    }
    return false;
  }

  /// False only if nothing at all can happen.
  bool step_anything() {
    if (!dead_.empty()) {
      exclude_the_dead();
      return true;
    }
    for (Process& self : processes_) {
      if (self.player) self.player->participant().nudge();
    }
    for (int rank = 0; rank < slots_; ++rank) {
      Process& self = process(rank);
      if (!self.player) continue;
      if (read_view(self) || self.player->step(met(), resizes_ > 0)) return true;
      for (int from = 0; from < slots_; ++from) {
        if (read_message(from, rank)) return true;
      }
    }
    return false;
  }

  bool over() const {
    return dead_.empty() && std::ranges::all_of(processes_, [](const Process& self) {
             return !self.player || self.player->finished();
           });
  }

  bool any_fault(std::optional<Errc> code = std::nullopt) {
    return std::ranges::any_of(members(), [&](int rank) {
      const Player* const player = process(rank).player.get();
      return player != nullptr && player->fault() && (!code || player->fault()->code == code);
    });
  }

  void judge() {
    const bool lost = any_fault();
    if (lost && !(damage_.is_fatal() && any_fault(Errc::rank_lost)))
      fail("a call failed without cause");
    totals_["crashes"] += crashes_;
    totals_["resizes"] += resizes_;
    totals_["runs lost beyond their spares or copies"] += lost ? 1 : 0;
    totals_["runs recovered"] += !lost && crashes_ > 0 ? 1 : 0;
    totals_["runs recovered thanks to other nodes"] += !lost && damage_.relied_on_nodes() ? 1 : 0;
  }

  [[noreturn]] void fail(std::string text) {
    for (int rank = 0; rank < slots_; ++rank) {
      Player* const player = process(rank).player.get();
      if (player == nullptr) continue;
      text += "\n  rank " + std::to_string(rank) + ": " +
              (player->fault()      ? player->fault()->text
               : player->finished() ? "in shutdown; " + player->participant().waits_for()
                                    : player->participant().waits_for());
    }
    throw Violation(text);
  }

  Random random_;
  const Script script_;
  const int slots_ = script_.ranks + 3;
  const int nodes_ = random_.between(1, 4);
  const bool traces_;
  Totals& totals_;
  std::vector<std::shared_ptr<const protocol::Layout>> views_;  ///< by epoch
  std::vector<Process> processes_{static_cast<std::size_t>(slots_)};
  std::vector<std::deque<Sent>> links_{processes_.size() * processes_.size()};
  std::vector<int> dead_;  ///< still members of the newest view
  int spares_ = 0;
  std::uint64_t crashes_ = 0;
  std::uint64_t resizes_ = 0;
  Damage damage_{script_};
};

void run(const Request& request, Totals& totals) {
  if (request.route || request.ranks > most_ranks) {
    throw std::invalid_argument("this mode has no --route, and takes at most " +
                                std::to_string(most_ranks) + " ranks");
  }
  Schedule(request, totals).run();
}

const Mode mode{"collectives", "Collectives alone, under random crashes and resizes", run};

}  // namespace
}  // namespace skipring::sim::collectives
