// K1 to K4 on real Nodes: the scripts of the `collectives` mode, as the last part of each program.
#include "../collectives/damage.hpp"
#include "../collectives/player.hpp"
#include "../scenario.hpp"

namespace skipring::sim::collectives {
namespace {

class Participants final : public Scenario {
 public:
  explicit Participants(World& world)
      : script(world.random, world.plan.ranks, world.plan.resizes > 0), world_(world) {}

  void adapt(Plan& plan) override {
    if (!script.resizes) plan.resizes = 0;
    plan.fewest_ranks = 2;  // the script's roots
    // Either would keep a rank in a call that the others never come to.
    plan.early_shutdowns = false;
    plan.deaf_process = -1;
    // Faults strike after so many frames, and should mostly hit the script.
    if (world_.random.one_in(3)) return;
    plan.meetings.clear();
    plan.deeds_per_phase = 1;
  }
  std::unique_ptr<Actor> actor_for(int process) override;
  void close(Totals& totals) override;

  /// Null until the process is a member.
  std::unique_ptr<Player>& player_of(int process) { return players_[process]; }
  /// The first process to enter a view notes what it has cost.
  void note_view(const protocol::ViewChange& change);
  /// The lines that all surviving founders are done with.
  std::size_t met();

  const Script script;
  Damage damage{script};

 private:
  World& world_;
  std::map<int, std::unique_ptr<Player>> players_;
  std::uint64_t views_ = 0;
};

class Scripted final : public Actor, public protocol::Feature {
 public:
  Scripted(World& world, int process, Participants& all)
      : Actor(world, process), all_(all), player_(all.player_of(process)) {}

  std::vector<protocol::Feature*> features() override { return {this}; }
  void finish() override {
    wait_until("runs its script", [this] { return player_->finished(); });
    step();
  }
  std::string describe() const override {
    return player_ ? player_->participant().waits_for() : "";
  }

  const char* name() const override { return "collectives"; }
  void on_view(const protocol::ViewChange& change) override {
    all_.note_view(change);
    is_nudged_ = false;
    if (player_) return player_->on_view(change.view.epoch, change.layout);
    const auto send = [this](int to, const wire::Slice& message) {
      port().send(to, message, protocol::from_application);
    };
    player_ = std::make_unique<Player>(all_.script, proto::join(change, all_.script.shape, send),
                                       change.rank, change.view.epoch == 0, world_.totals);
  }
  void on_messages(const protocol::Delivery& delivery) override {
    is_nudged_ = false;
    delivery.for_each([&](wire::Bytes message) {
      player_->participant().on_message(delivery.origin, wire::share(delivery.bytes, message));
    });
  }

 private:
  // Like the binding, it nudges only once each time that it has had to wait.
  void step() {
    if (player_->finished() || player_->left()) return wake();
    const std::size_t line = player_->line();
    const bool moved = player_->step(all_.met(), all_.damage.resized());
    if (player_->line() != line) world_.audit.note(process_, "is done with line ", line);
    if (moved) {
      is_nudged_ = false;
      pause_ = world_.plan.application_delay;
    } else {
      pause_ = std::min(2 * pause_, world_.plan.longest_delay);
      if (world_.random.one_in(4) && !std::exchange(is_nudged_, true)) {
        player_->participant().nudge();
      }
    }
    post(moved ? world_.random.delay(pause_) : pause_, [this] { step(); });
  }

  Participants& all_;
  std::unique_ptr<Player>& player_;
  Time pause_ = world_.plan.application_delay;
  bool is_nudged_ = false;
};

std::unique_ptr<Actor> Participants::actor_for(int process) {
  return std::make_unique<Scripted>(world_, process, *this);
}

void Participants::note_view(const protocol::ViewChange& change) {
  // A view may have been entered only by spares, or by ranks that leave.
  const auto& layouts = world_.audit.layouts();
  for (; views_ <= change.view.epoch; ++views_) {
    damage.enter(layouts[views_], world_.views.is_resize(views_), [&](int rank) {
      const auto& player = player_of(layouts[views_ - 1]->process_of(rank));
      return player && player->participant().is_settled_in(views_ - 1);
    });
  }
}

std::size_t Participants::met() {
  std::size_t line = SIZE_MAX;
  for (const auto& [process, player] : players_) {
    const Standing& standing = world_.audit.of(process);
    const bool takes_part =
        standing.fate == Fate::running && !standing.excluded && !standing.shutting_down;
    if (player && player->founder() && takes_part) line = std::min(line, player->line());
  }
  return line;
}

void Participants::close(Totals& totals) {
  bool lost = false;
  std::optional<int> failed;
  for (const auto& [process, player] : players_) {
    if (!player || !player->fault()) continue;
    lost |= player->fault()->code == Errc::rank_lost;
    if (world_.audit.survived(process) && !player->left()) failed = process;
  }
  if (failed && !(lost && damage.is_fatal())) {
    world_.audit.fail(*failed,
                      "K3: a call failed without cause: ", players_[*failed]->fault()->text);
  }
  totals["runs lost beyond their spares or copies"] += failed ? 1 : 0;
  totals["runs recovered"] += !failed && damage.crashed() ? 1 : 0;
  totals["runs recovered thanks to other nodes"] += !failed && damage.relied_on_nodes() ? 1 : 0;
}

const Mode participants_mode{"participants", "Collectives on the protocols",
                             run_scenarios<Participants>};

}  // namespace
}  // namespace skipring::sim::collectives
