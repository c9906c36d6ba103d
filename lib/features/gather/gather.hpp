// Service::all_gather(). Each member broadcasts its part, and a gather is complete when one part of
// every member is there.
//
// Invariant: survivors have had the same broadcasts when a view ends, so they have completed the
// same gathers. The open ones lose the parts of ranks that have left, and await those that join.
#pragma once

#include "protocol/feature.hpp"

#include <list>
#include <map>

namespace skipring::features::gather {

class Gather final : public protocol::Feature {
 public:
  struct Result {
    std::vector<std::pair<int, wire::Slice>> parts;  ///< by rank, ascending
    std::optional<int> absent;                       ///< a rank that was in shutdown instead
    protocol::Generation generation = 0;             ///< of this rank's call
  };

  class Listener {
   public:
    /// This rank's oldest call has ended.
    virtual void gathered(Result result) = 0;

   protected:
    ~Listener() = default;
  };

  explicit Gather(Listener& listener) : listener_(listener) {}

  void contribute(wire::Bytes payload, protocol::Generation cause);
  /// In the whole job, also before this rank joined.
  std::uint64_t completed() const { return completed_; }

  const char* name() const override { return "all_gather"; }
  void on_view(const protocol::ViewChange& change) override;
  void on_messages(const protocol::Delivery& delivery) override;
  void on_ending(protocol::Ending ending) override;
  std::optional<protocol::Stall> stall() const override;
  bool has_state() const override { return true; }
  wire::Slice save() const override;
  void load(const wire::Slice& state) override;

 private:
  /// A part is a zero byte and then the payload. An empty one stands for a rank in shutdown.
  using Parts = std::list<wire::Slice>;

  void stand_in_for(const Parts& parts, protocol::Generation cause);
  void complete();

  Listener& listener_;
  std::shared_ptr<const protocol::Layout> layout_;
  std::map<int, Parts> parts_;  // of the open gathers, by rank; none is empty
  /// One for each open gather that this rank has sent a part to; nothing if that was no call.
  std::list<std::optional<protocol::Generation>> own_;
  std::uint64_t completed_ = 0;
  std::uint64_t parts_received_ = 0;
  bool in_shutdown_ = false;
};

}  // namespace skipring::features::gather
