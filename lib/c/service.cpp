// The C functions of Environment, Service, its inboxes and its futures.
#include "c/boundary.hpp"
#include "c/inboxes.hpp"

#include <skipring/environment.hpp>

#include <algorithm>
#include <array>
#include <variant>

using namespace skipring;
using namespace skipring::c;

struct skipring_environment {
  std::optional<Environment> environment;
};

struct skipring_future {
  std::variant<Future<void>, Future<Decision>, Future<View>, Future<std::vector<Content>>> future;
};

struct skipring_hold {
  Hold hold;
};

namespace {

template <class Handle, class Value>
Handle* make_handle(Value value) {
  return std::make_unique<Handle>(Handle{std::move(value)}).release();
}

template <class T>
const Future<T>& future_of(const skipring_future* handle, const char* maker) {
  const auto* future = std::get_if<Future<T>>(&required(handle, "future").future);
  if (future == nullptr) throw_invalid(std::string("the future does not come from ") + maker);
  return *future;
}

/// A callback that freed its own service would wait for itself to end.
std::unique_ptr<Service> reclaim_service(skipring_service* handle) {
  Service& service = service_of(handle);
  if (service.is_calling()) {
    throw Error(Errc::would_deadlock, "a callback cannot end the service that runs it");
  }
  return std::unique_ptr<Service>(&service);
}

}  // namespace

skipring_status skipring_environment_create(int* argc, char*** argv,
                                            skipring_environment** environment) {
  return guarded(__func__, [&] {
    auto& result = output(environment, "environment");
    auto handle = std::make_unique<skipring_environment>();
    if (argc == nullptr && argv == nullptr) {
      handle->environment.emplace();
    } else {
      handle->environment.emplace(required(argc, "argc"), required(argv, "argv"));
    }
    result = handle.release();
  });
}

skipring_status skipring_environment_destroy(skipring_environment* environment) {
  return guarded(__func__, [&] { reclaim(environment, "environment"); });
}

skipring_status skipring_service_create(MPI_Comm comm, const skipring_options* options,
                                        skipring_service** service) {
  return guarded(__func__, [&] {
    Options converted;
    try {
      output(service, "service");
      converted = to_options(options);
    } catch (...) {
      Service::refuse(comm, std::current_exception());
    }
    *service = handle_of(*std::make_unique<Service>(comm, std::move(converted)).release());
  });
}

skipring_status skipring_shutdown(skipring_service* service) {
  return guarded(__func__, [&] { service_of(service).shutdown(); });
}

skipring_status skipring_service_destroy(skipring_service* service) {
  std::unique_ptr<Service> owner;  // outside the guard: no exception may unwind through it
  return guarded(__func__, [&] {
    owner = reclaim_service(service);
    owner->shutdown();
  });
}

skipring_status skipring_service_abort(skipring_service* service) {
  struct Unwinding {};
  return guarded(__func__, [&] {
    try {
      const auto owner = reclaim_service(service);
      throw Unwinding{};
    } catch (const Unwinding&) {
      return;  // The service has seen the exception pass, which is what fails it.
    }
  });
}

void skipring_abort_job(const char* reason, int status) {
  abort_job(reason == nullptr ? "skipring_abort_job() was called" : reason, status);
}

skipring_status skipring_service_current(skipring_service** service) {
  return guarded(__func__, [&] {
    auto& result = output(service, "service");
    result = handle_of(Service::current());
  });
}

skipring_status skipring_rank(const skipring_service* service, int* rank) {
  return guarded(__func__, [&] { required(rank, "rank") = service_of(service).rank(); });
}

skipring_status skipring_size(const skipring_service* service, int* size) {
  return guarded(__func__, [&] { required(size, "size") = service_of(service).size(); });
}

skipring_status skipring_broadcast(skipring_service* service, int channel, const void* data,
                                   size_t size) {
  return guarded(__func__, [&] { service_of(service).broadcast(bytes_of(data, size), {channel}); });
}

skipring_status skipring_send(skipring_service* service, int rank, int channel, const void* data,
                              size_t size) {
  return guarded(__func__,
                 [&] { service_of(service).send(rank, bytes_of(data, size), {channel}); });
}

