#include "protocol/proposals/state.hpp"

#include <bit>

namespace skipring::protocol {
namespace {

// Up to here, a key and a payload are worth joining in one buffer.
constexpr std::size_t joined_bytes = 1000;

}  // namespace

static_assert(sizeof(ProposalState) <= 88);

ProposalState::Details& ProposalState::details() {
  if (!details_) {
    details_ = std::make_unique<Details>();
    details_->verdict.outcome = outcome();  // a large payload may come after the verdict
  }
  return *details_;
}

std::string_view ProposalState::key() const {
  return key_bytes_ == key_apart ? details_->key.text() : bytes_.text().substr(0, key_bytes_);
}

Slice ProposalState::shared_key() const {
  if (key_bytes_ == 0) return {};
  return key_bytes_ == key_apart ? details_->key : wire::share(bytes_, wire::bytes_of(key()));
}

void ProposalState::set_content(Slice both, std::size_t key_bytes) {
  if (key_bytes >= key_apart) {
    return set_content(wire::share(both, both.bytes().first(key_bytes)),
                       wire::share(both, both.bytes().subspan(key_bytes)));
  }
  bytes_ = std::move(both);
  key_bytes_ = static_cast<std::uint16_t>(key_bytes);
}

void ProposalState::set_content(Slice key, Slice payload) {
  const std::size_t total = key.size() + payload.size();
  if (key.empty()) {
    set_content(std::move(payload), 0);
  } else if (total <= joined_bytes) {
    wire::Writer both(total);
    both.put_raw(key.bytes());
    both.put_raw(payload.bytes());
    set_content(both.finish(), key.size());
  } else {
    details().key = std::move(key);
    bytes_ = std::move(payload);
    key_bytes_ = key_apart;
  }
}

Verdict ProposalState::verdict() const { return details_ ? details_->verdict : Verdict{outcome()}; }

void ProposalState::add_to_tally(const PartialTally& tally) {
  if (tally.count != 0) details().verdict.tally.add(tally);
}

void ProposalState::decide(Verdict verdict) {
  decided_ = true;
  outcome_ = static_cast<std::uint8_t>(verdict.outcome);
  if (details_ || verdict.tally.count != 0 || verdict.outcome == Outcome::rejected) {
    verdict.reason = wire::compact(verdict.reason);
    details().verdict = std::move(verdict);
  }
}

void ProposalState::await_votes(std::size_t children) {
  awaited_ = children > near_children ? ~std::uint64_t{0} : (std::uint64_t{1} << children) - 1;
  for (std::size_t child = near_children; child < children; ++child) {
    details().far_children.insert(details().far_children.end(), child);
  }
}

void ProposalState::note_vote(std::size_t child) {
  const std::uint64_t bit = std::uint64_t{1} << std::min(child, near_children);
  const bool is_far = child >= near_children;
  if ((awaited_ & bit) == 0 || (is_far && details_->far_children.erase(child) == 0)) {
    throw wire::Malformed("a vote came twice");
  }
  if (!is_far || details_->far_children.empty()) awaited_ &= ~bit;
}

std::size_t ProposalState::first_missing_vote() const {
  const auto first = static_cast<std::size_t>(std::countr_zero(awaited_));
  return first < near_children ? first : *details_->far_children.begin();
}

std::uint64_t ProposalState::charge() const {
  constexpr std::uint64_t upkeep_bytes = 224, most_bytes = 256 << 10;
  return upkeep_bytes + std::min<std::uint64_t>(key().size() + payload().size(), most_bytes);
}

std::string name_of(const ProposalState& proposal) {
  constexpr std::size_t shown_key_bytes = 80;
  const ProposalId id = proposal.id();
  std::string name = "proposal " + std::to_string(id.origin) + "." + std::to_string(id.number);
  if (!proposal.key().empty()) {
    name += " (key \"" + std::string(proposal.key().substr(0, shown_key_bytes)) + "\")";
  }
  return name;
}

}  // namespace skipring::protocol
