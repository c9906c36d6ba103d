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
  if (!lane.head_slot) update_head(lane);
  if (!stamped.key().empty()) by_key_.insert(&stamped);
  ++size_;
  return stamped;
}

void Order::place(ProposalState& proposal, std::uint64_t time) {
  clock_ = std::max(clock_, time);
  proposal.placed = true;
  auto keyed = proposal.key().empty() ? decltype(by_key_)::node_type() : by_key_.extract(&proposal);
  proposal.time = time;
  by_key_.insert(std::move(keyed));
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
  auto node = lane.head_slot ? heads_.extract(*lane.head_slot) : decltype(heads_)::node_type();
  lane.head_slot.reset();
  if (head == nullptr) return;
  lane.head_slot = slot_of(*head);
  if (node.empty()) {
    heads_.emplace(*lane.head_slot, head);
  } else {
    node.key() = *lane.head_slot;
    node.mapped() = head;
    heads_.insert(std::move(node));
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
  if (lane.proposals.empty()) lanes_.erase(found);
}

Order::Lanes::iterator Order::lane_of(const ProposalState& proposal) {
  return lanes_.find({proposal.id().origin, proposal.epoch});
}

ProposalState* Order::find(ProposalId id) const {
  for (auto at = lanes_.lower_bound({id.origin, 0});
       at != lanes_.end() && at->first.first == id.origin; ++at) {
    const Lane& lane = at->second;
    if (id.number - lane.first < lane.proposals.size()) {
      return lane.proposals[id.number - lane.first].get();
    }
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
