#pragma once

#include "protocol/roster.hpp"

namespace skipring::protocol {

/// The processes of a roster but some, in its order. Each call takes time in proportion to those
/// that are left out, and not to the roster.
class Survivors {
 public:
  /// `absent` are distinct processes of `layout`, which must outlive this.
  Survivors(const Layout& layout, const auto& absent) : layout_(layout) {
    for (const int process : absent) gaps_.push_back(layout.index_of(process));
    std::ranges::sort(gaps_);
  }

  int size() const { return static_cast<int>(layout_.processes().size() - gaps_.size()); }

  int operator[](int position) const {
    for (const int gap : gaps_) position += gap <= position ? 1 : 0;
    return layout_.processes()[position];
  }

  /// The place of one of them in the tree whose root is the first.
  Tree tree(int process, int fan_out) const {
    const int index = layout_.index_of(process);
    const auto skipped = static_cast<int>(std::ranges::lower_bound(gaps_, index) - gaps_.begin());
    Tree tree = topology::heap_branch(size(), fan_out, index - skipped);
    if (tree.parent >= 0) tree.parent = (*this)[tree.parent];
    for (int& child : tree.children) child = (*this)[child];
    return tree;
  }

 private:
  const Layout& layout_;
  std::vector<int> gaps_;
};

}  // namespace skipring::protocol