skipring_status skipring_try_broadcast(skipring_service* service, int channel, const void* data,
                                       size_t size, bool* sent) {
  return guarded(__func__, [&] {
    auto& result = output(sent, "sent");
    result = service_of(service).try_broadcast(bytes_of(data, size), {channel});
  });
}

skipring_status skipring_try_send(skipring_service* service, int rank, int channel,
                                  const void* data, size_t size, bool* sent) {
  return guarded(__func__, [&] {
    auto& result = output(sent, "sent");
    result = service_of(service).try_send(rank, bytes_of(data, size), {channel});
  });
}

skipring_status skipring_broadcast_to_all(skipring_service* service, int channel, const void* data,
                                          size_t size) {
  return guarded(__func__, [&] {
    service_of(service).broadcast(bytes_of(data, size), {.channel = channel, .to_self = true});
  });
}

skipring_status skipring_try_broadcast_to_all(skipring_service* service, int channel,
                                              const void* data, size_t size, bool* sent) {
  return guarded(__func__, [&] {
    auto& result = output(sent, "sent");
    result = service_of(service).try_broadcast(bytes_of(data, size),
                                               {.channel = channel, .to_self = true});
  });
}

skipring_status skipring_flush(skipring_service* service, skipring_future** future) {
  return guarded(__func__, [&] {
    auto& result = output(future, "future");
    result = make_handle<skipring_future>(service_of(service).flush());
  });
}

skipring_status skipring_pop(skipring_service* service, int channel, int64_t timeout_ns,
                             const skipring_message** message) {
  return guarded(__func__, [&] {
    auto& result = output(message, "message");
    result = pop(service_of(service).inbox(channel), timeout_ns);
  });
}

skipring_status skipring_pop_bulk(skipring_service* service, int channel,
                                  const skipring_message** messages, size_t capacity,
                                  size_t* count) {
  return guarded(__func__, [&] {
    auto& result = output(count, "count");
    pop_bulk(service_of(service).inbox(channel), &required(messages, "messages"), capacity, result);
  });
}

skipring_status skipring_pop_until_quiet(skipring_service* service, int channel,
                                         const skipring_message** message) {
  return guarded(__func__, [&] {
    auto& result = output(message, "message");
    result = hand_out_any(service_of(service).inbox(channel).pop_until_quiet());
  });
}

skipring_status skipring_drain(skipring_service* service, int channel,
                               void (*visit)(const skipring_message*, void*), void* context,
                               size_t* count) {
  return guarded(__func__, [&] {
    if (count != nullptr) *count = 0;
    drain<LentMessage>(service_of(service).inbox(channel), visit, context, count);
  });
}

skipring_status skipring_close_inbox(skipring_service* service, int channel) {
  return guarded(__func__, [&] { service_of(service).inbox(channel).close(); });
}

skipring_status skipring_all_gather(skipring_service* service, const void* data, size_t size,
                                    skipring_future** future) {
  return guarded(__func__, [&] {
    auto& result = output(future, "future");
    result = make_handle<skipring_future>(service_of(service).all_gather(bytes_of(data, size)));
  });
}

skipring_status skipring_submit_proposal(skipring_service* service, const void* data, size_t size,
                                         const skipring_proposal_options* options,
                                         skipring_future** future) {
  return guarded(__func__, [&] {
    if (future != nullptr) *future = nullptr;
    const auto from = read_struct(options, skipring_default_proposal_options(), "proposal_options");
    ProposalOptions to{.timeout = timeout_of(from.timeout_ns)};
    if (from.key_size != 0) {
      to.key.assign(&required(from.key, "a key with a key_size"), from.key_size);
    } else if (from.key != nullptr) {
      to.key = from.key;
    }
    auto decision = service_of(service).submit_proposal(bytes_of(data, size), std::move(to));
    if (future != nullptr) *future = make_handle<skipring_future>(std::move(decision));
  });
}

skipring_status skipring_pop_decision(skipring_service* service, int64_t timeout_ns,
                                      const skipring_decision** decision) {
  return guarded(__func__, [&] {
    auto& result = output(decision, "decision");
    result = pop(service_of(service).decisions(), timeout_ns);
  });
}

