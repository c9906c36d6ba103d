// The read-only structs that C is handed. Each points into its own members, so none is copied.
#pragma once

#include <skipring/skipring.h>
#include <skipring/proposal.hpp>
#include <skipring/view.hpp>

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace skipring::c {

struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

/// Shows a message that outlives it, and so copies nothing.
class LentMessage : public skipring_message, Pinned {
 public:
  explicit LentMessage(const Message& message)
      : skipring_message{.data = message.bytes().data(),
                         .size = message.bytes().size(),
                         .origin = message.origin(),
                         .is_broadcast = message.is_broadcast(),
                         .epoch = message.epoch()},
        shown_(&message) {}

  const Message& shown() const { return *shown_; }

 private:
  const Message* shown_;
};

struct KeptMessage {
  Message kept;
};

class MessageItem : KeptMessage, public LentMessage {
 public:
  explicit MessageItem(Message message) : KeptMessage{std::move(message)}, LentMessage(kept) {}
};

class ProposalItem : public skipring_proposal, Pinned {
 public:
  /// `proposal` must outlive it.
  explicit ProposalItem(const Proposal& proposal) : skipring_proposal{}, key_(proposal.key()) {
    data = proposal.bytes().data();
    size = proposal.bytes().size();
    origin = proposal.origin();
    number = proposal.id().number;
    key = key_.c_str();
    key_size = key_.size();
  }

 private:
  std::string key_;
};

class DecisionItem : public skipring_decision, Pinned {
 public:
  explicit DecisionItem(Decision decision)
      : skipring_decision{},
        decision_(std::move(decision)),
        proposal_(decision_),
        reason_(decision_.reason()) {
    static_assert(static_cast<int>(Outcome::failed) == SKIPRING_FAILED);
    proposal = &proposal_;
    outcome = static_cast<skipring_outcome>(decision_.outcome());
    sequence = decision_.sequence();
    tally_count = decision_.tally().count;
    tally_min = decision_.tally().min;
    tally_max = decision_.tally().max;
    tally_sum = decision_.tally().sum;
    rejected_by = decision_.rejected_by();
    reason = reason_.c_str();
    reason_size = reason_.size();
  }

  const Decision& shown() const { return decision_; }

 private:
  Decision decision_;
  ProposalItem proposal_;
  std::string reason_;
};

class GatheredItem : public skipring_gathered, Pinned {
 public:
  explicit GatheredItem(std::vector<Content> contents)
      : skipring_gathered{}, contents_(std::move(contents)) {
    for (const Content& content : contents_) {
      parts_.push_back({content.bytes().data(), content.bytes().size(), content.origin()});
    }
    for (const skipring_part& part : parts_) addresses_.push_back(&part);
    parts = addresses_.data();
    count = addresses_.size();
  }

 private:
  std::vector<Content> contents_;
  std::vector<skipring_part> parts_;
  std::vector<const skipring_part*> addresses_;  ///< so that skipring_part may grow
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
inline const skipring_decision* hand_out(Decision decision) {
  return std::make_unique<DecisionItem>(std::move(decision)).release();
}
inline const skipring_gathered* hand_out(std::vector<Content> contents) {
  return std::make_unique<GatheredItem>(std::move(contents)).release();
}
inline const skipring_view* hand_out(View view) {
  return std::make_unique<ViewItem>(std::move(view)).release();
}

}  // namespace skipring::c
