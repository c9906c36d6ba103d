#include "runtime/job/growth.hpp"

#include "runtime/job/process_end.hpp"
#include "threads/exceptions.hpp"
#include "threads/thread.hpp"
#include "transport/spawn/spawn.hpp"
#include "transport/survival/launcher.hpp"

#include <numeric>

namespace skipring::runtime {
namespace {

/// What new processes need to know before they can be sent a roster.
struct Welcome {
  int wire_version = wire::wire_version;
  protocol::Config config{};
  std::uint64_t service_id = 0;
  std::vector<int> processes{};  ///< that are present
  std::vector<int> nodes{};      ///< beside `processes`
  int first_new = 0;
  SKIPRING_FIELDS(wire_version, config.route, config.crossovers.direct_max_ranks,
                  config.crossovers.relay_min_nodes, config.survive_failures,
                  config.all_windows_bytes, service_id, processes, nodes, first_new)
};

/// Collective over the old and the new processes.
transport::MeshGroup connect(transport::Growth growth, const Welcome& welcome, bool wake_socket) {
  std::vector<int> processes = welcome.processes;
  processes.resize(growth.hosts.size());
  std::iota(processes.begin() + std::ssize(welcome.processes), processes.end(), welcome.first_new);

  // A node is named by the first process on it.
  auto rank = static_cast<std::size_t>(growth.comm.rank());
  if (rank >= welcome.nodes.size()) {
    rank = std::ranges::find(growth.hosts, growth.hosts[rank]) - growth.hosts.begin();
  }
  const int node = rank < welcome.nodes.size() ? welcome.nodes[rank] : processes[rank];
  return {std::make_shared<transport::Mesh>(std::move(growth.comm), node, wake_socket),
          std::move(processes), welcome.first_new};
}

std::optional<std::string> objection_to(const wire::Slice& note, const protocol::Config& own) {
  if (wire::Reader(note).get<int>() != wire::wire_version) {
    return "its wire format differs from the job's: build both with the same Skipring";
  }
  if (wire::decode<Welcome>(note).config.survive_failures != own.survive_failures) {
    return "its Options::survive_failures differs from the job's: make it the same on all ranks";
  }
  return std::nullopt;
}

}  // namespace

struct Spawner::Work {
  transport::MeshGroup present;
  Welcome welcome;
  SpawnOptions options;
  std::uint64_t epoch = 0;
  int count = 0;
  bool wake_socket = false;

  std::atomic<bool> cancelled = false;
  std::atomic<bool> done = false;
  Result result;

  void run() noexcept {
    try {
      const transport::Fragility among_blocking_calls;
      grow();
    } catch (...) {
      result.failure = "resize() could not spawn: " + threads::current_exception_text();
    }
    done = true;
    transport::Doorbell::own().ring();
  }

  void grow() {
    const transport::Communicator& comm = present.mesh->communicator();
    const std::vector<int> ranks = present.ranks_of(welcome.processes);
    // A process may have died just before, unnoticed. The others outwait the caller of the roll, so
    // that none leaves while a "go" may be on its way.
    const auto gives_up = [&, start = std::chrono::steady_clock::now()](bool calls) {
      const auto waited = (std::chrono::steady_clock::now() - start) / (calls ? 1 : 2);
      return (calls && cancelled) ||
             (welcome.config.survive_failures && waited > welcome.config.failure_timeout);
    };
    const int tag = transport::Mesh::spawn_tag(epoch);
    if (!present.mesh->call_roll(ranks, tag, gives_up)) {
      result.failure = "resize() could not spawn, because a rank did not turn up for it";
      return;
    }
    const transport::Communicator all(comm.subset(ranks, tag));
    result.group =
        connect(transport::grow(all, count, options, wire::encode(welcome)), welcome, wake_socket);
    const std::vector<int>& nodes = result.group.mesh->nodes();
    result.new_nodes.assign(nodes.begin() + std::ssize(ranks), nodes.end());
  }
};

Spawner::Spawner(const protocol::Config& config, std::uint64_t service_id, SpawnOptions options,
                 bool wake_socket)
    : config_(config),
      service_id_(service_id),
      options_(std::move(options)),
      wake_socket_(wake_socket) {}

// Only a process that the others have excluded can end with its thread still waiting for them.
Spawner::~Spawner() {
  if (thread_.joinable()) thread_.detach();
}

void Spawner::start(const transport::Network& network, const protocol::Layout& layout, int count) {
  const protocol::Roster& roster = layout.roster();
  auto work = std::make_shared<Work>();
  work->present = network.group_of(layout.processes());
  work->welcome = {.config = config_,
                   .service_id = service_id_,
                   .processes = layout.processes(),
                   .first_new = static_cast<int>(roster.node_of.size())};
  for (const int process : layout.processes()) {
    work->welcome.nodes.push_back(roster.node_of[process]);
  }
  work->options = options_;
  work->epoch = roster.epoch;
  work->count = count;
  work->wake_socket = wake_socket_;
  thread_ = threads::start_thread("skipring-spawn", [work] { work->run(); });
  work_ = std::move(work);
}

void Spawner::cancel() { work_->cancelled = true; }

bool Spawner::has_result() const { return work_ && work_->done; }

Spawner::Result Spawner::take_result() {
  thread_.join();
  return std::move(std::exchange(work_, nullptr)->result);
}

std::optional<Admission> join_job(protocol::Config& config, bool wake_socket,
                                  const std::optional<std::string>& refusal) {
  auto growth = transport::join(
      [&](const wire::Slice& note) { return refusal ? refusal : objection_to(note, config); });
  if (!growth) return std::nullopt;

  const auto welcome = wire::decode<Welcome>(growth->note);
  config.route = welcome.config.route;
  config.crossovers = welcome.config.crossovers;
  config.all_windows_bytes = std::min(config.all_windows_bytes, welcome.config.all_windows_bytes);
  config.can_spawn = true;
  const int rank = growth->comm.rank();
  Admission admission{connect(std::move(*growth), welcome, wake_socket)};
  admission.process = admission.group.processes[rank];
  admission.service_id = welcome.service_id;
  if (config.survive_failures) begin_surviving();
  return admission;
}

}  // namespace skipring::runtime
