#pragma once

#include "script.hpp"

namespace skipring::sim::collectives {

/// What a job has lost, measured against the last view in which all ranks had their copies.
class Damage {
 public:
  using Layout = protocol::Layout;

  explicit Damage(const Script& script) : script_(script) {}

  /// Call it for each view. `is_settled(rank)` says whether a member of the view before had
  /// recovered in it, dead or alive.
  void enter(std::shared_ptr<const Layout> next, bool is_resize,
             const std::function<bool(int rank)>& is_settled);

  /// Whether more went at once than the spares and the copies are meant to cover.
  bool is_fatal() const { return is_fatal_; }
  bool crashed() const { return crashed_; }
  bool resized() const { return resized_; }
  /// Whether the copies had to cover more ranks than they are, because those shared a node.
  bool relied_on_nodes() const { return relied_on_nodes_; }

 private:
  const Script& script_;
  std::shared_ptr<const Layout> latest_, settled_;
  bool is_fatal_ = false, crashed_ = false, resized_ = false, relied_on_nodes_ = false;
};

}  // namespace skipring::sim::collectives
