#include "protocol/roster.hpp"

#include <algorithm>
#include <utility>

namespace skipring::protocol {
namespace {

int look_up(const std::vector<int>& table, int index) {
  return index >= 0 && std::cmp_less(index, table.size()) ? table[index] : -1;
}

void check_known(const Roster& roster, int process) {
  if (process < 0 || std::cmp_greater_equal(process, roster.node_of.size())) {
    throw wire::Malformed("a roster names the unknown process " + std::to_string(process));
  }
}

std::vector<int> nodes_of_members(const Roster& roster) {
  std::vector<int> nodes;
  for (const int process : roster.process_of) {
    if (process == -1) continue;
    check_known(roster, process);
    if (roster.node_of[process] < 0) throw wire::Malformed("a roster has a member on no node");
    nodes.push_back(roster.node_of[process]);
  }
  if (nodes.empty()) throw wire::Malformed("a roster has no member");
  return nodes;
}

}  // namespace

Roster Roster::first(std::vector<int> node_of, int spares) {
  Roster roster;
  const int processes = static_cast<int>(node_of.size());
  for (int process = 0; process < processes; ++process) {
    (process < processes - spares ? roster.process_of : roster.spares).push_back(process);
  }
  roster.node_of = std::move(node_of);
  return roster;
}

std::vector<int> Roster::node_of_ranks() const {
  std::vector<int> nodes;
  nodes.reserve(process_of.size());
  for (const int process : process_of) nodes.push_back(look_up(node_of, process));
  return nodes;
}

Layout::Layout(Roster roster, const Config& config)
    : roster_(std::move(roster)),
      index_of_(roster_.node_of.size(), -1),
      topology_(config.route, nodes_of_members(roster_), config.crossovers),
      placement_(roster_.node_of_ranks()) {
  for (int rank = 0; rank < size(); ++rank) {
    if (roster_.process_of[rank] == -1) continue;
    members_.push_back(rank);
    processes_.push_back(roster_.process_of[rank]);
  }
  processes_.insert(processes_.end(), roster_.spares.begin(), roster_.spares.end());
  int index = 0;
  for (const int process : processes_) {
    check_known(roster_, process);
    if (std::exchange(index_of_[process], index++) != -1) {
      throw wire::Malformed("a roster names process " + std::to_string(process) + " twice");
    }
  }
}

int Layout::process_of(int rank) const { return look_up(roster_.process_of, rank); }
int Layout::rank_of(int process) const { return look_up(members_, index_of(process)); }
int Layout::index_of(int process) const { return look_up(index_of_, process); }

Tree Layout::tree(int origin, int process) const {
  Tree tree = topology_.branch(index_of(process_of(origin)), index_of(process));
  tree.parent = look_up(processes_, tree.parent);
  for (int& child : tree.children) child = processes_[child];
  return tree;
}

std::vector<int> Layout::neighbours(int process) const {
  const int count = static_cast<int>(processes_.size());
  const int index = index_of(process);
  std::vector<int> found;
  if (index < 0) return found;
  for (int distance = 1; distance < count; distance *= 2) {
    found.push_back(processes_[(index + distance) % count]);
    found.push_back(processes_[(index + count - distance) % count]);
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace skipring::protocol
