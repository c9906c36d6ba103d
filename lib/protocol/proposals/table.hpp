// When each proposal that this rank knows of is judged and reported.
//
// Invariants: approvals are reported in the agreed order; a keyed proposal is judged, and its veto
// reported, only when it has its place and is the first of its key; and no callback runs for a
// proposal before the callbacks of its view have.
#pragma once

#include "protocol/context.hpp"
#include "protocol/proposals/order.hpp"

namespace skipring::protocol {

class ProposalTable {
 public:
  /// What the table hands back to the protocols around it.
  class Listener {
   public:
    /// This rank approves, and no judge had to run.
    virtual void approve_at_once(ProposalState& proposal) = 0;
    /// A resize has reached its turn in the order, or has failed.
    virtual void resize_decided(const ProposalState& resize) = 0;

   protected:
    ~Listener() = default;
  };

  ProposalTable(Context& context, Listener& listener);

  ProposalState* find(ProposalId id) const { return order_.find(id); }
  /// Stamps a new proposal, which has its key.
  ProposalState& add(std::unique_ptr<ProposalState> proposal);
  void set_payload(ProposalState& proposal, Slice payload);
  void place(ProposalState& proposal, std::uint64_t time);
  void set_verdict(ProposalState& proposal, Verdict verdict);
  /// Something about the proposal has changed; advance() will look at it.
  void touch(const ProposalState& proposal) { touched_.push_back(proposal.id()); }
  /// Starts all callbacks that are due, and drops the proposals that are over.
  void advance();

  /// The view has ended: what has no verdict fails.
  void fail_open();
  /// Lets the callbacks of the proposals of rosters up to `epoch` run.
  void admit(std::uint64_t epoch);
  /// For a rank that joins: its state covers all before `epoch`, and `sequence` approvals.
  void skip_to(std::uint64_t epoch, std::uint64_t sequence);
  bool has_before(std::uint64_t epoch) const {
    return !per_epoch_.empty() && per_epoch_.begin()->first < epoch;
  }
  std::uint64_t next_sequence() const { return sequence_; }

  std::size_t size() const { return order_.size(); }
  /// Whether other ranks should open no more for now.
  bool is_full() const { return foreign_charge_ > context_.config.proposal_limit_bytes; }
  /// The oldest proposal of one origin, or of `everyone`.
  std::optional<ProposalId> oldest(int origin) const;
  /// Whom to ask about a proposal.
  Lead refer_to(ProposalId id) const;
  Lead follow(ProposalId id) const;

 private:
  bool admitted(const ProposalState& proposal) const { return proposal.epoch < admitted_below_; }
  bool has_turn(const ProposalState& proposal) const;
  std::uint64_t foreign_charge_of(const ProposalState& proposal) const;
  void step(ProposalState& proposal);
  void start_judge(ProposalState& proposal);
  void report(ProposalState& proposal);
  void release_approvals();
  void drop(ProposalState& proposal);
  void touch_first_of(std::string_view key);

  Context& context_;
  Listener& listener_;
  Order order_;
  std::vector<ProposalId> touched_;
  std::map<std::uint64_t, std::size_t> per_epoch_;
  std::uint64_t admitted_below_ = 0;
  std::uint64_t sequence_ = 0;
  std::uint64_t foreign_charge_ = 0;
};

}  // namespace skipring::protocol
