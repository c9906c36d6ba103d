// A proposal's way down its origin's tree, and the way of stamps and votes back up.
//
// Invariants: only the origin places and decides, and it writes both to its stream before it acts
// on them, so ranks that have the same part of a stream know the same. Stamps and places never
// wait for a judge.
#pragma once

#include "protocol/docket.hpp"
#include "protocol/sender.hpp"

#include <functional>

namespace skipring::protocol {

class Voting : private Docket::Listener {
 public:
  Voting(Context& context, Sender& sender, std::function<void(const Case&)> resize_decided);

  Docket& docket() { return docket_; }
  const Docket& docket() const { return docket_; }

  std::uint64_t next_number() const { return next_number_; }
  void propose(Motion motion, Generation cause);
  void judged(ProposalId id, const Vote& vote);
  void reported(ProposalId id);
  Time next_deadline() const { return deadlines_.empty() ? never : deadlines_.begin()->first; }
  void expire(Time now);

  /// Takes a delivery of the proposal channel or of the payload channel.
  void on_delivery(const Delivery& delivery);
  void on_stamp(int from, const Stamp& stamp);
  void on_vote(int from, const SubtreeVote& vote);

  /// While held, new proposals wait instead of opening.
  void set_held(bool held);
  /// Whether every proposal that this rank has opened has its verdict.
  bool drained() const { return undecided_ == 0; }
  /// Until restart(), this rank places and decides nothing, and new proposals wait.
  void freeze() { frozen_ = true; }
  /// Ends the old view's proposals. Call it while the old roster is still the current one.
  void fail_open();
  /// `joined`: this process has just become a member.
  void restart(bool joined);
  /// This rank has left: the proposals that waited for the next view fail.
  void fail_waiting();

  bool idle() const {
    return docket_.idle() && waiting_.empty() && deadlines_.empty() && unmatched_.empty();
  }

 private:
  struct Waiting {
    Case proposal;
    Time deadline;
  };
  /// An origin's large payloads and their openings come on two streams, either of which may lead.
  struct Unmatched {
    std::list<ProposalId> openings;
    std::list<Slice> payloads;
  };

  void vote_at_once(Entry& entry, std::optional<std::int64_t> value) override;
  void resize_decided(const Case& resize) override { resize_decided_(resize); }

  void open(Case proposal, Time deadline, bool settled);
  void open_waiting();
  void begin_ballot(Entry& entry);
  void on_notice(int origin, wire::Reader& notice);
  void match_payloads(int origin);
  void pass_stamp(Entry& entry);
  void pass_vote(Entry& entry, Verdict verdict);
  void pass_approval(Entry& entry);
  void decide(Entry& entry, Verdict verdict);
  void end_unopened(Case& proposal, Outcome outcome);
  template <class T>
  void announce(Notice notice, ProposalId id, const T& value);

  Context& context_;
  Sender& sender_;
  std::function<void(const Case&)> resize_decided_;
  Docket docket_;
  std::uint64_t next_number_;
  std::size_t undecided_ = 0;
  std::set<std::pair<Time, std::uint64_t>> deadlines_;
  std::map<int, Unmatched> unmatched_;
  std::map<std::uint64_t, Waiting> waiting_;  // by number
  bool held_ = false;
  bool frozen_ = false;
  wire::Writer scratch_;
};

}  // namespace skipring::protocol
