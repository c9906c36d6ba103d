#include "transport/network.hpp"

#include <skipring/error.hpp>

#include <algorithm>
#include <unordered_map>

namespace skipring::transport {
namespace {

class Renumbering final : public Mesh::Listener {
 public:
  Renumbering(const MeshGroup& group, Mesh::Listener& listener)
      : processes_(group.processes), listener_(listener) {}

  void on_frame(int rank, wire::Frame frame) override {
    listener_.on_frame(processes_[rank], std::move(frame));
  }
  void on_link_error(int rank, const std::string& why) override {
    listener_.on_link_error(processes_[rank], why);
  }

 private:
  const std::vector<int>& processes_;
  Mesh::Listener& listener_;
};

[[noreturn]] void throw_gone() {
  throw Error(Errc::rank_lost, "a member of this view has left since: use the next view");
}

}  // namespace

std::vector<int> MeshGroup::ranks_of(const std::vector<int>& some) const {
  std::unordered_map<int, int> rank_of;
  for (int rank = 0; const int process : processes) rank_of[process] = rank++;
  std::vector<int> ranks;
  ranks.reserve(some.size());
  for (const int process : some) {
    if (!rank_of.contains(process)) throw_gone();
    ranks.push_back(rank_of[process]);
  }
  return ranks;
}

void Network::add(MeshGroup group) {
  const std::vector<int>& nodes = group.mesh->nodes();
  const int own_node = nodes[group.ranks_of({process_}).front()];
  links_.resize(std::ranges::max(group.processes) + 1);
  std::vector<int> partners;
  for (int rank = 0; rank < std::ssize(group.processes); ++rank) {
    const int process = group.processes[rank];
    if (std::max(process, process_) < group.first_new) continue;
    links_[process] = {group.mesh.get(), rank, nodes[rank] == own_node};
    if (process != process_) partners.push_back(rank);
  }
  if (group.first_new > 0) group.mesh->close_in_pairs_with(partners);

  const std::lock_guard lock(changing_);
  drop_deserted_groups();
  groups_.push_back(std::move(group));
}

// MPI has only so many communicators, and a job may grow and shrink for ever.
void Network::drop_deserted_groups() {
  std::erase_if(groups_, [this](const MeshGroup& group) {
    if (process_ >= group.first_new || !group.mesh->is_deserted()) return false;
    for (Link& link : links_) {
      if (link.mesh == group.mesh.get()) link.mesh = nullptr;
    }
    return true;
  });
}

MeshGroup Network::group_of(const std::vector<int>& processes) const {
  const int youngest = std::ranges::max(processes);
  const std::lock_guard lock(changing_);
  for (const MeshGroup& group : groups_) {
    if (std::ranges::count(group.processes, youngest) > 0) return group;
  }
  throw_gone();
}

bool Network::poll(Mesh::Listener& listener) {
  bool moved = false;
  for (const MeshGroup& group : groups_) {
    Renumbering renumbering(group, listener);
    moved |= group.mesh->poll(renumbering);
  }
  return moved;
}

bool Network::expects_frames() const {
  return std::ranges::any_of(groups_, &Mesh::expects_frames, &MeshGroup::mesh);
}

Need Network::need() const {
  Need most = Need::nothing;
  for (const MeshGroup& group : groups_) most = std::max(most, group.mesh->need());
  return most;
}

void Network::forget(int process) {
  if (process >= std::ssize(links_) || links_[process].mesh == nullptr) return;
  links_[process].mesh->forget(links_[process].rank);
}

void Network::close() {
  for (const MeshGroup& group : groups_) group.mesh->close();
}

void Network::abandon(Clock::time_point deadline) {
  for (const MeshGroup& group : groups_) group.mesh->abandon(deadline);
}

bool Network::closed() const {
  return std::ranges::all_of(groups_, &Mesh::closed, &MeshGroup::mesh);
}

}  // namespace skipring::transport
