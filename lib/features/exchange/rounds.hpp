// All Exchange objects, after Schreiber and Sanders (2021). A rank with items wakes the root of one
// tree. A period later the root calls for all items; they merge on their way up, cut to the budget
// at each step, and the root's list goes down. A change of view drops the open round.
//
// Invariant: a link carries one list in each direction per round, and a round begins no sooner than
// a period after the root has ended the last. Only a rank with items causes one (X1, X2).
#pragma once

#include "features/exchange/shortlist.hpp"
#include "features/objects/object_id.hpp"
#include "protocol/feature.hpp"

#include <map>

namespace skipring::features::exchange {

using objects::ObjectId;

/// Every message carries these, so a rank plays its part even before it has made the object.
struct Terms {
  ObjectId id = 0;
  std::uint64_t budget_bytes = 0;
  std::int64_t period_ns = 0;
  SKIPRING_FIELDS(id, budget_bytes, period_ns)
};

class Rounds final : public protocol::Feature {
 public:
  struct Item {
    int origin;
    wire::Bytes bytes;
  };

  class Listener {
   public:
    /// All that this rank has shared since the last call.
    virtual Shortlist take_shared(const Terms& terms) = 0;
    /// A round's items for this rank, cheapest first. They lie in `owner`.
    virtual void received(ObjectId id, const wire::Slice& owner, std::span<const Item> items) = 0;
    virtual void dropped(std::uint64_t count) = 0;

   protected:
    ~Listener() = default;
  };

  explicit Rounds(Listener& listener) : listener_(listener) {}

  /// This rank has items for take_shared().
  void request(const Terms& terms);
  std::uint64_t epoch() const { return epoch_; }

  const char* name() const override { return "exchange"; }
  void on_view(const protocol::ViewChange& change) override;
  void on_messages(const protocol::Delivery& delivery) override;
  void advance(protocol::Time now) override;
  protocol::Time next_deadline() const override;

 private:
  enum class Step : std::uint8_t { wake, call, list, result };
  struct Head {
    Step step{};
    std::uint64_t epoch = 0;
    Terms terms{};
    SKIPRING_FIELDS(step, epoch, terms)
  };
  struct Object {
    Terms terms;
    bool has_items = false;
    bool is_awake = false;                 ///< the root has been asked for the next round
    protocol::Time due = protocol::never;  ///< of that round, on the root
    std::size_t awaited = 0;               ///< children's lists
    Shortlist own{};                       ///< in the open round
    Shortlist merged{};
  };

  Object& object_for(const Terms& terms);
  void receive(const wire::Slice& message);
  void wake(Object& object);
  void call(Object& object);
  void pass_up(Object& object);
  void pass_down(Object& object, const wire::Slice& result);
  wire::Writer begin(Step step, const Object& object) const;
  void send(int rank, const wire::Slice& message);

  Listener& listener_;
  std::map<ObjectId, Object> objects_;
  protocol::Tree tree_;
  std::uint64_t epoch_ = 0;
  bool is_root_ = false;
};

}  // namespace skipring::features::exchange
