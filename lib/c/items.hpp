// The read-only structs that C is handed. Each points into its own members, so none is copied.
#pragma once

#include <skipring/skipring.h>
#include <skipring/proposal.hpp>
#include <skipring/view.hpp>

#include <memory>
#include <string>
#include <utility>

namespace skipring::c {

struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

class MessageItem : public skipring_message, Pinned {
 public:
  explicit MessageItem(Message message) : skipring_message{}, message_(std::move(message)) {
    data = message_.bytes().data();
    size = message_.bytes().size();
    origin = message_.origin();
    is_broadcast = message_.is_broadcast();
  }

 private:
  Message message_;
};

class ProposalItem : public skipring_proposal, Pinned {
 public:
  explicit ProposalItem(const Proposal& proposal)
      : skipring_proposal{}, content_(proposal), key_(proposal.key()) {
    data = content_.bytes().data();
    size = content_.bytes().size();
    origin = proposal.origin();
    number = proposal.id().number;
    key = key_.c_str();
    key_size = key_.size();
  }

 private:
  Content content_;
  std::string key_;
};

class DecisionItem : public skipring_decision, Pinned {
 public:
  explicit DecisionItem(const Decision& decision)
      : skipring_decision{}, proposal_(decision), reason_(decision.reason()) {
    static_assert(static_cast<int>(Outcome::failed) == SKIPRING_FAILED);
    proposal = &proposal_;
    outcome = static_cast<skipring_outcome>(decision.outcome());
    sequence = decision.sequence();
    tally_count = decision.tally().count;
    tally_min = decision.tally().min;
    tally_max = decision.tally().max;
    tally_sum = decision.tally().sum;
    rejected_by = decision.rejected_by();
    reason = reason_.c_str();
    reason_size = reason_.size();
  }

 private:
  ProposalItem proposal_;
  std::string reason_;
};

class ViewItem : public skipring_view, Pinned {
 public:
  explicit ViewItem(View view) : skipring_view{}, view_(std::move(view)) {
    epoch = view_.epoch;
    members = view_.members.data();
    member_count = view_.members.size();
    joined = view_.joined.data();
    joined_count = view_.joined.size();
    left = view_.left.data();
    left_count = view_.left.size();
  }

 private:
  View view_;
};

// The caller owns these until it passes them to their ..._free() function.
inline const skipring_message* hand_out(Message message) {
  return std::make_unique<MessageItem>(std::move(message)).release();
}
inline const skipring_decision* hand_out(const Decision& decision) {
  return std::make_unique<DecisionItem>(decision).release();
}
inline const skipring_view* hand_out(View view) {
  return std::make_unique<ViewItem>(std::move(view)).release();
}

}  // namespace skipring::c
