#pragma once

#include "transport/mesh.hpp"

#include <algorithm>
#include <mutex>

namespace skipring::transport {

/// A mesh, and the process numbers of its ranks.
struct MeshGroup {
  std::shared_ptr<Mesh> mesh;
  std::vector<int> processes;
  int first_new = 0;  ///< the processes from this number on were spawned for it

  /// Throws `rank_lost` for a process that it does not hold.
  std::vector<int> ranks_of(const std::vector<int>& some) const;
};

/// Links between all processes of a service, by process number: the mesh that it started with, and
/// one more for each growth. Two processes use the first mesh that held them both, so a link never
/// moves and stays FIFO. One thread at a time owns it. The functions are those of Mesh.
class Network {
 public:
  explicit Network(int process) : process_(process) {}

  void add(MeshGroup group);
  /// Any thread. The first group that holds all of `processes`, which is the same for all of
  /// them.
  MeshGroup group_of(const std::vector<int>& processes) const;
  bool is_on_this_node(int process) const { return links_[process].on_this_node; }
  threads::Crowding crowding(const std::function<bool(int)>& works) const {
    const MeshGroup& all = groups_.back();
    return all.mesh->crowding([&](int rank) { return works(all.processes[rank]); });
  }
  /// Whether a process that was spawned with this one, or before it, has closed its links.
  bool has_been_left() const { return groups_.front().mesh->has_been_left(); }

  void send(int process, wire::Frame frame) {
    const Link& link = links_[process];
    if (link.mesh != nullptr) link.mesh->send(link.rank, std::move(frame));
  }
  void ring() {
    for (const MeshGroup& group : groups_) group.mesh->ring();
  }
  bool poll(Mesh::Listener& listener);
  bool expects_frames() const;
  Need need() const;
  void forget(int process);
  void close();
  void abandon(Clock::time_point deadline);
  bool closed() const;

 private:
  struct Link {
    Mesh* mesh = nullptr;
    int rank = -1;
    bool on_this_node = false;
  };

  void drop_deserted_groups();

  const int process_;
  mutable std::mutex changing_;  // keeps group_of() and changes to `groups_` apart
  std::vector<MeshGroup> groups_;
  std::vector<Link> links_;  // by process
};

}  // namespace skipring::transport
