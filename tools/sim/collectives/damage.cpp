#include "damage.hpp"

#include <set>

namespace skipring::sim::collectives {

void Damage::enter(std::shared_ptr<const Layout> next, bool is_resize,
                   const std::function<bool(int rank)>& is_settled) {
  const std::shared_ptr<const Layout> before = std::exchange(latest_, std::move(next));
  if (!before) return;
  if (!settled_ || std::ranges::all_of(before->members(), is_settled)) settled_ = before;
  (is_resize ? resized_ : crashed_) = true;
  is_fatal_ |= std::ssize(latest_->members()) < latest_->size();

  int lost = 0;
  std::set<int> nodes, nodes_hit;
  for (const int rank : settled_->members()) {
    const int process = settled_->process_of(rank);
    const int node = settled_->roster().node_of[process];
    nodes.insert(node);
    if (latest_->rank_of(process) >= 0) continue;
    ++lost;
    nodes_hit.insert(node);
  }
  const auto weigh = [&](int holders) {
    if (lost < holders && lost < std::ssize(settled_->members())) return;
    const bool is_covered = holders > 1 && nodes.size() > 1 && nodes_hit.size() == 1;
    (is_covered ? relied_on_nodes_ : is_fatal_) = true;
  };
  // A local part is of no use without its rank, so only a death can make it missed.
  if (crashed_ &&
      std::ranges::count(script_.lines, proto::Verb::local_checkpoint, &Line::verb) > 0) {
    weigh(script_.local_copies + 1);
  }
  if (script_.retention.result_copies) weigh(*script_.retention.result_copies);
}

}  // namespace skipring::sim::collectives
