#pragma once

#include "protocol/feature.hpp"
#include "protocol/streams/sender.hpp"
#include "protocol/watchdog.hpp"

namespace skipring::protocol {

/// A process's features: it gives each its channel and its events, and brings the state of those
/// that have one to a rank that joins.
class Features {
 public:
  /// All processes list the same kinds in the same order. They must outlive this object.
  Features(Context& context, Sender& sender, std::span<Feature* const> features);
  ~Features();

  /// `has_state`: else this rank is joining, and load() is yet to come.
  void enter(const ViewChange& change, bool has_state);
  std::vector<Slice> save() const;
  void load(const std::vector<Slice>& states);

  void deliver(Delivery delivery);
  void on_ending(Ending ending);
  bool ready_for_resize(const View& next);
  void before_resize(const View& next);
  void advance(Time now);
  Time next_deadline() const;
  std::vector<Watchdog::Wait> waits() const;
  Lead follow(const Subject& subject) const;

  void start_handlers(std::uint64_t view);
  bool has_handlers_before(std::uint64_t view) const;
  bool runs_handler() const;

 private:
  class Seat;

  Context& context_;
  std::vector<std::unique_ptr<Seat>> seats_;
  std::optional<ViewChange> awaited_;  // the view whose state has yet to come
  std::vector<Delivery> early_;
};

}  // namespace skipring::protocol
