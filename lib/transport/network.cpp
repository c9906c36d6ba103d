#include "transport/network.hpp"

#include <skipring/error.hpp>

#include <algorithm>
#include <unordered_map>

namespace skipring::transport {
namespace {

class Renumbering final : public Mesh::Listener {
 public:
  Renumbering(const Segment& segment, Mesh::Listener& listener)
      : processes_(segment.processes), listener_(listener) {}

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

std::vector<int> Segment::ranks_of(const std::vector<int>& some) const {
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

void Network::add(Segment segment) {
  const std::vector<int>& nodes = segment.mesh->nodes();
  const int own_node = nodes[segment.ranks_of({process_}).front()];
  links_.resize(std::ranges::max(segment.processes) + 1);
  std::vector<int> partners;
  for (int rank = 0; rank < std::ssize(segment.processes); ++rank) {
    const int process = segment.processes[rank];
    if (std::max(process, process_) < segment.first_new) continue;
    links_[process] = {segment.mesh.get(), rank, nodes[rank] == own_node};
    if (process != process_) partners.push_back(rank);
  }
  if (segment.first_new > 0) segment.mesh->close_in_pairs_with(partners);

  const std::lock_guard lock(changing_);
  drop_deserted_segments();
  segments_.push_back(std::move(segment));
}

// MPI has only so many communicators, and a job may grow and shrink for ever.
void Network::drop_deserted_segments() {
  std::erase_if(segments_, [this](const Segment& segment) {
    if (process_ >= segment.first_new || !segment.mesh->is_deserted()) return false;
    for (Link& link : links_) {
      if (link.mesh == segment.mesh.get()) link.mesh = nullptr;
    }
    return true;
  });
}

Segment Network::segment_of(const std::vector<int>& processes) const {
  const int youngest = std::ranges::max(processes);
  const std::lock_guard lock(changing_);
  for (const Segment& segment : segments_) {
    if (std::ranges::count(segment.processes, youngest) > 0) return segment;
  }
  throw_gone();
}

bool Network::poll(Mesh::Listener& listener) {
  bool moved = false;
  for (const Segment& segment : segments_) {
    Renumbering renumbering(segment, listener);
    moved |= segment.mesh->poll(renumbering);
  }
  return moved;
}

bool Network::expects_frames() const {
  return std::ranges::any_of(segments_, &Mesh::expects_frames, &Segment::mesh);
}

Need Network::need() const {
  Need most = Need::nothing;
  for (const Segment& segment : segments_) most = std::max(most, segment.mesh->need());
  return most;
}

void Network::forget(int process) {
  if (process >= std::ssize(links_) || links_[process].mesh == nullptr) return;
  links_[process].mesh->forget(links_[process].rank);
}

void Network::close() {
  for (const Segment& segment : segments_) segment.mesh->close();
}

void Network::abandon(Clock::time_point deadline) {
  for (const Segment& segment : segments_) segment.mesh->abandon(deadline);
}

bool Network::closed() const {
  return std::ranges::all_of(segments_, &Mesh::closed, &Segment::mesh);
}

}  // namespace skipring::transport
