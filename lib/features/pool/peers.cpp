#include "features/pool/peers.hpp"

namespace skipring::features::pool {

void Channel::send(std::span<const int> ranks, const message::Body& body) const {
  const Slice bytes = message::encode({peers.view, pool_, run_, peers.cut}, body);
  for (const int rank : ranks) peers.port->send(rank, bytes, protocol::from_application);
}

void Channel::broadcast(const message::Body& body) const {
  peers.port->broadcast(message::encode({peers.view, pool_, run_, peers.cut}, body), true,
                        protocol::from_application);
}

void Channel::merge(const Slice& offers) const {
  if (!offers.empty()) peers.offers.merge(offers, protocol::from_application);
}

void Channel::note(const char* event, std::uint64_t jobs, int rank) const {
  if (peers.note) peers.note(pool_, event, jobs, rank);
}

void Children::answer(int rank) {
  if (std::erase(missing_, rank) == 0) throw wire::Malformed("a pool got an answer out of turn");
}

std::vector<int> heirs_of(int rank, int size, const protocol::Layout& layout) {
  std::vector<int> node_of = layout.roster().node_of_ranks();
  node_of.resize(size);
  const std::vector<int>& members = layout.members();
  const int first = members[rank % (std::ranges::lower_bound(members, size) - members.begin())];
  std::vector<int> heirs = topology::Placement(node_of).keepers(first, 1);
  heirs.insert(heirs.begin(), first);
  return heirs;
}

}  // namespace skipring::features::pool