skipring_status skipring_pop_decision_bulk(skipring_service* service,
                                           const skipring_decision** decisions, size_t capacity,
                                           size_t* count) {
  return guarded(__func__, [&] {
    auto& result = output(count, "count");
    pop_bulk(service_of(service).decisions(), &required(decisions, "decisions"), capacity, result);
  });
}

skipring_status skipring_pop_decision_until_quiet(skipring_service* service,
                                                  const skipring_decision** decision) {
  return guarded(__func__, [&] {
    auto& result = output(decision, "decision");
    result = hand_out_any(service_of(service).decisions().pop_until_quiet());
  });
}

skipring_status skipring_drain_decisions(skipring_service* service,
                                         void (*visit)(const skipring_decision*, void*),
                                         void* context, size_t* count) {
  return guarded(__func__, [&] {
    if (count != nullptr) *count = 0;
    drain<DecisionItem>(service_of(service).decisions(), visit, context, count);
  });
}

skipring_status skipring_close_decisions(skipring_service* service) {
  return guarded(__func__, [&] { service_of(service).decisions().close(); });
}

skipring_status skipring_run_callbacks(skipring_service* service, size_t* count) {
  return guarded(__func__, [&] {
    auto& result = output(count, "count");
    result = service_of(service).run_callbacks();
  });
}

skipring_status skipring_future_wait(const skipring_future* future, int64_t timeout_ns,
                                     bool* ready) {
  return guarded(__func__, [&] {
    auto& result = output(ready, "ready");
    const auto timeout = timeout_of(timeout_ns);
    const auto wait = [&](const auto& any) {
      if (timeout) return any.wait_for(*timeout) == std::future_status::ready;
      any.wait();
      return true;
    };
    result = std::visit(wait, required(future, "future").future);
  });
}

skipring_status skipring_future_get(const skipring_future* future) {
  return guarded(__func__, [&] {
    std::visit([](const auto& any) { any.get(); }, required(future, "future").future);
  });
}

skipring_status skipring_future_get_decision(const skipring_future* future,
                                             const skipring_decision** decision) {
  return guarded(__func__, [&] {
    auto& result = output(decision, "decision");
    result = hand_out(future_of<Decision>(future, "skipring_submit_proposal").get());
  });
}

skipring_status skipring_future_get_view(const skipring_future* future,
                                         const skipring_view** view) {
  return guarded(__func__, [&] {
    auto& result = output(view, "view");
    result = hand_out(future_of<View>(future, "skipring_resize").get());
  });
}

skipring_status skipring_future_get_gathered(const skipring_future* future,
                                             const skipring_gathered** gathered) {
  return guarded(__func__, [&] {
    auto& result = output(gathered, "gathered");
    result = hand_out(future_of<std::vector<Content>>(future, "skipring_all_gather").get());
  });
}

skipring_status skipring_future_then(const skipring_future* future,
                                     void (*function)(const skipring_future*, void*),
                                     void* context) {
  return guarded(__func__, [&] {
    if (function == nullptr) throw_null("function");
    const auto continuation = [function, context](auto ready) {
      const skipring_future handle{std::move(ready)};
      call_back(function, &handle, context);
    };
    std::visit([&](const auto& any) { any.then(continuation); }, required(future, "future").future);
  });
}

skipring_status skipring_future_free(skipring_future* future) {
  return guarded(__func__, [&] { reclaim(future, "future"); });
}

skipring_status skipring_hold_acquire(skipring_service* service, skipring_hold** hold) {
  return guarded(__func__, [&] {
    auto& result = output(hold, "hold");
    result = make_handle<skipring_hold>(service_of(service).hold());
  });
}

skipring_status skipring_hold_release(skipring_hold* hold) {
  return guarded(__func__, [&] { reclaim(hold, "hold"); });
}

skipring_status skipring_quiesce(skipring_service* service, skipring_future** future) {
  return guarded(__func__, [&] {
    auto& result = output(future, "future");
    result = make_handle<skipring_future>(service_of(service).quiesce());
  });
}

