// What a change of view costs as the job grows, and the recovery of Collectives that follows it.
#include "collectives/player.hpp"
#include "machine.hpp"

#include <deque>

namespace skipring::sim::collectives {
namespace {

using namespace std::chrono_literals;

constexpr int ranks_per_node = 32;

/// Loads, makes a local checkpoint, and after the first change of view makes an allreduce.
class Checkpointer final : public protocol::Feature {
 public:
  Checkpointer(Machine& machine, int process, const Script& script, int& lines_done)
      : machine_(machine), process_(process), script_(script), lines_done_(lines_done) {}

 private:
  const char* name() const override { return "collectives"; }
  void on_view(const protocol::ViewChange& change) override {
    met_ = change.view.epoch == 0 ? 0 : SIZE_MAX;
    if (player_) return player_->on_view(change.view.epoch, change.layout);
    const auto send = [this](int to, const wire::Slice& message) {
      port().send(to, message, protocol::from_application);
    };
    player_.emplace(script_, proto::join(change, script_.shape, send), change.rank,
                    change.view.epoch == 0, totals_);
  }
  void on_messages(const protocol::Delivery& delivery) override {
    delivery.for_each([&](wire::Bytes message) {
      player_->participant().on_message(delivery.origin, wire::share(delivery.bytes, message));
    });
  }
  void advance(Time /*now*/) override {
    for (std::size_t line = player_->line(); player_->step(met_, false);) {
      if (player_->fault()) throw Violation("K3: " + player_->fault()->text);
      if (std::exchange(line, player_->line()) == line) continue;
      if (line == script_.lines.size() - (met_ == 0 ? 1 : 0)) {
        ++lines_done_;
        machine_.arrived(process_);
      }
    }
  }

  Machine& machine_;
  int process_;
  const Script& script_;
  int& lines_done_;
  std::size_t met_ = 0;
  Totals totals_;
  std::optional<Player> player_;
};

struct Case {
  const char* name;
  int first_victim, victims;
  bool is_flat = false;     ///< every process is a child of the leader
  bool is_silent = false;   ///< only timeouts tell of the deaths
  bool kills_more = false;  ///< a child of the leader dies in the middle of the change
  bool recovers = false;    ///< the measurement goes on to the end of an allreduce
};

Script checkpointing_script(int ranks) {
  Random random(1);
  Script script(random, ranks);
  script.local_copies = 2;
  script.retention = {};
  script.shape = {};
  script.quitter.reset();
  script.lines = {{proto::Verb::load},
                  {.verb = proto::Verb::local_checkpoint, .then_meets = true, .version = 1},
                  {.values = 1, .version = 1}};
  return script;
}

void measure_case(const Request& request, int ranks, const Case& loss) {
  const int spares = loss.victims + 1;
  const protocol::Config config{.route = request.route.value_or(Route::automatic),
                                .survive_failures = true,
                                .failure_timeout = 200ms,
                                .change_fan_out = loss.is_flat ? ranks + spares : 8};
  const Script script = checkpointing_script(ranks);
  std::deque<Checkpointer> programs;
  int lines_done = 0;
  Machine machine(config, ranks, spares, ranks_per_node, [&](Machine& made, int process) {
    std::vector<protocol::Feature*> features;
    if (loss.recovers)
      features.push_back(&programs.emplace_back(made, process, script, lines_done));
    return features;
  });
  // Until the first heartbeats and the checkpoint are over.
  machine.post(0, 5ms, [] {});
  machine.measure([&] { return machine.now() >= 5ms; });
  if (loss.recovers && std::exchange(lines_done, 0) != ranks) throw Violation("K3: no checkpoint");

  std::set<int> dead;
  const auto kill = [&](int process) {
    machine.kill(process, loss.is_silent);
    dead.insert(process);
  };
  for (int i = 0; i < loss.victims; ++i) kill(loss.first_victim + i);
  // The time to the next heartbeat is left out.
  const int witness = (loss.first_victim + ranks + spares - 1) % (ranks + spares);
  for (const int victim : loss.is_silent ? std::set<int>() : dead) {
    machine.post(witness, {}, [&, victim] { machine.node(witness).link_failed(victim, "killed"); });
  }

  int level = 0;  // the processes before it are done
  const Time limit = machine.now() + 10 * config.failure_timeout;
  const Machine::Cost cost = machine.measure([&] {
    if (machine.now() > limit) throw Violation("V1: the change of view does not end");
    // By then it has answered the first round.
    if (loss.kills_more && machine.traffic_of(2).frames_sent > 8) kill(2);
    if (loss.recovers) return lines_done == ranks;
    const auto is_done = [&](int process) {
      const std::size_t left = machine.node(process).layout()->processes().size();
      return dead.contains(process) || std::cmp_equal(left + dead.size(), ranks + spares);
    };
    while (level < ranks + spares && is_done(level)) ++level;
    return level == ranks + spares;
  });

  std::uint64_t most_frames = 0, most_bytes = 0;
  for (int process = 0; process < ranks + spares; ++process) {
    const Machine::Traffic& traffic = machine.traffic_of(process);
    most_frames = std::max(most_frames, traffic.frames_sent + traffic.frames_received);
    most_bytes = std::max(most_bytes, traffic.bytes_sent + traffic.bytes_received);
  }
  print_row(ranks, loss.name, std::chrono::duration<double, std::micro>(cost.time).count(),
            cost.depth, cost.frames, most_frames, most_bytes);
  if (!loss.is_flat && !loss.is_silent && most_frames > 500) {
    throw Violation("a process handles too many of the frames");
  }
}

void run_views_scale(const Request& request, Totals& /*totals*/) {
  if (request.ranks < 4 * ranks_per_node && request.ranks) {
    throw std::invalid_argument("this mode takes at least 128 ranks");
  }
  print_row("", "", "", "", "", "most frames", "most bytes");
  print_row("ranks", "lost", "us", "depth", "frames", "of one", "of one");
  for (const int ranks : request.ranks ? std::vector{*request.ranks} : std::vector{256, 1024}) {
    for (const Case& loss : {
             Case{"rank, flat", 77, 1, true},
             Case{"rank", 77, 1},
             Case{"two in turn", 77, 1, false, false, true},
             Case{"node", 64, ranks_per_node},
             Case{"silent node", 0, ranks_per_node, false, true},
             Case{"rank, recov.", 77, 1, false, false, false, true},
         }) {
      measure_case(request, ranks, loss);
    }
  }
}

const Mode views_scale_mode{"views-scale", "a change of view and a recovery as the job grows",
                            run_views_scale};

}  // namespace
}  // namespace skipring::sim::collectives
