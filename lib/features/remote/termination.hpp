// Finds the end of one object within one view (R2), by waves as in protocol/endings/wave.hpp.
//
// Invariant: a rank replies to a pass only while it is done with the object and all that it has
// sent is delivered. So if no rank did anything between two passes, nothing is in flight. The news
// is a broadcast, which all survivors get in the same view or not at all.
#pragma once

#include "features/remote/context.hpp"

namespace skipring::features::remote {

class Termination {
 public:
  Termination(const Context& context, ObjectId object) : context_(context), object_(object) {}

  /// This rank or one of its subtree waits for the end, so the passes must begin.
  void demand();
  void on_probe(std::uint64_t pass);
  void on_reply(int from, bool active);
  /// Call it whenever this rank is done. `activity` moves whenever it does anything.
  void offer(std::uint64_t activity);
  bool owes_reply() const { return state_.pass > 0 && !state_.replied; }
  void restart() { state_ = {}; }

  /// For the stall report: whom this rank waits for, if it is done.
  int awaited() const;
  std::uint64_t pass() const { return state_.pass; }

 private:
  struct State {
    bool demanded = false;
    std::uint64_t pass = 0;  ///< from 1
    bool replied = false;
    bool active = false;
    std::vector<int> silent{};  ///< the children that have yet to reply
    std::optional<std::uint64_t> replied_activity{}, marked_activity{};
    std::optional<std::uint64_t> mark{};
  };

  protocol::Tree tree() const { return context_.port->tree(context_.layout->members().front()); }

  const Context& context_;
  ObjectId object_;
  State state_;
};

}  // namespace skipring::features::remote
