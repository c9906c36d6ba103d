// Best, Stop, Exchange and Remote.
#include "results.hpp"
#include "service.hpp"

#include <skipring/toolkit/best.hpp>
#include <skipring/toolkit/exchange.hpp>
#include <skipring/toolkit/stop.hpp>
#include <skipring/toolkit/untyped_remote.hpp>

namespace skipring::python {
namespace {

template <class Score>
void bind_best(nb::module_& module, const char* name) {
  using Entry = typename Best<Score>::Entry;
  nb::class_<Best<Score>>(module, name)
      .def(
          "__init__",
          [](Best<Score>* room, ServiceSlot& slot, const std::string& title, bool maximizes) {
            Service& service = slot.get();
            const Goal goal = maximizes ? Goal::maximize : Goal::minimize;
            Wait().run([&] { std::construct_at(room, service, title, goal); });
          },
          nb::keep_alive<1, 2>())
      .def("offer",
           [](Best<Score>& best, Score score, nb::handle buffer) {
             const Payload witness = payload_of(buffer);
             return Wait().run([&] { return best.offer(score, witness); });
           })
      .def("bound", [](const Best<Score>& best) { return best.bound(); })
      .def("current",
           [](const Best<Score>& best) -> nb::object {
             const std::optional<Entry> entry = best.current();
             if (!entry) return nb::none();
             return nb::make_tuple(entry->score, to_python(entry->witness));
           })
      .def("on_improved", [](Best<Score>& best, nb::handle function) {
        const auto call = [function](const Entry& entry) {
          in_python("on_improved", Report::log,
                    [&] { function(entry.score, to_python(entry.witness)); });
        };
        Wait().run_without_gil([&] { best.on_improved(call); });
      });
}

void bind_stop(nb::module_& module) {
  nb::class_<Stop>(module, "Stop")
      .def(
          "__init__",
          [](Stop* room, ServiceSlot& slot, const std::string& name) {
            Service& service = slot.get();
            Wait().run([&] { std::construct_at(room, service, name); });
          },
          nb::keep_alive<1, 2>())
      .def("request",
           [](Stop& stop, nb::handle buffer) {
             const Payload reason = payload_of(buffer);
             Wait().run([&] { stop.request(reason); });
           })
      .def("requested", [](const Stop& stop) { return stop.requested(); })
      .def("reason", [](const Stop& stop) {
        const std::optional<Content> reason = stop.reason();
        return reason ? to_python(*reason) : nb::none();
      });
}

void bind_exchange(nb::module_& module) {
  nb::class_<Exchange>(module, "Exchange")
      .def(
          "__init__",
          [](Exchange* room, ServiceSlot& slot, const std::string& name, std::size_t budget_bytes,
             double period) {
            Service& service = slot.get();
            const ExchangeOptions options{budget_bytes, duration_of(period)};
            Wait().run([&] { std::construct_at(room, service, name, options); });
          },
          nb::keep_alive<1, 2>())
      .def("share",
           [](Exchange& exchange, nb::handle buffer, std::uint32_t cost) {
             const Payload item = payload_of(buffer);
             Wait().run([&] { exchange.share(item, cost); });
           })
      .def("inbox", &Exchange::inbox, nb::rv_policy::reference_internal);
}

/// Made in two steps, because its handler may use it at once.
struct BoundRemote {
  explicit BoundRemote(ServiceSlot& slot) : service(slot.get()) {}

  void open(const std::string& name, nb::handle handler) {
    const auto serve = [handler](int origin, std::span<const std::byte> arguments,
                                 std::vector<std::byte>* answer) {
      in_python("a Remote's handler", answer != nullptr ? Report::text : Report::log, [&] {
        const nb::object result = handler(origin, unpickle(arguments), answer != nullptr);
        if (answer != nullptr) *answer = vector_of(result);
      });
    };
    // The GIL holds the handler back until this has returned.
    Wait().run([&] { remote.emplace(service, name, "pickles", serve); });
  }

  template <class Send>
  auto send(nb::handle buffer, Send function) {
    const Buffer arguments(buffer);
    return Wait().run([&] { return function(arguments.bytes()); });
  }

  Service& service;
  std::optional<detail::UntypedRemote> remote;
};

void bind_remote(nb::module_& module) {
  using Bytes = detail::UntypedRemote::Bytes;
  nb::class_<BoundRemote>(module, "Remote")
      .def(nb::init<ServiceSlot&>(), nb::keep_alive<1, 2>())
      .def("open", &BoundRemote::open)
      .def("call",
           [](BoundRemote& self, int rank, nb::handle buffer) -> Pending {
             return self.send(buffer, [&](Bytes bytes) { return self.remote->call(rank, bytes); });
           })
      .def("post",
           [](BoundRemote& self, int rank, nb::handle buffer) {
             self.send(buffer, [&](Bytes bytes) { self.remote->post(rank, bytes); });
           })
      .def("post_all",
           [](BoundRemote& self, nb::handle buffer) {
             self.send(buffer, [&](Bytes bytes) { self.remote->post_all(bytes); });
           })
      .def("close", [](BoundRemote& self, bool unwinds) {
        collective(self.service).run_without_gil([&] { self.remote->close(unwinds); });
      });
}

}  // namespace

void bind_toolkit(nb::module_& module) {
  bind_best<double>(module, "FloatBest");
  bind_best<std::int64_t>(module, "IntBest");
  bind_stop(module);
  bind_exchange(module);
  bind_remote(module);
}

}  // namespace skipring::python
