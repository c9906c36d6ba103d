// The views of a run, and who went through them: V1, V2 and V4 to V6.
#pragma once

#include "message_ledger.hpp"
#include "proposal_ledger.hpp"

namespace skipring::sim {

class ViewLedger {
 public:
  explicit ViewLedger(Audit& audit) : audit_(audit) {}

  /// Also brings the process's standing up to date.
  void entered(int process, const protocol::ViewChange& change);
  /// The process has queued the callbacks of a view ...
  void barrier_reached(int process, const protocol::ViewBarrier& barrier);
  /// ... and runs them, with this replicated state.
  void passed(int process, std::uint64_t view, const ProposalLedger::Log& log,
              const MessageLedger::Handled& handled);

  /// Returns the token to give to the Node.
  std::uint64_t resize_requested(int process, int size);
  void resize_ended(int process, std::uint64_t token, const std::optional<Error>& error);
  bool is_over(std::uint64_t token) const { return resizes_[token].ended; }
  bool is_resize(std::uint64_t view) const { return views_[view].change.resized; }

  /// A fault has struck that may put so many live processes under suspicion.
  void doubts_raised(std::size_t count) { doubts_ += count; }
  /// Checks that no process was lost without need, once all have ended.
  void close(Totals& totals);

 private:
  struct Record {
    protocol::ViewChange change;
    std::uint64_t quiet_rounds;
    std::optional<ProposalLedger::Log> state{};
    std::optional<MessageLedger::Handled> handled{};
  };
  struct Resize {
    int process;
    int size;
    bool ended = false;
  };

  void check_succession(int process, const protocol::ViewChange& next);
  bool faults_were_survivable();
  /// Whether it had begun to leave when all ranks that were to stay died.
  bool is_stranded(int process);

  Audit& audit_;
  std::vector<Record> views_;  // by epoch
  std::vector<Resize> resizes_;
  std::size_t doubts_ = 0;
};

}  // namespace skipring::sim
