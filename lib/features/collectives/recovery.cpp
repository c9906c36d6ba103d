#include "features/collectives/recovery.hpp"

#include <algorithm>

namespace skipring::features::collectives {

Recovery::Recovery(const Place& place, std::optional<Position> completed, bool may_skip)
    : place_(place), completed_(completed), may_skip_(may_skip) {
  inheritance_.checkpoint.global.emplace();
  planned_ = place.members.size() == 1;
  const Slice ask = make_message({.kind = Kind::ask, .epoch = place.epoch, .index = !completed});
  for (const int member : place.members) {
    if (member != place.rank) place.send(member, ask);
  }
}

void Recovery::on_status(int from, Status status) {
  if (planned_) return;
  if (completed_ && status.completed > completed_) {
    // Nobody can be further ahead than that, so the other answers do not matter.
    planned_ = true;
    order(from, {.results = {*completed_}, .locals = {}});
    return;
  }
  statuses_.emplace(from, std::move(status));
  planned_ = statuses_.size() + 1 == place_.members.size();
  if (planned_ && !completed_) plan_inheritance();
}

std::vector<Recovery::Supplier> Recovery::nearest_first() const {
  std::vector<Supplier> ranks;
  for (const auto& [rank, status] : statuses_) {
    if (status.completed) ranks.emplace_back(rank, &status);
  }
  // Ranks with close numbers tend to share a node.
  std::ranges::stable_sort(
      ranks, {}, [&](const Supplier& other) { return std::abs(other.first - place_.rank); });
  return ranks;
}

void Recovery::plan_inheritance() {
  const std::vector<Supplier> ranks = nearest_first();
  if (ranks.empty()) return;  // every rank is new, so the job starts again
  const auto [leader, newest] = *std::ranges::max_element(
      ranks, {}, [](const Supplier& other) { return *other.second->completed; });
  const Position completed = *newest->completed;
  if (completed == 0) return;
  inheritance_.completed = completed;
  inheritance_.loaded_at = newest->catalogue.loaded_at;
  inheritance_.checkpoint.label = newest->catalogue.label;

  const auto nearest_with = [&](bool Catalogue::* flag) -> std::optional<int> {
    for (const auto& [rank, status] : ranks) {
      if (status->completed == completed && status->catalogue.*flag) return rank;
    }
    return std::nullopt;
  };
  std::map<int, Fetch> orders;
  order_results(ranks, leader, orders);
  order_locals(ranks, orders);
  inheritance_.checkpoint.global.reset();
  if (const std::optional<int> holder = nearest_with(&Catalogue::has_global)) {
    orders[*holder].global = true;
  } else {
    peeking_at_ = nearest_with(&Catalogue::global_due);
  }
  const bool needs_model = peeking_at_.has_value();
  if (!peeking_at_ && may_skip_ && !inheritance_.loaded_at) peeking_at_ = leader;

  for (auto& [rank, fetch] : orders) {
    fetch.resume = inheritance_.checkpoint.label.resume;
    order(rank, fetch);
  }
  if (peeking_at_) {
    place_.send(*peeking_at_, make_message({Kind::peek, place_.epoch, completed, {}, needs_model}));
  }
}

// What nobody holds is left out here, and is an error only if the replay comes to it.
void Recovery::order_results(const std::vector<Supplier>& ranks, int leader,
                             std::map<int, Fetch>& orders) {
  const Label& label = inheritance_.checkpoint.label;
  const Position last = inheritance_.completed - 1;
  const Position startup = std::min(last, inheritance_.loaded_at.value_or(last) + 1);
  const Position wanted = startup + last - std::clamp(label.resume, startup, last);

  orders[leader].results.push_back(last);
  std::set<Position> ordered;
  for (const auto& [rank, status] : ranks) {
    if (ordered.size() == wanted) break;
    for (const auto& [begin, end] : status->catalogue.results) {
      for (Position position = begin; position < std::min(end, last); ++position) {
        if (is_replayed(position, inheritance_.loaded_at, label) &&
            ordered.insert(position).second) {
          orders[rank].results.push_back(position);
        }
      }
    }
  }
}

// This rank's own part, and the copies that its predecessor in office held for others.
void Recovery::order_locals(const std::vector<Supplier>& ranks,
                            std::map<int, Fetch>& orders) const {
  const Label& label = inheritance_.checkpoint.label;
  if (place_.rank >= label.size) return;
  for (int step = 0; step <= std::min(label.copies, label.size - 1); ++step) {
    const int owner = (place_.rank - step + label.size) % label.size;
    if (owner >= label.owners) continue;
    const auto holder = std::ranges::find_if(ranks, [&](const Supplier& other) {
      return std::ranges::count(other.second->catalogue.locals, std::pair(label.resume, owner)) > 0;
    });
    if (holder != ranks.end()) orders[holder->first].locals.push_back(owner);
  }
}

void Recovery::order(int from, const Fetch& fetch) {
  suppliers_.insert(from);
  place_.send(from, make_message({.kind = Kind::fetch, .epoch = place_.epoch}, fetch));
}

void Recovery::on_goods(int from, Goods goods) {
  for (auto& [position, result] : goods.results) {
    for (Slice& piece : result.pieces) piece = wire::compact(piece);
    inheritance_.results.emplace(position, std::move(result));
  }
  Snapshot& checkpoint = inheritance_.checkpoint;
  if (goods.global) checkpoint.global = std::move(goods.global);
  for (auto& [owner, local] : goods.locals) checkpoint.locals[owner] = std::move(local);
  if (goods.last) suppliers_.erase(from);
}

void Recovery::on_pending(Pending pending) {
  peeking_at_.reset();
  if (pending.global && !pending.signature.is_checkpoint()) {
    inheritance_.checkpoint.global = pending.global;
  }
  pending_ = std::move(pending);
}

std::string Recovery::waits_for() const {
  if (!suppliers_.empty()) return "results from rank " + std::to_string(*suppliers_.begin());
  if (peeking_at_) return "rank " + std::to_string(*peeking_at_) + " to make its next call";
  for (const int member : place_.members) {
    if (member != place_.rank && !statuses_.contains(member)) {
      return "rank " + std::to_string(member) + " to say how far it has come";
    }
  }
  return "nothing";
}

}  // namespace skipring::features::collectives
