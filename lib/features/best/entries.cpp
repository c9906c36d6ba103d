#include "features/best/entries.hpp"

namespace skipring::features::best {
namespace {

/// With one, the last of a run of improvements would always wait for a round trip.
constexpr int most_unanswered = 2;

struct News {
  std::uint64_t epoch = 0;
  ObjectId id = 0;
  std::optional<Entry> entry{};  ///< none: it answers one
  SKIPRING_FIELDS(epoch, id, entry)
};

using Carried = std::vector<std::pair<ObjectId, Entry>>;

void keep_oldest(std::optional<Generation>& oldest, Generation generation) {
  oldest = std::min(oldest.value_or(generation), generation);
}

}  // namespace

void Entries::offer(ObjectId id, const Entry& entry, Generation cause) {
  learn(id, entry, port().generation_of(cause), no_link);
}

const Entry* Entries::find(ObjectId id) const {
  const auto found = objects_.find(id);
  return found == objects_.end() ? nullptr : &found->second.entry;
}

wire::Slice Entries::changes_since(std::uint64_t& mark) {
  listener_.collect_offers();
  Carried carried;
  for (const auto& [id, object] : objects_) {
    if (object.changed_at > mark) carried.emplace_back(id, object.entry);
  }
  mark = changes_;
  return carried.empty() ? wire::Slice() : wire::encode(carried);
}

wire::Slice Entries::snapshot() {
  std::uint64_t start = 0;
  return changes_since(start);
}

void Entries::merge(const wire::Slice& carried, Generation cause) {
  if (carried.empty()) return;
  for (const auto& [id, entry] : wire::decode<Carried>(carried)) offer(id, entry, cause);
}

void Entries::on_view(const protocol::ViewChange& change) {
  epoch_ = change.view.epoch;
  neighbours_.clear();
  if (change.rank >= 0) {
    const protocol::Tree tree = port().tree(change.view.members.front());
    neighbours_ = tree.children;
    if (tree.parent >= 0) neighbours_.push_back(tree.parent);
    std::ranges::sort(neighbours_);
  }
  // In the first generation, because any open quiesce may have covered what the old view has lost.
  for (auto& [id, object] : objects_) {
    object.generation = 0;
    object.links.assign(neighbours_.size(), {.owed = 0});
    send_owed(id, object);
  }
}

// The tree might not take a leaving rank's last offer far enough in time.
void Entries::before_resize(const View& next) {
  if (std::ranges::binary_search(next.members, port().rank())) return;
  listener_.collect_offers();
  for (const auto& [id, object] : objects_) {
    if (object.entry.origin != port().rank()) continue;
    port().broadcast(wire::encode(News{epoch_, id, object.entry}), false, 0);
  }
}

void Entries::on_messages(const protocol::Delivery& delivery) {
  delivery.for_each(
      [&](wire::Bytes bytes) { receive(wire::share(delivery.bytes, bytes), delivery); });
}

void Entries::receive(const wire::Slice& bytes, const protocol::Delivery& delivery) {
  const auto news = wire::decode<News>(bytes);
  if (news.entry && delivery.broadcast) return offer(news.id, *news.entry, delivery.generation);
  if (news.epoch != epoch_) return;  // its sender has begun afresh in this view
  const auto neighbour = std::ranges::lower_bound(neighbours_, delivery.origin);
  if (neighbour == neighbours_.end() || *neighbour != delivery.origin) {
    throw wire::Malformed("an entry came from outside the tree");
  }
  const auto from = static_cast<std::size_t>(neighbour - neighbours_.begin());
  if (news.entry) {
    port().send(delivery.origin, wire::encode(News{epoch_, news.id}), delivery.generation);
    return learn(news.id, *news.entry, delivery.generation, from);
  }
  const auto found = objects_.find(news.id);
  if (found == objects_.end() || found->second.links[from].unanswered-- == 0) {
    throw wire::Malformed("an entry was answered that was never sent");
  }
  ++answers_;
  send_owed(news.id, found->second);
}

void Entries::learn(ObjectId id, const Entry& entry, Generation generation, std::size_t from) {
  const auto [found, is_new] = objects_.try_emplace(id);
  Object& object = found->second;
  const bool improves = is_new || entry.beats(object.entry);
  // What supersedes an offer takes its place in the quiesce that covers it.
  if (!improves && generation >= object.generation) return;
  if (improves) {
    object.entry = {entry.key, entry.origin, wire::compact(entry.witness)};
    object.generation = generation;
    object.changed_at = ++changes_;
    object.links.resize(neighbours_.size());
  }
  for (std::size_t to = 0; to < object.links.size(); ++to) {
    std::optional<Generation>& owed = object.links[to].owed;
    if (to != from) {
      keep_oldest(owed, generation);
    } else if (improves && owed >= generation) {
      owed.reset();
    }
  }
  send_owed(id, object);
  if (improves) listener_.improved(id, object.entry, generation);
}

void Entries::send_owed(ObjectId id, Object& object) {
  wire::Slice news;
  std::optional<Generation> still_owed;
  for (std::size_t to = 0; to < object.links.size(); ++to) {
    Link& link = object.links[to];
    if (!link.owed) continue;
    if (link.unanswered == most_unanswered) {
      keep_oldest(still_owed, *link.owed);
      continue;
    }
    if (news.empty()) news = wire::encode(News{epoch_, id, object.entry});
    port().send(neighbours_[to], news, *link.owed);
    link.owed.reset();
    ++link.unanswered;
  }
  if (still_owed == object.work) return;
  if (still_owed) port().begin_work(*still_owed);
  if (object.work) port().end_work(*object.work);
  object.work = still_owed;
}

std::optional<protocol::Stall> Entries::stall() const {
  for (const auto& [id, object] : objects_) {
    for (std::size_t to = 0; to < object.links.size(); ++to) {
      if (!object.links[to].owed) continue;
      return protocol::Stall{"passing on a Best or a Stop",
                             "rank " + std::to_string(neighbours_[to]) + " does not answer",
                             answers_};
    }
  }
  return std::nullopt;
}

}  // namespace skipring::features::best
