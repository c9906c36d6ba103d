// What a rank keeps about one proposal. There may be millions, so the usual one is kept small.
#pragma once

#include "protocol/types.hpp"

#include <memory>
#include <set>

namespace skipring::protocol {

enum class ProposalKind : std::uint8_t {
  user,
  resize,  ///< takes a place in the order, but no judge sees it
};

/// A proposal as its origin submits it.
struct ProposalRequest {
  ProposalKind kind = ProposalKind::user;
  Slice key{};
  Slice payload{};
  Time deadline = never;
};

/// A tally that can travel and merge.
struct PartialTally {
  int count = 0;
  std::int64_t min = 0, max = 0, sum = 0;
  SKIPRING_FIELDS(count, min, max, sum)

  void add(const PartialTally& other) {
    if (other.count == 0) return;
    min = count == 0 ? other.min : std::min(min, other.min);
    max = count == 0 ? other.max : std::max(max, other.max);
    sum = wrapping_sum(sum, other.sum);
    count = wrapping_sum(count, other.count);
  }

 private:
  template <class T>
  static T wrapping_sum(T a, T b) {
    return static_cast<T>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  }
};

/// The vote of a subtree on its way up, or the origin's decision on its way down.
struct Verdict {
  Outcome outcome = Outcome::approved;
  PartialTally tally{};
  int rejected_by = -1;
  Slice reason{};
  SKIPRING_FIELDS(outcome, tally, rejected_by, reason)

  /// Such verdicts travel in runs.
  bool is_plain_approval() const { return outcome == Outcome::approved && tally.count == 0; }
};

/// Where one of a proposal's callbacks stands on this rank.
enum class Step : std::uint8_t { due, running, over };

/// Its id, key and payload do not change once a judge may see them, nor its verdict and sequence
/// once it is reported.
class ProposalState {
 public:
  ProposalState(ProposalId id, ProposalKind of_kind, Generation of_generation)
      : generation(of_generation), kind(of_kind), number_(id.number), origin_(id.origin) {}

  ProposalId id() const { return {origin_, number_}; }
  std::string_view key() const;
  Bytes payload() const { return bytes_.bytes().subspan(key_bytes_ == key_apart ? 0 : key_bytes_); }
  /// These two keep their bytes alive.
  Slice shared_key() const;
  Slice shared_payload() const { return wire::share(bytes_, payload()); }

  /// `both` is the key, and then the payload.
  void set_content(Slice both, std::size_t key_bytes);
  void set_content(Slice key, Slice payload);

  bool is_decided() const { return decided_; }
  bool is_approved() const { return decided_ && outcome() == Outcome::approved; }
  Outcome outcome() const { return static_cast<Outcome>(outcome_); }
  /// Until it is decided: an approval, with the tally so far.
  Verdict verdict() const;
  void add_to_tally(const PartialTally& tally);
  void decide(Verdict verdict);

  /// The votes of this rank's children, numbered as in the origin's tree.
  void await_votes(std::size_t children);
  /// Throws wire::Malformed unless it was awaited.
  void note_vote(std::size_t child);
  bool has_all_votes() const { return awaited_ == 0; }
  std::size_t first_missing_vote() const;

  /// About the memory that it takes. A large payload counts only in part, so that it leaves room
  /// for other proposals.
  std::uint64_t charge() const;

  const Generation generation;
  std::uint64_t time = 0;      ///< this rank's stamp, and then its place
  std::uint64_t sequence = 0;  ///< set when an approval is reported
  std::uint32_t epoch = 0;     ///< of the roster under which it was opened
  const ProposalKind kind;
  Step judging : 2 = Step::due;
  Step reporting : 2 = Step::due;
  bool has_payload : 1 = false;
  bool placed : 1 = false;
  bool in_order : 1 = false;  ///< it may yet be reported as approved
  bool is_own : 1 = false;
  bool own_future : 1 = false;  ///< it is this process's own, and its future is not settled
  bool approves : 1 = false;    ///< this rank's own judge
  bool voted : 1 = false;       ///< the subtree's vote has gone up

 private:
  static constexpr std::uint16_t key_apart = 0xffff;
  static constexpr std::size_t near_children = 63;  // the last bit stands for all the others

  /// What most proposals do without.
  struct Details {
    Slice key;
    Verdict verdict;
    std::set<std::size_t> far_children;
  };
  Details& details();

  bool decided_ = false;
  std::uint64_t number_;
  int origin_;
  std::uint16_t key_bytes_ = 0;
  std::uint8_t outcome_ = 0;
  Slice bytes_;
  std::uint64_t awaited_ = 0;
  std::unique_ptr<Details> details_;
};

/// "proposal 3.17", with its key if it has one.
std::string name_of(const ProposalState& proposal);

}  // namespace skipring::protocol
