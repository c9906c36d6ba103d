#include "features/exchange/rounds.hpp"

namespace skipring::features::exchange {

Rounds::Object& Rounds::object_for(const Terms& terms) {
  return objects_.try_emplace(terms.id, Object{terms}).first->second;
}

void Rounds::request(const Terms& terms) {
  Object& object = object_for(terms);
  object.has_items = true;
  wake(object);
}

void Rounds::on_view(const protocol::ViewChange& change) {
  const int root = change.view.members.front();
  epoch_ = change.view.epoch;
  is_root_ = change.rank == root;
  tree_ = change.rank < 0 ? protocol::Tree{} : port().tree(root);
  for (auto& [id, object] : objects_) {
    listener_.dropped(object.merged.size() + object.merged.take_dropped());
    object = {object.terms, object.has_items};
    if (object.has_items) wake(object);
  }
}

void Rounds::on_messages(const protocol::Delivery& delivery) {
  delivery.for_each([&](wire::Bytes bytes) { receive(wire::share(delivery.bytes, bytes)); });
}

void Rounds::receive(const wire::Slice& message) {
  wire::Reader reader(message);
  const auto head = reader.get<Head>();
  if (head.epoch != epoch_) return;
  Object& object = object_for(head.terms);
  if (head.step == Step::wake) {
    wake(object);
  } else if (head.step == Step::call) {
    call(object);
  } else if (head.step == Step::result) {
    pass_down(object, message);
  } else if (head.step == Step::list && object.awaited > 0) {
    object.merged.merge(reader);
    if (--object.awaited == 0) pass_up(object);
  } else {
    throw wire::Malformed("a message of an exchange is out of turn");
  }
}

void Rounds::wake(Object& object) {
  if (std::exchange(object.is_awake, true) || tree_.parent < 0) return;
  send(tree_.parent, begin(Step::wake, object).finish());
}

void Rounds::advance(protocol::Time now) {
  if (!is_root_) return;
  for (auto& [id, object] : objects_) {
    if (now >= object.due) call(object);
    if (object.is_awake && object.awaited == 0 && object.due == protocol::never) {
      object.due = now + std::min(protocol::Time(object.terms.period_ns), protocol::never - now);
    }
  }
}

protocol::Time Rounds::next_deadline() const {
  protocol::Time next = protocol::never;
  for (const auto& [id, object] : objects_) next = std::min(next, object.due);
  return next;
}

void Rounds::call(Object& object) {
  const wire::Slice message = begin(Step::call, object).finish();
  for (const int child : tree_.children) send(child, message);
  object.due = protocol::never;
  object.is_awake = object.has_items = false;
  object.own = listener_.take_shared(object.terms);
  object.own.trim();
  listener_.dropped(object.own.take_dropped());
  object.merged = Shortlist(object.terms.budget_bytes);
  object.merged.merge(object.own);
  object.awaited = tree_.children.size();
  if (object.awaited == 0) pass_up(object);
}

void Rounds::pass_up(Object& object) {
  Shortlist list = std::exchange(object.merged, Shortlist());
  list.trim();
  listener_.dropped(list.take_dropped());
  wire::Writer message = begin(is_root_ ? Step::result : Step::list, object);
  list.write(message);
  if (!is_root_) {
    send(tree_.parent, message.finish());
  } else if (list.size() > 0) {
    pass_down(object, message.finish());
  }
}

// Link by link, not as a broadcast: so the next call cannot overtake it, and a slow link slows the
// rounds instead of queueing them.
void Rounds::pass_down(Object& object, const wire::Slice& result) {
  for (const int child : tree_.children) send(child, result);
  const Shortlist own = std::exchange(object.own, Shortlist());
  std::vector<Item> items;
  wire::Reader reader(result);
  reader.get<Head>();
  Shortlist::for_each(reader, [&](wire::Bytes item, int origin) {
    if (!own.contains(item)) items.push_back({origin, item});
  });
  if (!items.empty()) listener_.received(object.terms.id, result, items);
}

wire::Writer Rounds::begin(Step step, const Object& object) const {
  wire::Writer writer;
  writer.put(Head{step, epoch_, object.terms});
  return writer;
}

void Rounds::send(int rank, const wire::Slice& message) {
  port().send(rank, message, protocol::in_background);
}

}  // namespace skipring::features::exchange
