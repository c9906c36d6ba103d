#include "features/collectives/replay_log.hpp"

#include <algorithm>

namespace skipring::features::collectives {
namespace {

constexpr std::size_t batch_bytes = 1 << 20;

}  // namespace

const std::optional<Slice>& Snapshot::materialize() {
  if (serialize) global = wire::adopt(std::exchange(serialize, nullptr)());
  return global;
}

void ReplayLog::append(const Result& result) {
  const Position position = completed_++;
  last_ = result;
  keep(position, result);
  std::optional<Snapshot> staged = std::exchange(staged_, std::nullopt);
  if (!result.mismatch.empty()) return;
  if (result.signature.verb == Verb::load && !loaded_at_) loaded_at_ = position;
  if (result.signature.is_checkpoint()) {
    checkpoint_ = std::move(staged.value());
    if (loaded_at_) results_.erase(results_.upper_bound(*loaded_at_), results_.end());
  }
}

void ReplayLog::keep(Position position, const Result& result) {
  if (!loaded_at_ || position <= *loaded_at_) {
    startup_bytes_ += result.weight_bytes();
    if (startup_bytes_ > retention_.startup_limit_bytes) return;
  } else if (retention_.result_copies) {
    // The holders rotate, so that all ranks keep the same amount.
    const auto size = static_cast<Position>(result.size);
    const Position behind_first = (static_cast<Position>(rank_) + size - position % size) % size;
    if (behind_first >= static_cast<Position>(*retention_.result_copies)) return;
  }
  results_.emplace_hint(results_.end(), position, result);
}

void ReplayLog::inherit(const Inheritance& inheritance) {
  completed_ = inheritance.completed;
  loaded_at_ = inheritance.loaded_at;
  checkpoint_ = inheritance.checkpoint;
  for (const auto& [position, result] : inheritance.results) {
    if (is_replayed(position, loaded_at_, checkpoint_.label)) keep(position, result);
    if (position + 1 == completed_) last_ = result;
  }
}

void ReplayLog::on_size(int size) {
  const auto trim = [size](Snapshot& snapshot) {
    snapshot.label.owners = std::min(snapshot.label.owners, size);
    snapshot.locals.erase(snapshot.locals.lower_bound(size), snapshot.locals.end());
  };
  trim(checkpoint_);
  if (staged_) trim(*staged_);
}

Catalogue ReplayLog::catalogue() const {
  Catalogue catalogue;
  catalogue.loaded_at = loaded_at_;
  catalogue.label = checkpoint_.label;
  catalogue.has_global = checkpoint_.global.has_value();
  catalogue.global_due = checkpoint_.serialize || staged_;
  for (const auto& [position, result] : results_) {
    if (catalogue.results.empty() || catalogue.results.back().second != position) {
      catalogue.results.emplace_back(position, position);
    }
    ++catalogue.results.back().second;
  }
  const auto list_locals = [&](const Snapshot& snapshot) {
    for (const auto& [owner, local] : snapshot.locals) {
      catalogue.locals.emplace_back(snapshot.label.resume, owner);
    }
  };
  list_locals(checkpoint_);
  // Other ranks may have committed it already.
  if (staged_) list_locals(*staged_);
  return catalogue;
}

void ReplayLog::serve(const Fetch& fetch, const std::function<void(const Goods&)>& send) const {
  Goods goods;
  std::size_t bytes = 0;
  for (const Position position : fetch.results) {
    const Result& result = position + 1 == completed_ ? last_ : results_.at(position);
    goods.results.emplace_back(position, result);
    bytes += result.weight_bytes();
    if (bytes >= batch_bytes) {
      send(std::exchange(goods, {}));
      bytes = 0;
    }
  }
  const bool is_staged = staged_ && staged_->label.resume == fetch.resume;
  const Snapshot& snapshot = is_staged ? *staged_ : checkpoint_;
  if (fetch.global) goods.global = snapshot.global;
  for (const int owner : fetch.locals) goods.locals.emplace_back(owner, snapshot.locals.at(owner));
  goods.last = true;
  send(goods);
}

}  // namespace skipring::features::collectives
