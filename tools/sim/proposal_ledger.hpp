// Every proposal of a run, and what each process has done with it: P1 to P5, the order of
// callbacks in C1, and what V1, V3 and V5 say of proposals.
#pragma once

#include "audit.hpp"

namespace skipring::sim {

class ProposalLedger {
 public:
  enum class Stage : std::uint8_t { due, running, over };

  /// One process's dealings with one proposal.
  struct Dealings {
    Stage judging = Stage::due;
    Stage reporting = Stage::due;
    bool approves = false;
    std::int8_t verdict = -1;  ///< an index in Proposal::verdicts
    std::optional<std::int64_t> value;
    int wins_seen = 0;  ///< approvals of its key that had been applied when its judge began
  };

  struct Proposal {
    int origin = 0;  ///< a process
    std::string key{};
    bool is_claim = false;  ///< judges veto it once its key has a winner
    std::size_t size = 0;
    Time deadline = protocol::never;
    int vetoing_rank = -1;
    Work work{};
    // Set by the ledger.
    std::uint32_t number = 0;
    Milestone approvals_before{};
    std::vector<protocol::Verdict> verdicts{};  ///< more than one only if a witness is lost
    std::optional<std::uint64_t> view{};
    Time last_approval{};  ///< by a judge
    bool settled = false;
    int reports_begun = 0;
    std::vector<Dealings> dealings{};  ///< by process
  };

  /// The replicated state: the numbers of the approvals applied, in order.
  using Log = std::vector<std::uint32_t>;

  explicit ProposalLedger(Audit& audit) : audit_(audit) {}

  Proposal& submitted(ProposalId id, Proposal proposal);
  /// Also checks that the key and the payload are intact.
  Proposal& find(int process, const protocol::ProposalState& shown);

  void judge_began(int process, Proposal& proposal);
  /// What that process's judge says. A value is drawn if there is one to give.
  Vote judge_ended(int process, Proposal& proposal, Random& random);
  void judge_skipped(int process, Proposal& proposal);

  void report_queued(int process, const protocol::ProposalState& shown, bool runs_callback);
  void report_ended(int process, const protocol::ProposalState& shown);
  void settled(int process, const protocol::ProposalState& shown);

  /// Those of its own that the process has not finished with.
  std::size_t unfinished_of(int process);
  Log& log_of(int process) { return replicas_[process].log; }
  /// A rank that joins has loaded its state.
  void loaded(int process, Log log);
  void close(Totals& totals);

 private:
  struct Replica {
    Log log;
    std::uint64_t next_sequence = 0;
    std::map<std::string, std::uint32_t> key_holders;  ///< judged, and not yet reported
    std::map<int, std::uint32_t> last_approved;        ///< by origin
  };

  Dealings& dealings(Proposal& proposal, int process);
  int wins(int process, const std::string& key);
  bool has_winner_failed(int process, const std::string& key);
  void hear(int process, Proposal& proposal, const protocol::Verdict& verdict);
  void check_grounds(int process, Proposal& proposal, const protocol::Verdict& verdict);
  void check_order(int process, Proposal& proposal, std::uint64_t sequence);
  void check_complete(Proposal& proposal);

  Audit& audit_;
  std::deque<Proposal> proposals_;
  std::map<ProposalId, std::uint32_t> numbers_;
  std::unordered_map<int, Replica> replicas_;
  Milestone approvals_;
  /// By sequence: each proposal that some process put there, and the first to do so.
  std::map<std::uint64_t, std::map<std::uint32_t, int>> order_;
};

}  // namespace skipring::sim
