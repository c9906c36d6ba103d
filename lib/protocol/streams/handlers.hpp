// The messages of channels that have a handler, from their arrival until it has returned.
//
// Invariants: a channel's handler has one run of deliveries at a time; and none runs for a message
// before the callbacks of that message's view have.
#pragma once

#include "protocol/context.hpp"

#include <deque>
#include <map>

namespace skipring::protocol {

class Handlers {
 public:
  explicit Handlers(Context& context) : context_(context) {}

  void add(Delivery delivery);
  /// Starts the handlers that are due.
  void advance();
  void handled(int channel);
  bool is_full(int channel) const;

  /// Lets the messages of rosters up to `epoch` be handled.
  void admit(std::uint64_t epoch) { admitted_below_ = epoch + 1; }
  /// For a rank that joins: its state covers the broadcasts before `epoch`, but not the sends.
  void skip_to(std::uint64_t epoch);
  bool has_before(std::uint64_t epoch) const;
  /// A channel whose handler is running.
  std::optional<int> running() const;

 private:
  struct Pending {
    Delivery delivery;
    std::uint64_t epoch;
  };
  struct Channel {
    std::deque<Pending> pending;
    std::size_t running = 0;  ///< how many of the first the handler has
    std::uint64_t charge = 0;
  };

  void retire(Channel& channel, const Pending& done);

  Context& context_;
  std::map<int, Channel> channels_;
  std::uint64_t admitted_below_ = 0;
};

}  // namespace skipring::protocol
