#include "features/pool/peers.hpp"

namespace skipring::features::pool {

void Channel::send(std::span<const int> ranks, const message::Body& body) const {
  const Slice bytes = message::encode({peers.view, pool_, run_}, body);
  for (const int rank : ranks) peers.port->send(rank, bytes, protocol::from_application);
}

void Channel::broadcast(const message::Body& body) const {
  peers.port->broadcast(message::encode({peers.view, pool_, run_}, body), true,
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

std::vector<int> keepers_of(int rank, std::span<const int> ranks, const protocol::Layout& layout) {
  constexpr std::size_t wanted = 2;
  const auto node_of = [&](int member) {
    return layout.roster().node_of[layout.process_of(member)];
  };
  const auto stride = static_cast<std::size_t>(std::ranges::count(ranks, node_of(rank), node_of));
  std::vector<int> keepers;
  const auto on_own_node = [&](int other) { return node_of(other) == node_of(rank); };
  const auto flaws = [&](int other) {
    return (on_own_node(other) ? 2 : 0) +
           (std::ranges::count(keepers, node_of(other), node_of) > 0 ? 1 : 0);
  };

  // A rank that leaves is not among `ranks`.
  const auto own = std::ranges::find(ranks, rank);
  auto start = static_cast<std::size_t>(own == ranks.end() ? rank : own - ranks.begin());
  while (keepers.size() < wanted) {
    start += stride;
    int best = -1;
    for (std::size_t i = 0; i < ranks.size() && (best < 0 || flaws(best) > 0); ++i) {
      const int other = ranks[(start + i) % ranks.size()];
      if (other == rank || std::ranges::count(keepers, other) > 0) continue;
      if (best < 0 || flaws(other) < flaws(best)) best = other;
    }
    if (best < 0) break;
    keepers.push_back(best);
  }
  return keepers;
}

}  // namespace skipring::features::pool
