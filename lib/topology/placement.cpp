#include "topology/placement.hpp"

#include <algorithm>
#include <cstdint>

namespace skipring::topology {

Placement::Placement(const std::vector<int>& node_of_rank) : seats_(node_of_rank.size()) {
  for (int rank = 0; rank < std::ssize(node_of_rank); ++rank) {
    if (node_of_rank[rank] != -1) ring_.push_back(rank);
  }
  const auto node_of = [&](int rank) { return node_of_rank[rank]; };
  std::ranges::stable_sort(ring_, {}, node_of);
  const bool is_one_node = ring_.empty() || node_of(ring_.front()) == node_of(ring_.back());
  for (int begin = 0, end = 1; begin < size(); begin = end++) {
    // If there is but one, each rank counts as a node of its own.
    while (!is_one_node && end < size() && node_of(ring_[end]) == node_of(ring_[begin])) ++end;
    for (int place = begin; place < end; ++place) seats_[ring_[place]] = {place, begin, end};
    stride_ = std::max(stride_, end - begin);
  }
}

std::vector<int> Placement::keepers(int owner, int count) const {
  count = std::min(count, size() - 1);
  const auto [place, begin, end] = seats_[owner];
  const int strangers = size() - (end - begin);
  std::vector<int> found;
  for (std::int64_t copy = 1; copy <= std::min(count, strangers); ++copy) {
    // A stride that comes round to the owner's node goes on beyond it.
    std::int64_t beyond = place + copy * stride_ - end;
    const auto stranger = [&] { return ring_[(end + beyond % strangers) % size()]; };
    while (!strides_fit(count) && std::ranges::count(found, stranger()) > 0) ++beyond;
    found.push_back(stranger());
  }
  for (int step = 1; std::ssize(found) < count; ++step) {
    found.push_back(ring_[begin + (place - begin + step) % (end - begin)]);
  }
  return found;
}

std::vector<int> Placement::wards(int keeper, int count) const {
  count = std::min(count, size() - 1);
  std::vector<int> found;
  if (strides_fit(count)) {
    for (int copy = 1; copy <= count; ++copy) {
      found.push_back(ring_[(seats_[keeper].place + size() - copy * stride_) % size()]);
    }
    return found;
  }
  // A search, but only in a job that would fit on count + 1 nodes.
  for (const int owner : ring_) {
    if (std::ranges::count(keepers(owner, count), keeper) > 0) found.push_back(owner);
  }
  return found;
}

}  // namespace skipring::topology
