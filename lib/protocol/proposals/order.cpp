#include "protocol/proposals/order.hpp"

namespace skipring::protocol {
namespace {

constexpr std::size_t tolerated_holes = 16;

}  // namespace

ProposalState& Order::stamp(std::unique_ptr<ProposalState> proposal) {
  const ProposalId id = proposal->id();
  Lane& lane = lanes_[{id.origin, proposal->epoch}];
  if (lane.proposals.empty()) lane.first = lane.head = id.number;
  ProposalState& stamped = *lane.proposals.emplace_back(std::move(proposal));
  stamped.time = ++clock_;
  stamped.in_order = true;
  if (!lane.entry) update_head(lane);
  if (!stamped.key().empty()) by_key_.insert(&stamped);
  ++size_;
  return stamped;
}

void Order::place(ProposalState& proposal, std::uint64_t time) {
  clock_ = std::max(clock_, time);
  proposal.placed = true;
  if (proposal.key().empty()) {
    proposal.time = time;
  } else {
    auto keyed = by_key_.extract(&proposal);
    proposal.time = time;
    by_key_.insert(std::move(keyed));
  }
  Lane& lane = lane_of(proposal)->second;
  if (lane.head == proposal.id().number) update_head(lane);
}

void Order::leave(ProposalState& proposal) {
  if (!proposal.in_order) return;
  proposal.in_order = false;
  Lane& lane = lane_of(proposal)->second;
  if (lane.head == proposal.id().number) update_head(lane);
}

void Order::update_head(Lane& lane) {
  ProposalState* head = nullptr;
  for (; lane.head - lane.first < lane.proposals.size(); ++lane.head) {
    ProposalState* next = lane.proposals[lane.head - lane.first].get();
    if (next == nullptr || !next->in_order) continue;
    head = next;
    break;
  }
  if (!lane.entry) {
    if (head != nullptr) lane.entry = heads_.insert(Head{slot_of(*head), head}).first;
    return;
  }
  const Heads::iterator entry = *std::exchange(lane.entry, std::nullopt);
  if (head == nullptr) {
    heads_.erase(entry);
    return;
  }
  // A slot only moves later, and in a run of one origin's proposals it mostly stays the first.
  const Head moved{slot_of(*head), head};
  const auto after = std::next(entry);
  if (*entry <= moved && (after == heads_.end() || moved < *after)) {
    entry->slot = moved.slot;
    entry->proposal = head;
    lane.entry = entry;
  } else {
    auto node = heads_.extract(entry);
    node.value() = moved;
    lane.entry = heads_.insert(std::move(node)).position;
  }
}

void Order::erase(ProposalState& proposal) {
  leave(proposal);
  if (!proposal.key().empty()) by_key_.erase(&proposal);
  --size_;
  const ProposalId id = proposal.id();
  if (const auto straggler = stragglers_.find(id); straggler != stragglers_.end()) {
    stragglers_.erase(straggler);
    return;
  }

  const auto found = lane_of(proposal);
  Lane& lane = found->second;
  lane.proposals[id.number - lane.first].reset();
  ++lane.holes;
  for (; lane.first != lane.head; ++lane.first, lane.proposals.pop_front()) {
    std::unique_ptr<ProposalState>& front = lane.proposals.front();
    if (!front) {
      --lane.holes;
    } else if (2 * lane.holes > lane.proposals.size() + tolerated_holes) {
      const ProposalId late = front->id();
      stragglers_.emplace(late, std::move(front));
    } else {
      break;
    }
  }
  if (!lane.proposals.empty()) return;
  lanes_.erase(found);
  recent_ = nullptr;
}

Order::Lanes::iterator Order::lane_of(const ProposalState& proposal) {
  return lanes_.find({proposal.id().origin, proposal.epoch});
}

ProposalState* Order::find(ProposalId id) const {
  const auto holds = [id](const Lanes::value_type& lane) {
    return lane.first.first == id.origin &&
           id.number - lane.second.first < lane.second.proposals.size();
  };
  if (recent_ != nullptr && holds(*recent_)) {
    return recent_->second.proposals[id.number - recent_->second.first].get();
  }
  for (auto at = lanes_.lower_bound({id.origin, 0});
       at != lanes_.end() && at->first.first == id.origin; ++at) {
    if (!holds(*at)) continue;
    recent_ = &*at;
    return at->second.proposals[id.number - at->second.first].get();
  }
  const auto straggler = stragglers_.find(id);
  return straggler == stragglers_.end() ? nullptr : straggler->second.get();
}

ProposalState* Order::first_of(std::string_view key) const {
  const auto first = by_key_.lower_bound(key);
  return first != by_key_.end() && (*first)->key() == key ? *first : nullptr;
}

std::vector<ProposalState*> Order::all() const {
  std::vector<ProposalState*> all;
  all.reserve(size_);
  for (const auto& [id, straggler] : stragglers_) all.push_back(straggler.get());
  for (const auto& [key, lane] : lanes_) {
    for (const auto& proposal : lane.proposals) {
      if (proposal) all.push_back(proposal.get());
    }
  }
  if (!stragglers_.empty()) std::ranges::sort(all, {}, &ProposalState::id);
  return all;
}

}  // namespace skipring::protocol
