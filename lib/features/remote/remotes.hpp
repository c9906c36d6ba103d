// All Remote objects of one process, which share one channel. That channel has no window, so an
// object that is full or absent on some rank holds up no other.
#pragma once

#include "features/remote/object.hpp"

namespace skipring::features::remote {

class Remotes final : public protocol::Feature {
 public:
  explicit Remotes(Host& host) : context_{host} {}

  /// For an event of that object; do not keep the reference.
  Object& object(ObjectId id);

  const char* name() const override { return "remote"; }
  void on_view(const protocol::ViewChange& change) override;
  void on_messages(const protocol::Delivery& delivery) override;
  void on_ending(protocol::Ending ending) override;
  void advance(protocol::Time now) override;
  void add_stalls(std::vector<protocol::Stall>& stalls) const override;
  protocol::Clue follow(const protocol::Query& query) const override;

  void start_handlers(std::uint64_t view) override;
  bool has_handlers_before(std::uint64_t view) const override;
  bool runs_handler() const override;

  /// The state is the list of objects that have ended.
  bool has_state() const override { return true; }
  wire::Slice save() const override;
  void load(const wire::Slice& state) override;

 private:
  Context context_;
  std::map<ObjectId, Object> objects_;
  std::map<ObjectId, Object*> active_;  // so that the others cost a turn nothing
};

}  // namespace skipring::features::remote
