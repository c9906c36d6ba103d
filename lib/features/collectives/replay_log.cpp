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
  } else if (!is_due(position)) {
    return;
  }
  results_.emplace_hint(results_.end(), position, result);
}

// The holders rotate, so that all ranks keep the same amount.
bool ReplayLog::is_due(Position position) const {
  const std::vector<int>& members = place_.layout->members();
  if (!retention_.result_copies || *retention_.result_copies >= std::ssize(members)) return true;
  const int first = members[position % members.size()];
  const int copies = *retention_.result_copies - 1;
  return first == place_.rank ||
         std::ranges::count(place_.layout->placement().keepers(first, copies), place_.rank) > 0;
}

bool ReplayLog::has_local(Position resume, int owner) const {
  const Snapshot& snapshot = is_staged(resume) ? *staged_ : checkpoint_;
  return snapshot.locals.contains(owner);
}

void ReplayLog::restock(const Inheritance& inheritance) {
  for (const auto& [position, result] : inheritance.results) {
    if (position < completed_) results_.emplace(position, result);
  }
  const Snapshot& fetched = inheritance.checkpoint;
  Snapshot& snapshot = is_staged(fetched.label.resume) ? *staged_ : checkpoint_;
  snapshot.locals.insert(fetched.locals.begin(), fetched.locals.end());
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

void ReplayLog::on_view() {
  // Every rank has the last result, so it is never fetched.
  const Position last = completed_ - 1;
  if (loaded_at_ && last > *loaded_at_ && last >= checkpoint_.label.resume && is_due(last)) {
    results_.emplace(last, last_);
  }
  const auto trim = [size = place_.size](Snapshot& snapshot) {
    snapshot.label.owners = std::min(snapshot.label.owners, size);
    snapshot.locals.erase(snapshot.locals.lower_bound(size), snapshot.locals.end());
  };
  trim(checkpoint_);
  if (staged_) trim(*staged_);
}

Catalogue ReplayLog::catalogue() const {
  const int rank = place_.rank;
  Catalogue catalogue{.front = {completed_, rank, loaded_at_, checkpoint_.label}};
  if (checkpoint_.global) catalogue.front.has_global = rank;
  if (checkpoint_.serialize || staged_) catalogue.front.global_due = rank;
  for (const auto& [position, result] : results_) {
    if (catalogue.results.empty() || catalogue.results.back().end != position) {
      catalogue.results.push_back({position, position, rank});
    }
    ++catalogue.results.back().end;
  }
  const auto list_locals = [&](const Snapshot& snapshot) {
    for (const auto& [owner, local] : snapshot.locals) {
      catalogue.locals.push_back({snapshot.label.resume, owner, rank});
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
    const Result& result = results_.at(position);
    goods.results.emplace_back(position, result);
    bytes += result.weight_bytes();
    if (bytes >= batch_bytes) {
      send(std::exchange(goods, {}));
      bytes = 0;
    }
  }
  const Snapshot& snapshot = is_staged(fetch.resume) ? *staged_ : checkpoint_;
  if (fetch.global) goods.global = snapshot.global;
  for (const int owner : fetch.locals) {
    if (has_local(fetch.resume, owner)) goods.locals.emplace_back(owner, snapshot.locals.at(owner));
  }
  goods.last = true;
  send(goods);
}

}  // namespace skipring::features::collectives
