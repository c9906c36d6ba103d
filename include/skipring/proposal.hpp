#pragma once

#include <skipring/detail/duration.hpp>
#include <skipring/message.hpp>

#include <chrono>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace skipring {

/// Names a proposal for the life of its service.
struct ProposalId {
  int origin;
  std::uint64_t number;
  auto operator<=>(const ProposalId&) const = default;
};

struct ProposalOptions {
  /// Proposals with the same non-empty key are judged one after the other, in the agreed order.
  std::string key{};
  /// Ends the proposal as `timed_out` if it is still undecided this long after submission.
  detail::OptionalDuration timeout{};
};

/// What a judge is shown.
class SKIPRING_API Proposal : public Content {
 public:
  ProposalId id() const noexcept { return {origin(), number_}; }
  std::string_view key() const noexcept { return key_.text(); }

 private:
  friend struct detail::Access;
  std::uint64_t number_ = 0;
  detail::SharedBytes key_;
};

/// A judge's answer.
class Vote {
 public:
  /// Only a real bool converts, so that `return -1;` cannot approve.
  template <std::same_as<bool> B>
  Vote(B approve) : approves_(approve) {}

  /// Approves, and adds `value` to the decision's tally.
  static Vote approve(std::int64_t value) {
    Vote vote(true);
    vote.value_ = value;
    return vote;
  }
  /// Vetoes; every rank sees `reason` in the decision. It is cut after 64 KiB.
  static Vote reject(std::string reason) {
    Vote vote(false);
    vote.reason_ = std::move(reason);
    return vote;
  }

  bool approves() const noexcept { return approves_; }
  std::optional<std::int64_t> value() const noexcept { return value_; }
  std::string_view reason() const noexcept { return reason_; }

 private:
  bool approves_;
  std::optional<std::int64_t> value_;
  std::string reason_;
};

enum class Outcome {
  approved,   ///< every judge approved
  rejected,   ///< a judge vetoed or threw
  timed_out,  ///< ProposalOptions::timeout ran out first
  failed,     ///< a change of view cut it short; it may be submitted again
};

/// The values that the votes carried; all zero if none did. The sum wraps around on overflow.
struct Tally {
  int count;
  std::int64_t min, max, sum;
};

/// How a proposal ended: the same on every rank.
class SKIPRING_API Decision : public Proposal {
 public:
  Decision() = default;

  Outcome outcome() const noexcept { return outcome_; }
  bool approved() const noexcept { return outcome_ == Outcome::approved; }
  /// If approved, its place in the agreed order: 0, 1, 2 ...
  std::uint64_t sequence() const noexcept { return sequence_; }
  /// If approved, the values that the votes carried.
  Tally tally() const noexcept { return tally_; }
  /// If rejected, the rank whose veto decided; else -1.
  int rejected_by() const noexcept { return rejected_by_; }
  /// If rejected, what that rank's judge said.
  std::string_view reason() const noexcept { return reason_.text(); }

 private:
  friend struct detail::Access;
  Outcome outcome_ = Outcome::failed;
  int rejected_by_ = -1;
  std::uint64_t sequence_ = 0;
  Tally tally_{};
  detail::SharedBytes reason_;
};

}  // namespace skipring
