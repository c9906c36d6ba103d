#include "service.hpp"

#include "options.hpp"
#include "results.hpp"

namespace skipring::python {
namespace {

bool send_buffer(ServiceSlot& slot, std::optional<int> rank, nb::handle buffer, int channel,
                 bool to_self, bool waits) {
  Service& service = slot.get();
  const SendOptions options{channel, to_self};
  Payload payload = payload_of(buffer);
  return Wait().run([&] {
    if (!waits) {
      return rank ? service.try_send(*rank, std::move(payload), options)
                  : service.try_broadcast(std::move(payload), options);
    }
    rank ? service.send(*rank, std::move(payload), options)
         : service.broadcast(std::move(payload), options);
    return true;
  });
}

/// Even a call that returns a future may wait, to be refused on a rank that is leaving.
template <class Call>
Pending request(ServiceSlot& slot, Call call) {
  Service& service = slot.get();
  return Wait().run([&] { return call(service); });
}

Pending propose(ServiceSlot& slot, nb::handle buffer, const std::string& key,
                std::optional<double> timeout) {
  ProposalOptions options{key};
  if (timeout) options.timeout = duration_of(*timeout);
  const Payload payload = payload_of(buffer);
  return request(slot, [&](Service& service) { return service.submit_proposal(payload, options); });
}

Pending gather(ServiceSlot& slot, nb::handle buffer) {
  const Payload payload = payload_of(buffer);
  return request(slot, [&](Service& service) { return service.all_gather(payload); });
}

nb::dict stats_of(ServiceSlot& slot) {
  const Stats stats = slot.get().stats();
  nb::dict fields;
  // clang-format off
#define COUNT(name) fields[#name] = stats.name
#define TIME(name) fields[#name] = std::chrono::duration<double>(stats.name).count()
  COUNT(messages_sent); COUNT(bytes_sent); COUNT(messages_received); COUNT(bytes_received);
  COUNT(frames_sent); COUNT(frames_received); COUNT(wire_bytes_sent); COUNT(wire_bytes_received);
  COUNT(wire_bytes_from_other_nodes); COUNT(batches_sent);
  COUNT(proposals_submitted); COUNT(decisions); COUNT(approvals);
  COUNT(submissions_queued); COUNT(callbacks_queued); COUNT(messages_unread); COUNT(proposals_open);
  TIME(time_stalled); TIME(decision_latency_mean); TIME(decision_latency_max);
  COUNT(best_offers); COUNT(best_improvements); COUNT(stops_requested);
  COUNT(items_shared); COUNT(items_received); COUNT(items_dropped);
  COUNT(remote_calls_made); COUNT(remote_calls_served); COUNT(remote_calls_open);
  COUNT(jobs_run); COUNT(jobs_stolen); COUNT(jobs_given); COUNT(jobs_run_again); COUNT(jobs_held);
  COUNT(steal_attempts); COUNT(steals);
  COUNT(saves_made); COUNT(saves_failed); COUNT(save_bytes_written);
#undef COUNT
#undef TIME
  // clang-format on
  return fields;
}

struct HoldSlot {
  std::optional<Hold> hold;
};

}  // namespace

ServiceSlot::~ServiceSlot() {
  if (!is_there_) return;
  const nb::gil_scoped_release unlocked;
  service_.~Service();
}

void ServiceSlot::start(int comm, nb::handle make_keywords) {
  Options options;
  std::exception_ptr refusal;
  try {
    options = in_python("reading the options", Report::text,
                        [&] { return options_of(nb::cast<nb::dict>(make_keywords())); });
  } catch (...) {
    refusal = std::current_exception();
  }
  is_there_ = true;
  bool constructed = false;
  try {
    Wait(Wait::Exit::abort_job, nullptr).run_without_gil([&] {
      if (refusal) Service::refuse(MPI_Comm_f2c(comm), refusal);
      std::construct_at(&service_, MPI_Comm_f2c(comm), std::move(options));
      constructed = true;
    });
  } catch (...) {
    is_there_ = constructed;
    throw;
  }
}

Service& ServiceSlot::get() {
  if (!is_there_) throw Error(Errc::closed, "the service's constructor has failed");
  return service_;
}

void bind_service(nb::module_& module) {
  using Slot = ServiceSlot;
  nb::class_<HoldSlot>(module, "Hold").def("release", [](HoldSlot& slot) { slot.hold.reset(); });
  nb::class_<Slot>(module, "Service")
      .def(nb::init<>())
      .def("start", &Slot::start)
      .def("is_there", &Slot::is_there)
      .def("is_current", &Slot::is_current)
      .def("is_calling", [](Slot& slot) { return slot.get().is_calling(); })
      .def("rank", [](Slot& slot) { return slot.get().rank(); })
      .def("size", [](Slot& slot) { return slot.get().size(); })
      .def("view", [](Slot& slot) { return to_python(slot.get().view()); })
      .def("stats", stats_of)
      .def("send",
           [](Slot& slot, int rank, nb::handle buffer, int channel, bool waits) {
             return send_buffer(slot, rank, buffer, channel, false, waits);
           })
      .def("broadcast",
           [](Slot& slot, nb::handle buffer, int channel, bool to_self, bool waits) {
             return send_buffer(slot, std::nullopt, buffer, channel, to_self, waits);
           })
      .def("propose", propose, nb::arg(), nb::arg(), nb::arg().none())
      .def("all_gather", gather)
      .def("flush", [](Slot& slot) { return request(slot, std::mem_fn(&Service::flush)); })
      .def("quiesce", [](Slot& slot) { return request(slot, std::mem_fn(&Service::quiesce)); })
      .def("resize",
           [](Slot& slot, int size) {
             return request(slot, [&](Service& service) { return service.resize(size); });
           })
      .def(
          "inbox", [](Slot& slot, int channel) { return &slot.get().inbox(channel); },
          nb::rv_policy::reference_internal)
      .def(
          "decisions", [](Slot& slot) { return &slot.get().decisions(); },
          nb::rv_policy::reference_internal)
      .def("hold",
           [](Slot& slot) {
             Service& service = slot.get();
             return HoldSlot{Wait().run([&] { return service.hold(); })};
           })
      .def("run_callbacks",
           [](Slot& slot) {
             Service& service = slot.get();
             return Wait().run_without_gil([&] { return service.run_callbacks(); });
           })
      .def("make_comm",
           [](Slot& slot) {
             Service& service = slot.get();
             return collective(service).run_without_gil(
                 [&] { return MPI_Comm_c2f(service.make_comm()); });
           })
      .def("abort",
           [](Slot& slot, const std::string& why) { embedding::abort_service(slot.get(), why); })
      .def("shutdown", [](Slot& slot) {
        Service& service = slot.get();
        collective(service).run_without_gil([&] { service.shutdown(); });
      });
}

}  // namespace skipring::python
