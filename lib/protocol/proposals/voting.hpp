// A proposal's way down its origin's tree, and the way of stamps and votes back up. Stamps, places
// and plain approvals cover a run of an origin's proposals at a time.
//
// Invariants: only the origin places and decides, and both are in its stream before the view can
// end, so ranks that have the same part of a stream know the same. Stamps and places never wait for
// a judge.
#pragma once

#include "protocol/proposals/table.hpp"
#include "protocol/streams/sender.hpp"

#include <functional>

namespace skipring::protocol {

class Voting : private ProposalTable::Listener {
 public:
  Voting(Context& context, Sender& sender,
         std::function<void(const ProposalState&)> resize_decided);

  ProposalTable& table() { return table_; }
  const ProposalTable& table() const { return table_; }

  std::uint64_t next_number() const { return next_number_; }
  /// It opens when the other ranks have room for it.
  void propose(ProposalRequest request, Generation cause);
  void judged(ProposalId id, const Vote& vote);
  void reported(ProposalId id);
  Time next_deadline() const { return deadlines_.empty() ? never : deadlines_.front().first; }
  /// Ends the proposals whose time is up, and opens those that may.
  void advance(Time now);
  /// Sends the runs of approvals that have gathered.
  void send_runs();

  /// Takes a delivery of the proposal channel or of the payload channel.
  void on_delivery(const Delivery& delivery);
  void on_stamp(int from, const Stamp& stamp);
  void on_approvals(int from, const Approvals& approvals);
  void on_vote(int from, const SubtreeVote& vote);

  /// While held, new proposals wait instead of opening.
  void set_held(bool held);
  /// Whether every proposal that this rank has opened has its verdict.
  bool drained() const { return undecided_ == 0; }
  /// Until restart(), this rank places and decides nothing, and new proposals wait.
  void freeze();
  /// Ends the old view's proposals. Call it while the old roster is still the current one.
  void fail_open();
  /// `joined`: this process has just become a member.
  void restart(bool joined);
  /// This rank has left: the proposals that waited for the next view fail.
  void fail_waiting();

  /// Those in the table, and this rank's own that wait to open.
  std::size_t unfinished() const { return table_.size() + waiting_.size(); }

 private:
  /// What this rank keeps about one origin in this view. Each position is a proposal's number, and
  /// stands for all before it.
  struct Origin {
    const Tree* tree = nullptr;
    std::uint64_t first = 0;
    std::uint64_t opened = 0;
    std::vector<std::uint64_t> stamped;  ///< by each child's subtree
    std::uint64_t stamps_passed = 0;
    std::uint64_t latest_stamp = 0;
    std::uint64_t placed = 0;
    Approvals run{};  ///< that this subtree has yet to pass on, or the origin to announce
    // Large payloads and their openings come on two streams, either of which may lead.
    std::list<ProposalId> lacking_payloads;
  };

  void approve_at_once(ProposalState& proposal) override;
  void resize_decided(const ProposalState& resize) override { resize_decided_(resize); }

  void open_waiting();
  void open(std::unique_ptr<ProposalState> proposal);
  ProposalState& begin(std::unique_ptr<ProposalState> proposal);
  Origin& origin_of(ProposalId last);
  void on_notice(int rank, wire::Reader& notice, const Slice& owner);
  void on_opening(ProposalId id, wire::Reader& notice, const Slice& owner);
  void on_verdict(ProposalId id, Verdict verdict);
  void match_payloads(int rank);
  void pass_stamps(int rank, Origin& origin);
  bool place(int rank, Origin& origin, std::uint64_t end, std::uint64_t time);
  void pass_approval(ProposalState& proposal);
  void pass_vote(ProposalState& proposal, Verdict verdict);
  void send_run(Origin& origin);
  void expire(std::uint64_t number);
  ProposalState* own_undecided(std::uint64_t number) const;
  void forget_deadlines();
  void end_unopened(ProposalState& proposal, Outcome outcome);
  wire::Writer& begin_notice(Notice notice, std::uint64_t number);
  void announce();

  Context& context_;
  Sender& sender_;
  std::function<void(const ProposalState&)> resize_decided_;
  ProposalTable table_;
  std::map<int, Origin> origins_;
  std::map<int, std::list<Slice>> early_payloads_;
  std::vector<Origin*> with_runs_;
  std::uint64_t next_number_;
  std::size_t undecided_ = 0;
  /// A heap, with proposals' numbers. Those that have been decided are thrown out now and then.
  std::vector<std::pair<Time, std::uint64_t>> deadlines_;
  std::deque<std::unique_ptr<ProposalState>> waiting_;
  bool held_ = false;
  bool frozen_ = false;
  wire::Writer notice_;
};

}  // namespace skipring::protocol
