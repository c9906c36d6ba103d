#include "features/collectives/recovery.hpp"

#include <algorithm>

namespace skipring::features::collectives {
namespace {

Result compacted(Result result) {
  for (Slice& piece : result.pieces) piece = wire::compact(piece);
  return result;
}

}  // namespace

Recovery::Recovery(const Place& place, const Tidings& tidings) : place_(place) {
  const Front& front = tidings.catalogue.front;
  inheritance_.completed = front.completed.value_or(0);
  inheritance_.loaded_at = front.loaded_at;
  inheritance_.checkpoint.label = front.label;
  if (tidings.last) inheritance_.results[inheritance_.completed - 1] = compacted(*tidings.last);
}

Recovery::Recovery(const Place& place, const Tidings& tidings, const ReplayLog& log)
    : Recovery(place, tidings) {
  const Position resume = inheritance_.checkpoint.label.resume;
  if (log.shares_out_results()) {
    order_results(tidings.catalogue, [&](Position position) { return log.lacks(position); });
  }
  order_locals(tidings.catalogue, [&](int owner) { return !log.has_local(resume, owner); });
  send_orders();
}

Recovery::Recovery(const Place& place, const Tidings& tidings, bool may_skip)
    : Recovery(place, tidings) {
  if (inheritance_.completed == 0) {
    inheritance_.checkpoint.global.emplace();  // the job has not begun, or starts again
    return;
  }
  const Front& front = tidings.catalogue.front;
  order_results(tidings.catalogue, [](Position) { return true; });
  order_locals(tidings.catalogue, [](int) { return true; });
  if (front.has_global) {
    orders_[*front.has_global].global = true;
  } else {
    peeking_at_ = front.global_due;
  }
  const bool needs_model = peeking_at_.has_value();
  if (!peeking_at_ && may_skip && !front.loaded_at) peeking_at_ = front.rank;

  send_orders();
  if (peeking_at_) {
    place_.send(*peeking_at_,
                make_message({Kind::peek, place_.epoch, inheritance_.completed, {}, needs_model}));
  }
}

// What nobody holds is left out here, and is an error only if a replay comes to it.
void Recovery::order_results(const Catalogue& catalogue,
                             const std::function<bool(Position)>& wants) {
  for (const auto& [begin, end, holder] : catalogue.results) {
    for (Position position = begin; position < end; ++position) {
      if (position + 1 < inheritance_.completed &&
          is_replayed(position, inheritance_.loaded_at, inheritance_.checkpoint.label) &&
          wants(position)) {
        orders_[holder].results.push_back(position);
      }
    }
  }
}

void Recovery::order_locals(const Catalogue& catalogue,
                            const std::function<bool(int owner)>& wants) {
  const Label& label = inheritance_.checkpoint.label;
  std::vector<int> owners = place_.layout->placement().wards(place_.rank, label.copies);
  owners.push_back(place_.rank);
  for (const int owner : owners) {
    if (owner >= label.owners || !wants(owner)) continue;
    const auto copy = std::ranges::lower_bound(catalogue.locals, owner, {}, &HeldLocal::owner);
    const bool is_listed = copy != catalogue.locals.end() && copy->owner == owner;
    const int holder = is_listed ? copy->holder : owner;
    if (holder != place_.rank) orders_[holder].locals.push_back(owner);
  }
}

void Recovery::send_orders() {
  for (auto& [holder, fetch] : std::exchange(orders_, {})) {
    fetch.resume = inheritance_.checkpoint.label.resume;
    suppliers_.insert(holder);
    place_.send(holder, make_message({.kind = Kind::fetch, .epoch = place_.epoch}, fetch));
  }
}

void Recovery::on_goods(int from, Goods goods) {
  for (auto& [position, result] : goods.results) {
    inheritance_.results.emplace(position, compacted(std::move(result)));
  }
  Snapshot& checkpoint = inheritance_.checkpoint;
  if (goods.global) checkpoint.global = std::move(goods.global);
  for (auto& [owner, local] : goods.locals) checkpoint.locals[owner] = wire::compact(local);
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
  return "nothing";
}

}  // namespace skipring::features::collectives
