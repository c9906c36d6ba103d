#include "features/gather/gather.hpp"

namespace skipring::features::gather {
namespace {

struct State {
  std::uint64_t completed = 0;
  std::vector<std::pair<int, wire::Slice>> parts{};
  SKIPRING_FIELDS(completed, parts)
};

}  // namespace

void Gather::contribute(wire::Bytes payload, protocol::Generation cause) {
  wire::Writer part(1 + payload.size());
  part.put(std::uint8_t{0});
  part.put_raw(payload);
  own_.emplace_back(port().generation_of(cause));
  port().broadcast(part.finish(), true, cause);
}

void Gather::on_view(const protocol::ViewChange& change) {
  layout_ = change.layout;
  for (const int rank : change.view.left) parts_.erase(rank);
  if (change.rank >= 0) complete();
}

void Gather::on_messages(const protocol::Delivery& delivery) {
  Parts& parts = parts_[delivery.origin];
  delivery.for_each(
      [&](wire::Bytes part) { parts.push_back(wire::compact(delivery.bytes, part)); });
  parts_received_ += delivery.count;
  stand_in_for(parts, delivery.generation);
  complete();
}

void Gather::on_ending(protocol::Ending ending) {
  if (ending != protocol::Ending::shutdown_begun) return;
  in_shutdown_ = true;
  for (const auto& [rank, parts] : parts_) stand_in_for(parts, protocol::from_application);
}

void Gather::stand_in_for(const Parts& parts, protocol::Generation cause) {
  while (in_shutdown_ && own_.size() < parts.size()) {
    own_.emplace_back();
    port().broadcast({}, true, cause);
  }
}

void Gather::complete() {
  while (parts_.size() == layout_->members().size()) {
    if (own_.empty()) throw wire::Malformed("a gather is complete without this rank");
    Result result;
    for (auto next = parts_.begin(); next != parts_.end();) {
      auto& [rank, parts] = *next;
      const wire::Slice& part = parts.front();
      if (!part.empty()) {
        result.parts.emplace_back(rank, wire::share(part, part.bytes().subspan(1)));
      } else if (!result.absent) {
        result.absent = rank;
      }
      parts.pop_front();
      next = parts.empty() ? parts_.erase(next) : std::next(next);
    }
    const std::optional<protocol::Generation> call = own_.front();
    own_.pop_front();
    ++completed_;
    if (!call) continue;
    result.generation = *call;
    listener_.gathered(std::move(result));
  }
}

std::optional<protocol::Stall> Gather::stall() const {
  if (own_.empty() || !own_.front()) return std::nullopt;
  const std::vector<int>& members = layout_->members();
  const auto missing =
      std::ranges::find_if(members, [this](int rank) { return !parts_.contains(rank); });
  if (missing == members.end()) return std::nullopt;
  return protocol::Stall{"all_gather()", "rank " + std::to_string(*missing) + " has not called it",
                         parts_received_};
}

wire::Slice Gather::save() const {
  State state{completed_};
  for (const auto& [rank, parts] : parts_) {
    for (const wire::Slice& part : parts) state.parts.emplace_back(rank, part);
  }
  return wire::encode(state);
}

void Gather::load(const wire::Slice& state) {
  auto saved = wire::decode<State>(state);
  completed_ = saved.completed;
  for (auto& [rank, part] : saved.parts) parts_[rank].push_back(std::move(part));
}

}  // namespace skipring::features::gather