skipring_status skipring_get_view(const skipring_service* service, const skipring_view** view) {
  return guarded(__func__, [&] {
    auto& result = output(view, "view");
    result = hand_out(service_of(service).view());
  });
}

skipring_status skipring_resize(skipring_service* service, int size, skipring_future** future) {
  return guarded(__func__, [&] {
    auto& result = output(future, "future");
    result = make_handle<skipring_future>(service_of(service).resize(size));
  });
}

skipring_status skipring_make_comm(skipring_service* service, MPI_Comm* comm) {
  return guarded(__func__, [&] {
    required(comm, "comm") = MPI_COMM_NULL;
    *comm = service_of(service).make_comm();
  });
}

skipring_status skipring_get_stats(const skipring_service* service, skipring_stats* stats) {
  return guarded(__func__, [&] {
    const std::size_t size = required(stats, "stats").struct_size;
    check_struct_size(size, sizeof *stats, "stats");
    const Stats from = service_of(service).stats();
    const skipring_stats all{
        .struct_size = size,
        .messages_sent = from.messages_sent,
        .bytes_sent = from.bytes_sent,
        .messages_received = from.messages_received,
        .bytes_received = from.bytes_received,
        .frames_sent = from.frames_sent,
        .frames_received = from.frames_received,
        .wire_bytes_sent = from.wire_bytes_sent,
        .wire_bytes_received = from.wire_bytes_received,
        .wire_bytes_from_other_nodes = from.wire_bytes_from_other_nodes,
        .batches_sent = from.batches_sent,
        .proposals_submitted = from.proposals_submitted,
        .decisions = from.decisions,
        .approvals = from.approvals,
        .submissions_queued = from.submissions_queued,
        .callbacks_queued = from.callbacks_queued,
        .messages_unread = from.messages_unread,
        .proposals_open = from.proposals_open,
        .time_stalled_ns = from.time_stalled.count(),
        .decision_latency_mean_ns = from.decision_latency_mean.count(),
        .decision_latency_max_ns = from.decision_latency_max.count(),
        .best_offers = from.best_offers,
        .best_improvements = from.best_improvements,
        .stops_requested = from.stops_requested,
        .items_shared = from.items_shared,
        .items_received = from.items_received,
        .items_dropped = from.items_dropped,
        .remote_calls_made = from.remote_calls_made,
        .remote_calls_served = from.remote_calls_served,
        .remote_calls_open = from.remote_calls_open,
        .jobs_run = from.jobs_run,
        .jobs_stolen = from.jobs_stolen,
        .jobs_given = from.jobs_given,
        .jobs_run_again = from.jobs_run_again,
        .jobs_held = from.jobs_held,
        .steal_attempts = from.steal_attempts,
        .steals = from.steals,
        .saves_made = from.saves_made,
        .saves_failed = from.saves_failed,
        .save_bytes_written = from.save_bytes_written,
    };
    std::memcpy(stats, &all, size);
  });
}

skipring_status skipring_message_free(const skipring_message* message) {
  return guarded(__func__, [&] { reclaim(static_cast<const MessageItem*>(message), "message"); });
}

skipring_status skipring_decision_free(const skipring_decision* decision) {
  return guarded(__func__,
                 [&] { reclaim(static_cast<const DecisionItem*>(decision), "decision"); });
}

skipring_status skipring_view_free(const skipring_view* view) {
  return guarded(__func__, [&] { reclaim(static_cast<const ViewItem*>(view), "view"); });
}

skipring_status skipring_gathered_free(const skipring_gathered* gathered) {
  return guarded(__func__,
                 [&] { reclaim(static_cast<const GatheredItem*>(gathered), "gathered"); });
}

skipring_status skipring_message_copy(const skipring_message* message,
                                      const skipring_message** copy) {
  return guarded(__func__, [&] {
    auto& result = output(copy, "copy");
    result = hand_out(required(static_cast<const LentMessage*>(message), "message").shown());
  });
}

skipring_status skipring_decision_copy(const skipring_decision* decision,
                                       const skipring_decision** copy) {
  return guarded(__func__, [&] {
    auto& result = output(copy, "copy");
    result = hand_out(required(static_cast<const DecisionItem*>(decision), "decision").shown());
  });
}
