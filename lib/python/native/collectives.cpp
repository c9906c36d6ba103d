// Collectives and StepAgreement.
#include "service.hpp"

namespace skipring::python {
namespace {

struct BoundCollectives {
  BoundCollectives(ServiceSlot& slot, int local_copies, std::optional<int> result_copies)
      : service(slot.get()), calls(service, {local_copies, result_copies}) {}

  template <class Call>
  auto run(Call call) {
    return collective(service).run_without_gil(call);
  }

  void reduce(nb::handle buffer, const Reduction& reduction, nb::handle prepare) {
    const Buffer data(buffer, Buffer::Use::write);
    Task task;
    if (!prepare.is_none())
      task = [&] { in_python("prepare", Report::caller, [&] { prepare(); }); };
    run([&] { calls.allreduce_bytes(data.bytes(), reduction, task); });
  }

  Service& service;
  Collectives calls;
};

void allreduce(BoundCollectives& self, nb::handle buffer, int number, int op, nb::handle prepare) {
  self.reduce(buffer,
              detail::reduction_of(static_cast<detail::Number>(number), static_cast<Op>(op)),
              prepare);
}

// `combine` gets copies, because it may keep its arguments, if only in a traceback.
void allreduce_with(BoundCollectives& self, nb::handle buffer, std::size_t value_bytes,
                    const std::string& type, nb::handle combine, nb::handle prepare) {
  const auto each = [&](std::byte* out, const std::byte* a, const std::byte* b, std::size_t count) {
    const std::size_t size = count * value_bytes;
    in_python("the reduction", Report::caller, [&] {
      const Buffer result(combine(bytes_of({a, size}), bytes_of({b, size})));
      std::ranges::copy(result.bytes().first(std::min(size, result.bytes().size())), out);
    });
  };
  self.reduce(buffer, {value_bytes, detail::tag_of(type.c_str()), each}, prepare);
}

nb::bytes broadcast_from(BoundCollectives& self, nb::handle buffer, int root) {
  std::vector<std::byte> data = vector_of(buffer);
  self.run([&] { self.calls.broadcast(data, root); });
  return bytes_of(data);
}

nb::tuple load_checkpoint(BoundCollectives& self) {
  const Checkpoint last = self.run([&] { return self.calls.load_checkpoint(); });
  return nb::make_tuple(last.version, bytes_of(last.global), bytes_of(last.local));
}

void checkpoint(BoundCollectives& self, nb::handle global_buffer, nb::handle local_buffer) {
  const Payload global = payload_of(global_buffer);
  if (local_buffer.is_none()) return self.run([&] { self.calls.checkpoint(global); });
  const Payload local = payload_of(local_buffer);
  self.run([&] { self.calls.checkpoint(global, local); });
}

void lazy_checkpoint(BoundCollectives& self, nb::handle serialize) {
  self.run([&] {
    self.calls.lazy_checkpoint([serialize] {
      return in_python("a lazy checkpoint", Report::caller, [&] { return vector_of(serialize()); });
    });
  });
}

struct BoundAgreement {
  explicit BoundAgreement(ServiceSlot& slot) : service(slot.get()), agreement(service) {}

  Service& service;
  StepAgreement agreement;
};

}  // namespace

void bind_collectives(nb::module_& module) {
  const nb::arg any;
  const nb::arg or_none = nb::arg().none();
  nb::class_<BoundCollectives>(module, "Collectives")
      .def(nb::init<ServiceSlot&, int, std::optional<int>>(), any, any, or_none,
           nb::keep_alive<1, 2>())
      .def("allreduce", allreduce, any, any, any, or_none)
      .def("allreduce_with", allreduce_with, any, any, any, any, or_none)
      .def("broadcast", broadcast_from)
      .def("load_checkpoint", load_checkpoint)
      .def("checkpoint", checkpoint, any, or_none)
      .def("lazy_checkpoint", lazy_checkpoint)
      .def("version", [](const BoundCollectives& self) { return self.calls.version(); })
      .def("size", [](const BoundCollectives& self) { return self.calls.size(); });

  nb::class_<BoundAgreement>(module, "StepAgreement")
      .def(nb::init<ServiceSlot&>(), nb::keep_alive<1, 2>())
      .def("request", [](BoundAgreement& self) { self.agreement.request(); })
      .def("reached", [](BoundAgreement& self, std::int64_t step) {
        return collective(self.service).run([&] { return self.agreement.reached(step); });
      });
}

}  // namespace skipring::python
