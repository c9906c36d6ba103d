// Every message of a run, and who has it: M1 to M3, M5, and what V1 and V3 say of messages.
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
    std::size_t index = 0;  ///< in its stream
    std::uint64_t sent_in_view = 0;
    bool may_wait = false;  ///< for the view after
    std::optional<std::uint64_t> delivered_in_view{};
    int first_receiver = -1;
    std::vector<bool> received{};  ///< by process
  };

  explicit MessageLedger(Audit& audit) : audit_(audit) {}

  /// Returns the payload to send.
  std::vector<std::byte> sent(Message message);
  const Message& delivered(int process, const protocol::Delivery& delivery, protocol::Bytes bytes);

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

  bool is_owed(const Message& message, int process);

  Audit& audit_;
  std::deque<Message> messages_;
  std::map<std::tuple<int, int, int>, Stream> streams_;        // by origin, channel and destination
  std::map<std::tuple<int, int, int>, std::uint32_t> latest_;  // by origin, channel and receiver
  std::map<int, std::size_t> flushed_below_;                   // by origin
};

}  // namespace skipring::sim
