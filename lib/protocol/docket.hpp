// When each proposal that this rank knows of is judged and reported.
//
// Invariants: approvals are reported in the agreed order; a keyed proposal is judged, and its veto
// reported, only when it has its place and is the first of its key; and no callback runs for a
// proposal before the callbacks of its view have.
#pragma once

#include "protocol/context.hpp"
#include "protocol/order.hpp"
#include "protocol/subtree.hpp"

#include <unordered_map>

namespace skipring::protocol {

/// Where one of a proposal's callbacks stands on this rank.
enum class Step : std::uint8_t { due, running, over };

/// The stamps and votes of this rank's subtree, while it collects them.
struct Ballot {
  const Tree* tree = nullptr;  ///< null once the verdict is known
  std::size_t stamps_missing = 0;
  std::uint64_t latest_stamp = 0;
  Awaited votes;
  Count tally;
  bool approves = false;  ///< this rank's own judge
  bool voted = false;     ///< the subtree's vote has gone up
  Time deadline = never;
};

struct Entry : Case {
  std::uint64_t epoch = 0;
  Slot slot;
  bool has_payload = false;
  bool placed = false;
  bool own_future = false;  ///< it is this process's own, and its future is not settled
  Step judging = Step::due;
  Step reporting = Step::due;
  Ballot ballot;
};

class Docket {
 public:
  /// What the docket hands back to the protocols around it.
  class Listener {
   public:
    /// This rank's own vote, where no judge had to run.
    virtual void vote_at_once(Entry& entry, std::optional<std::int64_t> value) = 0;
    /// A resize has reached its turn in the order, or has failed.
    virtual void resize_decided(const Case& resize) = 0;

   protected:
    ~Listener() = default;
  };

  Docket(Context& context, Listener& listener);

  Entry* find(ProposalId id);
  const Entry* find(ProposalId id) const;
  /// Stamps a new proposal. Throws wire::Malformed if it is not new.
  Entry& add(Case proposal);
  void place(Entry& entry, std::uint64_t time);
  void set_verdict(Entry& entry, Verdict verdict);
  /// Something about the entry has changed; advance() will look at it.
  void touch(const Entry& entry) { touched_.push_back(entry.id); }
  /// Starts all callbacks that are due, and drops the entries that are over.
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

  std::size_t size() const { return entries_.size(); }
  bool idle() const { return entries_.empty() && order_.empty(); }
  /// The oldest entry of one origin, or of `everyone`.
  std::optional<ProposalId> oldest(int origin) const;
  /// Whom to ask about an entry.
  Lead refer_to(ProposalId id) const;
  Lead follow(ProposalId id) const;

 private:
  struct IdHash {
    std::size_t operator()(ProposalId id) const noexcept {
      return id.number + static_cast<std::uint64_t>(id.origin) * 0x9e3779b97f4a7c15U;
    }
  };

  bool admitted(const Entry& entry) const { return entry.epoch < admitted_below_; }
  bool has_turn(const Entry& entry) const;
  void step(Entry& entry);
  void start_judge(Entry& entry);
  void report(Entry& entry);
  void release_approvals();
  void drop(Entry& entry);
  void touch_first_of(std::string_view key);
  std::vector<ProposalId> ids() const;

  Context& context_;
  Listener& listener_;
  std::unordered_map<ProposalId, Entry, IdHash> entries_;
  Order order_;
  std::vector<ProposalId> touched_;
  std::map<std::uint64_t, std::size_t> per_epoch_;
  std::uint64_t admitted_below_ = 0;
  std::uint64_t sequence_ = 0;
};

/// "proposal 3.17", with its key if it has one.
std::string name_of(const Case& proposal);

}  // namespace skipring::protocol
