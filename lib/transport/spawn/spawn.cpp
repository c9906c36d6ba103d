// A growth has four phases.
//
// 1. Groups are started along the plan's tree, and each is handed the order.
// 2. Reports climb the tree: the ports that each group's leader has opened, or what went wrong.
// 3. The sum of all reports comes down again. After a failure the new processes leave here.
// 4. The groups merge in pairs, and their union connects to the processes that were present.
#include "transport/spawn/spawn.hpp"

#include <skipring/error.hpp>

#include "topology/spawn_plan.hpp"
#include "transport/spawn/command.hpp"
#include "transport/spawn/link.hpp"
#include "wire/codec.hpp"

#include <array>
#include <atomic>
#include <cstdlib>
#include <map>

namespace skipring::transport {
namespace {

using topology::SpawnPlan;

constexpr int order_version = 1;
constexpr int no_group = -1;

struct Order {
  int version = order_version;
  std::optional<std::string> failure;
  int present = 0;
  std::vector<int> sizes;
  std::vector<std::string> hosts;
  bool parallel = true;
  std::string shell_line;
  wire::Slice note;
  SKIPRING_FIELDS(version, failure, present, sizes, hosts, parallel, shell_line, note)
};

struct Report {
  std::optional<std::string> failure;
  /// For each group, the port that it connects to as the high side of its merge.
  std::vector<std::pair<int, std::string>> ports;
  std::vector<std::pair<int, std::string>> hosts;  ///< by process
  SKIPRING_FIELDS(failure, ports, hosts)

  void add(const Report& other) {
    if (!failure) failure = other.failure;
    ports.insert(ports.end(), other.ports.begin(), other.ports.end());
    hosts.insert(hosts.end(), other.hosts.begin(), other.hosts.end());
  }
};

std::atomic<bool> joined{false};

// The name that this process was spawned on may be an alias, and is the one that users know.
std::string& own_host() {
  static std::string host = [] {
    std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
    int length = 0;
    MPI_Get_processor_name(name.data(), &length);
    return std::string(name.data());
  }();
  return host;
}

/// One process's part in a growth. `peers` is its group, or all who were present.
class Grower {
 public:
  Grower(Order order, int group, const Communicator& peers)
      : order_(std::move(order)),
        plan_(order_.present, order_.sizes, order_.parallel),
        group_(group),
        peers_(peers),
        leads_(peers.rank() == 0),
        process_((group == no_group ? 0 : plan_.groups().at(group).first) + peers.rank()) {}

  /// Phases 1 and 2. Returns the report on all peers and their descendants.
  Report start_descendants(const std::optional<std::string>& objection = {}) {
    Report report;
    report.hosts.emplace_back(process_, own_host());
    try {
      if (objection) throw Error(Errc::mismatch, "a new process cannot join: " + *objection);
      if (leads_) open_ports(report);
      for (const int group : plan_.started_by(process_)) {
        children_.push_back(
            Link::spawn(order_.shell_line, order_.hosts[group], order_.sizes[group]));
        children_.back().send(wire::encode(std::pair(order_, group)));
      }
    } catch (const Error& error) {
      report.failure = error.what();
    }
    for (Link& child : children_) report.add(wire::decode<Report>(child.receive()));

    Report all;
    for (const wire::Slice& part : allgather(peers_, wire::encode(report))) {
      all.add(wire::decode<Report>(part));
    }
    return all;
  }

  /// Phase 3.
  void release_children(const Report& total) {
    for (Link& child : children_) child.send(wire::encode(total));
    for (Link& child : children_) child.disconnect();
  }

  /// Phase 4.
  Growth merge(const Report& total) {
    const std::map<int, std::string> ports(total.ports.begin(), total.ports.end());
    Growth growth;
    const auto meet = [&](int high, bool as_high) {
      const MPI_Comm side = growth.comm.get() == MPI_COMM_NULL ? peers_.get() : growth.comm.get();
      growth.comm = merge_through(ports.at(high), side, as_high);
    };
    if (group_ != no_group) {
      for (const auto& merge : plan_.merges_of(group_)) meet(merge.high, group_ >= merge.high);
    }
    meet(0, group_ != no_group);

    growth.note = order_.note;
    growth.hosts.resize(total.hosts.size());
    for (const auto& [process, host] : total.hosts) growth.hosts.at(process) = host;
    return growth;
  }

