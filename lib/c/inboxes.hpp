// Reading an inbox from C.
#pragma once

#include "c/boundary.hpp"
#include "c/items.hpp"

namespace skipring::c {

template <class T>
auto hand_out_any(std::optional<T> item) {
  return item ? hand_out(std::move(*item)) : nullptr;
}

template <class T>
auto pop(Inbox<T>& inbox, std::int64_t timeout_ns) {
  const auto timeout = timeout_of(timeout_ns);
  if (!timeout) return hand_out_any(inbox.pop());
  return hand_out_any(timeout_ns == 0 ? inbox.try_pop() : inbox.pop_for(*timeout));
}

template <class T, class Item>
void pop_bulk(Inbox<T>& inbox, const Item** items, std::size_t capacity, std::size_t& count) {
  std::array<T, 64> batch;
  while (count < capacity) {
    const auto room = std::span(batch).first(std::min(batch.size(), capacity - count));
    std::size_t taken = 0;
    try {
      taken = inbox.try_pop_bulk(room);
    } catch (const Error&) {
      if (count == 0) throw;  // Else the caller reads what came, and the next call reports it.
    }
    for (T& item : room.first(taken)) items[count++] = hand_out(std::move(item));
    if (taken < room.size()) break;
  }
}

template <class Item, class T, class Struct>
void drain(Inbox<T>& inbox, void (*visit)(const Struct*, void*), void* context,
           std::size_t* count) {
  if (visit == nullptr) throw_null("visit");
  CallbackScope scope;
  inbox.drain([&](const T& value) {
    const Item item(value);
    if (count != nullptr) ++*count;
    visit(&item, context);
    scope.throw_if_failed();
  });
}

}  // namespace skipring::c
