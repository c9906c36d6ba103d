#include "features/collectives/census.hpp"

#include <algorithm>

namespace skipring::features::collectives {
namespace {

/// Adds those parts of the ranges in `far` that `near` does not cover.
void merge_results(std::vector<HeldResults>& near, const std::vector<HeldResults>& far) {
  std::vector<HeldResults> added;
  auto next = near.begin();
  for (HeldResults rest : far) {
    while (rest.begin < rest.end) {
      while (next != near.end() && next->end <= rest.begin) ++next;
      const bool overlaps = next != near.end() && next->begin < rest.end;
      const Position end = overlaps ? next->begin : rest.end;
      if (rest.begin < end) added.push_back({rest.begin, end, rest.holder});
      rest.begin = overlaps ? next->end : rest.end;
    }
  }
  const auto first_added = near.insert(near.end(), added.begin(), added.end());
  std::ranges::inplace_merge(near, first_added, {}, &HeldResults::begin);
}

void merge_locals(std::vector<HeldLocal>& near, const std::vector<HeldLocal>& far) {
  const auto first_added = near.insert(near.end(), far.begin(), far.end());
  std::ranges::inplace_merge(near, first_added, {}, [](const HeldLocal& local) {
    return std::tuple(local.resume, local.owner, local.holder != local.owner);
  });
  const auto repeated = std::ranges::unique(
      near, {}, [](const HeldLocal& local) { return std::pair(local.resume, local.owner); });
  near.erase(repeated.begin(), repeated.end());
}

/// Where both name a holder, that of `near` stays; but a local part's owner comes first.
void merge_catalogues(Catalogue& near, const Catalogue& far) {
  Front& front = near.front;
  if (far.front.completed > front.completed) {
    front = far.front;
  } else if (far.front.completed == front.completed) {
    if (!front.has_global) front.has_global = far.front.has_global;
    if (!front.global_due) front.global_due = far.front.global_due;
  }
  merge_results(near.results, far.results);
  merge_locals(near.locals, far.locals);
}

}  // namespace

Census::Census(const Place& place, const ReplayLog& log, bool is_blank)
    : place_(place), log_(log), is_blank_(is_blank), branch_(place.branch()) {}

void Census::send(int to, Kind kind) const {
  place_.send(to, make_message({.kind = kind, .epoch = place_.epoch}));
}

void Census::wake(int from) {
  if (std::exchange(is_awake_, true)) return;
  if (branch_.children.empty()) return report();
  if (branch_.parent >= 0 && branch_.parent != from) send(branch_.parent, Kind::ask);
  for (const int child : branch_.children) {
    if (child != from) send(child, Kind::ask);
  }
}

void Census::on_message(const Message& message) {
  wake(message.from);
  const Kind kind = message.head.kind;
  if (kind == Kind::status) {
    reports_.emplace(message.from, wire::decode<Status>(message.body));
    if (reports_.size() == branch_.children.size()) report();
  } else if (kind == Kind::recall) {
    place_.send(message.from,
                make_message({.kind = Kind::recalled, .epoch = place_.epoch}, log_.last()));
  } else if (kind == Kind::recalled) {
    conclude({subtree_, wire::decode<Result>(message.body)});
  } else if (kind == Kind::tidings) {
    conclude(wire::decode<Tidings>(message.body));
  }
}

void Census::report() {
  Status status{log_.completed(), is_blank_ ? Catalogue{} : log_.catalogue()};
  for (auto& [child, theirs] : reports_) {
    status.fewest = std::min(status.fewest, theirs.fewest);
    merge_catalogues(status.catalogue, std::exchange(theirs.catalogue, {}));
  }
  if (branch_.parent >= 0) {
    place_.send(branch_.parent,
                make_message({.kind = Kind::status, .epoch = place_.epoch}, status));
    subtree_ = {status.catalogue.front, std::move(status.catalogue.results)};
    return;
  }

  subtree_ = std::move(status.catalogue);
  const Front& front = subtree_.front;
  std::erase_if(subtree_.locals, [&](const HeldLocal& local) {
    return local.resume != front.label.resume || local.holder == local.owner;
  });
  if (log_.completed() < front.completed) {
    send(front.rank, Kind::recall);
  } else {
    conclude({subtree_, log_.last()});
  }
}

void Census::conclude(Tidings tidings) {
  merge_catalogues(subtree_, tidings.catalogue);
  tidings.catalogue = std::exchange(subtree_, {});
  for (const auto& [child, theirs] : std::exchange(reports_, {})) {
    const bool lags = theirs.fewest < tidings.catalogue.front.completed;
    place_.send(child, make_message({.kind = Kind::tidings, .epoch = place_.epoch},
                                    lags ? tidings : Tidings{tidings.catalogue}));
  }
  if (log_.completed() >= tidings.catalogue.front.completed) tidings.last.reset();
  outcome_ = std::move(tidings);
}

std::string Census::waits_for() const {
  for (const int child : branch_.children) {
    if (!reports_.contains(child)) {
      return "rank " + std::to_string(child) + " to say how far it has come";
    }
  }
  if (branch_.parent < 0) return "the last result from rank " + std::to_string(subtree_.front.rank);
  return "the other ranks to say how far they have come, by way of rank " +
         std::to_string(branch_.parent);
}

}  // namespace skipring::features::collectives