 private:
  // A port serves one merge only: connections that share one can be mixed up.
  void open_ports(Report& report) {
    const auto open_for = [&](int high) {
      report.ports.emplace_back(high, ports_.emplace_back().name());
    };
    if (group_ == no_group) return open_for(0);
    for (const auto& merge : plan_.merges_of(group_)) {
      if (merge.low == group_) open_for(merge.high);
    }
  }

  const Order order_;
  const SpawnPlan plan_;
  const int group_;
  const Communicator& peers_;
  const bool leads_;
  const int process_;
  std::vector<Port> ports_;
  std::vector<Link> children_;
};

Order write_order(int count, const SpawnOptions& options, const std::vector<std::string>& hosts) {
  Order order;
  try {
    order.shell_line = shell_line(resolve_command(options.command));
    for (const auto& group : topology::place_groups(count, topology::parse_hosts(options), hosts)) {
      order.sizes.push_back(group.size);
      order.hosts.push_back(group.host);
    }
  } catch (const Error& error) {
    order.failure = error.what();
  }
  order.present = static_cast<int>(hosts.size());
  order.parallel = options.parallel;
  return order;
}

}  // namespace

bool can_spawn() {
  static const bool has_ports = [] {
    try {
      const Port probe;
      return true;
    } catch (const Error&) {
      return false;
    }
  }();
  return has_ports;
}

// That provider reuses the record of a closed connection without clearing the peer's process id
// (xnet_alloc_conn). If two processes then dial each other at once, it drops the call that counts.
std::optional<std::string> spawn_warning() {
  const auto is = [](const char* variable, std::string_view value) {
    const char* text = std::getenv(variable);
    return text != nullptr && text == value;
  };
  if (!is("FI_PROVIDER", "tcp") || !is("MPIR_CVAR_CH4_NETMOD", "ofi")) return std::nullopt;
  return "with FI_PROVIDER=tcp, libfabric can lose messages once a spawned process has exited, and "
         "the job then hangs. Set FI_PROVIDER='tcp;ofi_rxm'";
}

Growth grow(const Communicator& present, int count, const SpawnOptions& options,
            const wire::Slice& note) {
  std::vector<std::string> hosts;
  for (const wire::Slice& host : allgather(present, wire::encode(own_host()))) {
    hosts.push_back(wire::decode<std::string>(host));
  }
  Order order;
  if (present.rank() == 0) {
    order = write_order(count, options, hosts);
    order.note = note;
  }
  order = wire::decode<Order>(allgather(present, wire::encode(order)).front());
  if (order.failure) throw Error(Errc::mpi_failure, *order.failure);

  Grower grower(std::move(order), no_group, present);
  const Report total = grower.start_descendants();
  grower.release_children(total);
  if (total.failure) throw Error(Errc::mpi_failure, *total.failure);
  return grower.merge(total);
}

bool awaits_joining() {
  if (joined || std::getenv(spawned_variable) == nullptr) return false;
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  return parent != MPI_COMM_NULL;
}

std::optional<Growth> join(
    const std::function<std::optional<std::string>(const wire::Slice&)>& objection) {
  joined = true;
  Link parent = Link::to_parent();
  const wire::Slice greeting = parent.receive();
  if (const int version = wire::Reader(greeting).get<int>(); version != order_version) {
    throw Error(Errc::mismatch, "the job speaks version " + std::to_string(version) +
                                    " of the spawn protocol, and this program version " +
                                    std::to_string(order_version) +
                                    "; build both with the same Skipring");
  }
  auto [order, group] = wire::decode<std::pair<Order, int>>(greeting);
  if (!order.hosts.at(group).empty()) own_host() = order.hosts[group];

  const auto own_objection = objection(order.note);
  const Communicator peers = Communicator::duplicate(MPI_COMM_WORLD);
  Grower grower(std::move(order), group, peers);
  const Report report = grower.start_descendants(own_objection);
  if (peers.rank() == 0) parent.send(wire::encode(report));
  const auto total = wire::decode<Report>(parent.receive());
  grower.release_children(total);
  parent.disconnect();
  if (total.failure) return std::nullopt;
  return grower.merge(total);
}

}  // namespace skipring::transport
