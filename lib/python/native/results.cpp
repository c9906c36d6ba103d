#include "results.hpp"

namespace skipring::python {
namespace {

/// Its bytes are its own, even if those of the Content that it copies were lent.
struct HeldContent {
  Content content;
  nb::object value{};
};

struct HeldMessage : HeldContent {
  bool is_broadcast;
  std::uint64_t epoch;
};

int export_bytes(PyObject* self, Py_buffer* view, int flags) {
  if (!nb::inst_ready(self)) return PyErr_BadArgument() - 1;
  static constexpr std::byte nothing{};
  const auto bytes = nb::inst_ptr<HeldContent>(self)->content.bytes();
  auto* memory = const_cast<std::byte*>(bytes.empty() ? &nothing : bytes.data());
  return PyBuffer_FillInfo(view, self, memory, std::ssize(bytes), 1, flags);
}

nb::object value_of(HeldContent& held) {
  if (held.value) return held.value;
  nb::object value;
  try {
    value = unpickle(held.content.bytes());
  } catch (const nb::python_error& error) {
    error.value().attr("add_note")(
        nb::str("while unpickling {} bytes from rank {}; raw bytes are in .data")
            .format(held.content.bytes().size(), held.content.origin()));
    throw;
  }
  if (!held.value) held.value = std::move(value);  // another thread may have been faster
  return held.value;
}

nb::object ranks_of(const std::vector<int>& ranks) {
  nb::list list;
  for (const int rank : ranks) list.append(rank);
  return list;
}

template <class T>
nb::object item_or_none(const std::optional<T>& item) {
  return item ? to_python(*item) : nb::none();
}

template <class T>
void bind_inbox(nb::module_& module, const char* name) {
  nb::class_<Inbox<T>>(module, name)
      .def("try_pop", [](Inbox<T>& inbox) { return item_or_none(inbox.try_pop()); })
      .def("try_pop_bulk",
           [](Inbox<T>& inbox, std::size_t most) {
             nb::list items;
             std::vector<T> room(std::min<std::size_t>(most, 256));
             for (std::size_t count = 1; count > 0 && items.size() < most;) {
               try {
                 count = inbox.try_pop_bulk(
                     std::span(room).first(std::min(room.size(), most - items.size())));
               } catch (const Error&) {
                 if (items.size() == 0) throw;
                 break;  // the next call reports the failure
               }
               for (const T& item : std::span(room).first(count)) items.append(to_python(item));
             }
             return items;
           })
      .def("pop_for",
           [](Inbox<T>& inbox, double seconds) {
             return item_or_none(Wait().run([&] { return inbox.pop_for(duration_of(seconds)); }));
           })
      .def("pop_until_quiet",
           [](Inbox<T>& inbox) {
             return item_or_none(Wait().run([&] { return inbox.pop_until_quiet(); }));
           })
      .def("drain",
           [](Inbox<T>& inbox, nb::handle visit) {
             return inbox.drain([&](const T& item) { visit(to_python(item)); });
           })
      .def("close", [](Inbox<T>& inbox) { inbox.close(); });
}

void bind_contents(nb::module_& module) {
  static PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(export_bytes)},
                                {0, nullptr}};
  nb::class_<HeldContent>(module, "Content", nb::type_slots(slots),
                          "What a receiver holds. It stays valid after the service has ended.")
      .def_prop_ro(
          "origin", [](const HeldContent& held) { return held.content.origin(); },
          "The rank that sent it.")
      .def_prop_ro("value", value_of, "The object that was sent, unpickled at the first use.")
      .def_prop_ro(
          "data", [](nb::handle self) { return nb::steal(PyMemoryView_FromObject(self.ptr())); },
          "The bytes, as a read-only memoryview. Nothing is copied.")
      .def_prop_ro(
          "text", [](const HeldContent& held) { return str_of(held.content.text()); },
          "The bytes as UTF-8 text.");
  nb::class_<HeldMessage, HeldContent>(module, "Message", "An item of an inbox.")
      .def_ro("is_broadcast", &HeldMessage::is_broadcast, "False if it came from send().")
      .def_ro("epoch", &HeldMessage::epoch, "The epoch of the view in which it was sent.");
}

}  // namespace

nb::object to_python(const Content& content) { return nb::cast(HeldContent{content}); }

nb::object to_python(const Message& message) {
  return nb::cast(
      HeldMessage{{static_cast<const Content&>(message)}, message.is_broadcast(), message.epoch()});
}

nb::object to_python(const Proposal& proposal) {
  return imports.proposal(to_python(static_cast<const Content&>(proposal)), proposal.id().number,
                          str_of(proposal.key()));
}

nb::object to_python(const Decision& decision) {
  const Tally tally = decision.tally();
  return imports.decision(to_python(static_cast<const Content&>(decision)), decision.id().number,
                          str_of(decision.key()), static_cast<int>(decision.outcome()),
                          decision.sequence(),
                          nb::make_tuple(tally.count, tally.min, tally.max, tally.sum),
                          decision.rejected_by(), str_of(decision.reason()));
}

nb::object to_python(const View& view) {
  return imports.view(view.epoch, ranks_of(view.members), ranks_of(view.joined),
                      ranks_of(view.left));
}

nb::object to_python(const std::vector<Content>& contents) {
  nb::list list;
  for (const Content& content : contents) list.append(to_python(content));
  return list;
}

void Pending::then(nb::handle function) const {
  // A service resolves all of its futures, so the one call comes, and gives the reference back.
  function.inc_ref();
  continue_with([function] {
    in_python("a future's callback", Report::log, [&] { nb::steal(function)(); });
  });
}

void bind_results(nb::module_& module) {
  bind_contents(module);
  bind_inbox<Message>(module, "MessageInbox");
  bind_inbox<Decision>(module, "DecisionInbox");
  nb::class_<Pending>(module, "Pending")
      .def("wait",
           [](const Pending& pending, double seconds) {
             return pending.ready() || Wait().run([&] {
               return pending.wait_for(duration_of(seconds)) == std::future_status::ready;
             });
           })
      .def("ready", [](const Pending& pending) { return pending.ready(); })
      .def("get", &Pending::get)
      .def("then", &Pending::then);
}

}  // namespace skipring::python
