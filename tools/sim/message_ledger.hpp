// Every message of a run, and who has it: M1 to M3, M5, and what H1, H2, V1 and V3 say of them.
#pragma once

#include "audit.hpp"

#include <tuple>

namespace skipring::sim {

/// A payload that begins with `number`, as far as that fits, and differs from all others after it.
std::vector<std::byte> payload_of(std::uint32_t number, std::size_t size);

class MessageLedger {
 public:
  struct Message {
    int origin = 0;  ///< a process
    protocol::Address to{};
    std::size_t size = 0;
    Work work{};
    bool limited = false;  ///< it had to fit the window
    // Set by the ledger.
    std::uint32_t number = 0;
    std::size_t index = 0;  ///< in its stream
    std::uint64_t sent_in_view = 0;
    bool may_wait = false;  ///< for the view after
    std::optional<std::uint64_t> delivered_in_view{};
    int first_receiver = -1;
    std::vector<bool> received{};  ///< by process
  };

  /// The state that handlers build: the numbers of the `to_self` broadcasts, ascending.
  using Handled = std::vector<std::uint32_t>;

  explicit MessageLedger(Audit& audit) : audit_(audit) {}

  /// Returns the payload to send.
  std::vector<std::byte> sent(Message message);
  /// It has reached an inbox, or its handler is running.
  const Message& delivered(int process, const protocol::Delivery& delivery, protocol::Bytes bytes);
  Handled& handled_by(int process) { return handled_[process]; }
  /// Of `first`, and the limited messages that its origin has sent since on its channel to `rank`.
  std::uint64_t charge_from(const Message& first, int rank) const;

  /// What a flush that begins now will pass to flushed().
  std::size_t mark() const { return messages_.size(); }
  void flushed(int process, std::size_t mark);

  /// Checks that nothing is missing, once all processes have ended.
  void close();
  std::size_t count() const { return messages_.size(); }

 private:
  struct Stream {
    std::vector<std::uint32_t> numbers;
    std::unordered_map<int, std::size_t> next;  ///< the index that each receiver expects
  };

  bool is_handled(int channel) const { return audit_.plan().config.handled_channels[channel]; }
  bool builds_state(const Message& message) const {
    return message.to.to_self && is_handled(message.to.channel);
  }
  void check_view(int process, Message& message, const protocol::Delivery& delivery);
  void check_state(int process);
  bool is_owed(const Message& message, int process);

  Audit& audit_;
  std::deque<Message> messages_;
  std::map<int, Handled> handled_;                             // by process
  std::map<std::tuple<int, int, int>, Stream> streams_;        // by origin, channel and destination
  std::map<std::tuple<int, int, int>, std::uint32_t> latest_;  // by origin, channel and receiver
  std::map<int, std::size_t> flushed_below_;                   // by origin
};

}  // namespace skipring::sim
