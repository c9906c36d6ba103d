#pragma once

#include "runtime/context.hpp"
#include "runtime/inbox_queue.hpp"

#include <set>

namespace skipring::runtime {

/// Proposals' futures, judges and decisions.
class Proposals final : public protocol::ProposalHost {
 public:
  Proposals(const Context& context, protocol::Node& node);

  // Any thread.
  Future<Decision> submit(protocol::ProposalRequest request);
  InboxQueue<Decision>& decisions() { return decisions_; }

  // The progress thread.
  void take(NewProposal& proposal, Generation cause);
  void abandon_futures();

 private:
  using State = protocol::ProposalState;
  struct Own {
    Promise promise;
    Clock::time_point submitted;
  };

  void judge(const State& proposal) override;
  void skip_judge(ProposalId id) override { set_skipped(id, true); }
  bool report(const State& proposal) override;
  void settle(const State& proposal) override { resolve_own(proposal); }

  // On a callback's thread.
  void run_judge(const State& proposal);
  Vote ask_judge(const State& proposal);
  void run_on_decision(const State& proposal);
  bool is_skipped(ProposalId id);

  void judged(const State& proposal, const Vote& vote);
  void set_skipped(ProposalId id, bool skipped);
  void publish(const State& proposal);
  void resolve_own(const State& proposal);

  const Context context_;
  protocol::Node& node_;
  InboxQueue<Decision> decisions_;
  std::deque<Own> own_;  // by number, from `first_own_`; no promise where none is owed
  std::uint64_t first_own_ = 0;

  std::atomic<std::size_t> skipped_count_ = 0;
  std::mutex skipping_;
  std::set<ProposalId> skipped_;
};

}  // namespace skipring::runtime
