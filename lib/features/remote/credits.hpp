// One object's flow control within one view (M4). A stream is a rank's requests to one rank, or to
// all; a position in it is the charge sent so far. Grants for the latter merge up the sender's
// tree.
//
// Invariant: less than a quarter of the window has been sent without asking for credit. So a lone
// post costs no answer, and yet a full window reopens once its receivers have room.
#pragma once

#include "features/remote/context.hpp"

#include <map>
#include <set>

namespace skipring::features::remote {

class Credits {
 public:
  Credits(const Context& context, ObjectId object) : context_(context), object_(object) {}

  /// Call it after sending. `destination` may be `everyone`.
  void sent(int destination, std::uint64_t charge);
  void on_ask(int from, const Head& ask);
  void on_grant(int from, const Head& grant);
  /// This rank has room: it grants all that has been asked of it.
  void grant();
  bool withholds() const { return !asked_.empty(); }

  /// Forgets all streams, and so releases the whole window.
  void restart();
  /// The charge that has come back since the last call.
  std::uint64_t take_released() { return std::exchange(released_, 0); }

  // For the stall report.

  /// A destination that owes this rank credit, and how much it has granted.
  std::optional<std::pair<int, std::uint64_t>> debtor() const;
  /// The child that is furthest behind with credit for that rank's post_all; -1 if none is.
  int slowest_child(int broadcaster) const;

 private:
  struct Outgoing {
    std::uint64_t sent = 0, asked = 0, granted = 0;
  };
  struct Incoming {
    int parent = -1;
    std::map<int, std::uint64_t> children{};  ///< what each has granted
    std::uint64_t asked = 0, granted = 0, reported = 0;
  };

  using StreamId = std::pair<int, bool>;  // the origin, and whether it goes to all

  Incoming& incoming(StreamId id);
  void report(StreamId id, Incoming& stream);
  void take_grant(int destination, std::uint64_t position);

  const Context& context_;
  ObjectId object_;
  std::map<int, Outgoing> outgoing_;
  std::map<StreamId, Incoming> incoming_;
  std::set<StreamId> asked_;
  std::uint64_t unasked_ = 0;
  std::uint64_t released_ = 0;
};

}  // namespace skipring::features::remote
