// The proposals that a rank knows of, and their one order, by Skeen's algorithm.
//
// Invariant: a proposal's slot starts at this rank's stamp and only ever moves later, to its place,
// and each new stamp is later than every place seen. So once the first slot of a queue is a place,
// nothing can still come before it. An origin's places never fall, so of its proposals only the
// oldest competes for the first slot.
#pragma once

#include "protocol/proposals/state.hpp"

#include <deque>
#include <map>

namespace skipring::protocol {

struct Slot {
  std::uint64_t time = 0;
  ProposalId id{};
  auto operator<=>(const Slot&) const = default;
};

inline Slot slot_of(const ProposalState& proposal) { return {proposal.time, proposal.id()}; }

class Order {
 public:
  explicit Order(std::uint64_t clock) : clock_(clock) {}

  /// Its number must follow the last of its origin and epoch.
  ProposalState& stamp(std::unique_ptr<ProposalState> proposal);
  void place(ProposalState& proposal, std::uint64_t time);
  /// It has been approved and released, or will never be approved.
  void leave(ProposalState& proposal);
  /// Its callbacks are over, so the next proposal of its key may be judged. Destroys it.
  void erase(ProposalState& proposal);

  ProposalState* find(ProposalId id) const;
  /// The first of those that may yet be approved.
  ProposalState* first() const { return heads_.empty() ? nullptr : heads_.begin()->proposal; }
  ProposalState* first_of(std::string_view key) const;
  /// By origin and number.
  std::vector<ProposalState*> all() const;
  std::size_t size() const { return size_; }

 private:
  /// A lane's first proposal in the order. It may change in place where that keeps the set sorted.
  struct Head {
    mutable Slot slot;
    mutable ProposalState* proposal;
    auto operator<=>(const Head& other) const { return slot <=> other.slot; }
  };
  using Heads = std::set<Head>;

  /// One origin's proposals under one roster, by number.
  struct Lane {
    std::uint64_t first = 0;
    std::deque<std::unique_ptr<ProposalState>> proposals;  ///< null where one has been erased
    std::size_t holes = 0;
    std::uint64_t head = 0;  ///< the number of the first that is in the order, or the next to come
    std::optional<Heads::iterator> entry;
  };
  using Lanes = std::map<std::pair<int, std::uint32_t>, Lane>;

  struct ByKey {
    using is_transparent = void;
    bool operator()(const ProposalState* a, const ProposalState* b) const {
      const int order = a->key().compare(b->key());
      return order != 0 ? order < 0 : slot_of(*a) < slot_of(*b);
    }
    bool operator()(const ProposalState* a, std::string_view key) const { return a->key() < key; }
  };

  Lanes::iterator lane_of(const ProposalState& proposal);
  void update_head(Lane& lane);

  std::uint64_t clock_;
  Lanes lanes_;
  mutable const Lanes::value_type* recent_ = nullptr;  // proposals come in runs of one origin
  Heads heads_;
  std::set<ProposalState*, ByKey> by_key_;
  /// Whose callbacks have taken so long that their lanes went on without them.
  std::map<ProposalId, std::unique_ptr<ProposalState>> stragglers_;
  std::size_t size_ = 0;
};

}  // namespace skipring::protocol
