#include "features/remote/remotes.hpp"

namespace skipring::features::remote {

Object& Remotes::object(ObjectId id) {
  Object*& object = active_[id];
  if (object == nullptr) object = &objects_.try_emplace(id, context_, id).first->second;
  return *object;
}

void Remotes::on_view(const protocol::ViewChange& change) {
  context_.port = &port();
  context_.layout = change.layout;
  context_.view = change.view.epoch;
  if (change.rank >= 0) {
    context_.rank = change.rank;
    context_.process = change.layout->process_of(change.rank);
  }
  for (const auto& [id, known] : objects_) object(id).on_view(change.view);
}

void Remotes::on_messages(const protocol::Delivery& delivery) {
  delivery.for_each([&](wire::Bytes message) {
    wire::Reader reader(delivery.bytes, message);
    const auto head = reader.get<Head>();
    const wire::Slice records =
        reader.done() ? wire::Slice() : wire::compact(delivery.bytes, reader.rest());
    object(head.object).on_message(head, delivery, records);
  });
}

void Remotes::on_ending(protocol::Ending ending) {
  if (ending == protocol::Ending::shutdown_begun) context_.shutting_down = true;
}

void Remotes::advance(protocol::Time /*now*/) {
  std::erase_if(active_, [](const auto& entry) { return !entry.second->advance(); });
}

void Remotes::start_handlers(std::uint64_t view) {
  for (const auto& [id, object] : active_) object->start_handler(view);
}

bool Remotes::has_handlers_before(std::uint64_t view) const {
  return std::ranges::any_of(
      active_, [view](const auto& entry) { return entry.second->has_handlers_before(view); });
}

bool Remotes::runs_handler() const {
  return std::ranges::any_of(active_,
                             [](const auto& entry) { return entry.second->runs_handler(); });
}

void Remotes::add_stalls(std::vector<protocol::Stall>& stalls) const {
  for (const auto& [id, object] : objects_) object.add_stalls(stalls);
}

protocol::Clue Remotes::follow(const protocol::Query& query) const {
  const auto found = objects_.find(query.subject);
  if (found != objects_.end()) return found->second.follow(query.detail);
  return Object(context_, query.subject).follow(query.detail);
}

wire::Slice Remotes::save() const {
  std::vector<ObjectId> ended;
  for (const auto& [id, object] : objects_) {
    if (object.has_ended()) ended.push_back(id);
  }
  return wire::encode(ended);
}

void Remotes::load(const wire::Slice& state) {
  for (const ObjectId id : wire::decode<std::vector<ObjectId>>(state)) object(id).inherit_end();
}

}  // namespace skipring::features::remote
