// The entries of all Best and Stop objects. An improvement floods one spanning tree. A link carries
// only a few at a time, and then the newest, so whatever is superseded meanwhile is dropped (B2).
//
// Invariant: each neighbour has an entry as good as this rank's, or has been sent it in this view,
// or is owed it. What is owed counts as work, so a quiesce finds all ranks alike (B1).
#pragma once

#include "features/best/entry.hpp"
#include "features/objects/object_id.hpp"
#include "protocol/feature.hpp"

#include <map>

namespace skipring::features::best {

using objects::ObjectId;
using protocol::Generation;

class Entries final : public protocol::Feature {
 public:
  class Listener {
   public:
    virtual void improved(ObjectId id, const Entry& entry, Generation generation) = 0;
    /// Must offer() at once what this rank's threads have offered, and not yet passed on.
    virtual void collect_offers() = 0;

   protected:
    ~Listener() = default;
  };

  explicit Entries(Listener& listener) : listener_(listener) {}

  void offer(ObjectId id, const Entry& entry, protocol::Generation cause);
  /// Null if there is none.
  const Entry* find(ObjectId id) const;
  /// How often any entry has improved.
  std::uint64_t changes() const { return changes_; }
  /// For the callbacks that improvements lead to.
  Generation begin_work(Generation cause) { return port().begin_work(cause); }
  void end_work(Generation generation) { port().end_work(generation); }

  // Another feature can carry entries in its own messages, and so know that they have arrived.
  //
  // - To keep offers with a checkpoint (W2), put changes_since(mark) into it, with one mark for
  //   each receiver, and merge() on receipt. Reset the mark to 0 if a message may have been lost.
  // - To make all ranks alike (B1), merge snapshot() up a tree, and then the root's down.
  //
  // Both include all that this rank's threads had offered before the call.

  /// Empty if nothing has changed. Moves `mark`, which starts at 0, to the present.
  wire::Slice changes_since(std::uint64_t& mark);
  wire::Slice snapshot();
  /// Takes the result of either, on any rank, any number of times. bound() shows it at once.
  void merge(const wire::Slice& carried, protocol::Generation cause);

  const char* name() const override { return "best"; }
  void on_view(const protocol::ViewChange& change) override;
  void on_messages(const protocol::Delivery& delivery) override;
  void before_resize(const View& next) override;
  std::optional<protocol::Stall> stall() const override;

 private:
  struct Link {
    int unanswered = 0;
    std::optional<Generation> owed{};
  };
  struct Object {
    Entry entry;
    Generation generation = 0;  ///< under which the entry spreads
    std::uint64_t changed_at = 0;
    std::vector<Link> links;         ///< like neighbours_
    std::optional<Generation> work;  ///< begun for the oldest generation that is owed
  };
  static constexpr std::size_t no_link = SIZE_MAX;

  void receive(const wire::Slice& bytes, const protocol::Delivery& delivery);
  void learn(ObjectId id, const Entry& entry, Generation generation, std::size_t from);
  void send_owed(ObjectId id, Object& object);

  Listener& listener_;
  std::map<ObjectId, Object> objects_;
  std::vector<int> neighbours_;  // ascending
  std::uint64_t epoch_ = 0;
  std::uint64_t changes_ = 0;
  std::uint64_t answers_ = 0;
};

/// Gives a rank that joins the entries before its constructor returns (T3). That waits for another
/// rank's callbacks. Were Entries to wait with it, the tree would be cut in two meanwhile.
class JoinState final : public protocol::Feature {
 public:
  explicit JoinState(Entries& entries) : entries_(entries) {}

  const char* name() const override { return "best's state"; }
  void on_view(const protocol::ViewChange& /*change*/) override {}
  void on_messages(const protocol::Delivery& /*delivery*/) override {}
  bool has_state() const override { return true; }
  wire::Slice save() const override { return entries_.snapshot(); }
  void load(const wire::Slice& state) override { entries_.merge(state, 0); }

 private:
  Entries& entries_;
};

}  // namespace skipring::features::best
