#pragma once

#include "protocol/node.hpp"
#include "runtime/gate.hpp"

namespace skipring::runtime {

class InboxBase;

/// Where this rank stands in the rounds of pop_until_quiet().
class QuietRounds {
 public:
  QuietRounds(Gate& gate, protocol::Node& node) : gate_(gate), node_(node) {}

  /// The one thread of this rank that is in pop_until_quiet().
  class Waiter {
   public:
    explicit Waiter(QuietRounds& rounds);
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter() { rounds_.has_waiter_ = false; }

    /// Whether its round has ended. Throws if the ranks waited on different inboxes.
    bool take_end();
    /// Counts as idle, and waits, until the round ends or `inbox` has more than `arrivals`.
    void wait(const InboxBase& inbox, std::uint64_t arrivals);

   private:
    QuietRounds& rounds_;
  };

  // The progress thread; see protocol::EndingHost.
  std::optional<int> awaited_inbox() const;
  void end_round(bool mismatch);

 private:
  Gate& gate_;
  protocol::Node& node_;
  std::atomic<bool> has_waiter_ = false;
  std::atomic<std::uint64_t> ended_ = 0;  // as in protocol::Wave::round()
  std::uint64_t returned_ = 0;            // the waiter's: what the application has been told of

  // The progress thread's.
  const InboxBase* awaited_ = nullptr;
  std::uint64_t awaited_arrivals_ = 0;
};

}  // namespace skipring::runtime
