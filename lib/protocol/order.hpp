// One order of proposals on all ranks, by Skeen's algorithm.
//
// Invariant: a proposal's slot starts at this rank's stamp and only ever moves later, to its place,
// and each new stamp is later than every place seen. So once the first slot of a queue is a place,
// nothing can still come before it.
#pragma once

#include "protocol/types.hpp"

#include <map>
#include <set>
#include <string>

namespace skipring::protocol {

struct Slot {
  std::uint64_t time = 0;
  ProposalId id{};
  auto operator<=>(const Slot&) const = default;
};

/// The queue of all proposals that may yet be approved, and one queue for each key in use.
class Order {
 public:
  explicit Order(std::uint64_t clock) : clock_(clock) {}

  Slot stamp(ProposalId id, std::string_view key) {
    const Slot slot{++clock_, id};
    all_.insert(all_.end(), slot);
    if (!key.empty()) by_key_[std::string(key)].insert(slot);
    return slot;
  }

  void place(Slot& slot, std::string_view key, std::uint64_t time) {
    clock_ = std::max(clock_, time);
    if (time == slot.time) return;
    move(all_, slot, time);
    if (!key.empty()) move(by_key_.find(key)->second, slot, time);
    slot.time = time;
  }

  /// It has been approved and released, or will never be approved.
  void leave(const Slot& slot) { all_.erase(slot); }
  /// Its callbacks are over, so the next proposal of its key may be judged.
  void leave_key(const Slot& slot, std::string_view key) {
    const auto queue = by_key_.find(key);
    queue->second.erase(slot);
    if (queue->second.empty()) by_key_.erase(queue);
  }

  std::optional<ProposalId> first() const {
    return all_.empty() ? std::nullopt : std::optional(all_.begin()->id);
  }
  std::optional<ProposalId> first_of(std::string_view key) const {
    const auto queue = by_key_.find(key);
    return queue == by_key_.end() ? std::nullopt : std::optional(queue->second.begin()->id);
  }
  bool empty() const { return all_.empty() && by_key_.empty(); }

 private:
  static void move(std::set<Slot>& queue, const Slot& slot, std::uint64_t time) {
    auto node = queue.extract(slot);
    if (node.empty()) return;
    node.value().time = time;
    queue.insert(queue.end(), std::move(node));
  }

  std::uint64_t clock_;
  std::set<Slot> all_;
  std::map<std::string, std::set<Slot>, std::less<>> by_key_;
};

}  // namespace skipring::protocol
