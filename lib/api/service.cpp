#include <skipring/service.hpp>

#include "features/bindings.hpp"
#include "features/gather/binding/all_gather.hpp"
#include "runtime/core.hpp"
#include "runtime/job/exit_watch.hpp"
#include "runtime/job/services.hpp"

namespace skipring {
namespace {

using detail::Access;
using detail::Core;
using protocol::Address;
using runtime::Gate;

constexpr std::size_t longest_key_bytes = 1 << 20;

[[noreturn]] void throw_bad_channel(int channel) {
  throw Error(Errc::invalid_argument,
              "channel " + std::to_string(channel) + " is out of range: use 0 to 255");
}

void check_channel(int channel) {
  if (channel < 0 || channel >= protocol::user_channels) throw_bad_channel(channel);
}

Address to_everyone(SendOptions options) {
  check_channel(options.channel);
  return {protocol::everyone, options.channel, options.to_self};
}

Address to_rank(Core& core, int rank, SendOptions options) {
  check_channel(options.channel);
  if (rank < 0) core.parts().messages.refuse(rank);
  return {rank, options.channel};
}

[[gnu::noinline]] bool send_slowly(Core& core, int rank, int channel, bool to_self,
                                   const Payload& payload, bool waits) {
  const auto share = [&] { return Access::share(payload); };
  return core.parts().messages.send({rank, channel, to_self}, payload.bytes(), share, waits);
}

// The address stays in registers only if it is passed on field by field.
[[gnu::always_inline]] inline bool send_payload(Core& core, Address to, const Payload& payload,
                                                bool waits) {
  return core.parts().messages.send_quickly(to, payload.bytes()) ||
         send_slowly(core, to.destination, to.channel, to.to_self, payload, waits);
}

[[gnu::always_inline]] inline bool try_send_payload(Core& core, Address to, Payload& payload) {
  if (!send_payload(core, to, payload, false)) return false;
  if (!Access::large(payload).empty()) payload = {};
  return true;
}

}  // namespace

Hold::Hold(std::weak_ptr<Core> core, std::uint64_t token) : core_(std::move(core)), token_(token) {}

Hold::Hold(Hold&& other) noexcept = default;

Hold& Hold::operator=(Hold&& other) noexcept {
  Hold taken(std::move(other));
  std::swap(core_, taken.core_);
  std::swap(token_, taken.token_);
  return *this;
}

Hold::~Hold() {
  if (const std::shared_ptr<Core> core = core_.lock()) core->parts().endings.end_hold(token_);
}

Service::Service(MPI_Comm comm, Options options) {
  core_ = runtime::set_up(*this, comm, std::move(options), features::make_bindings);
  core_->start();
}

void Service::refuse(MPI_Comm comm, const std::exception_ptr& cause) {
  if (!cause)
    throw Error(Errc::invalid_argument, "Service::refuse() needs an exception as its cause");
  runtime::refuse_set_up(comm, cause);
}

Service::~Service() {
  Gate& gate = core_->gate();
  if (runtime::in_forked_child ||
      (runtime::failing_exit_status() != 0 && !gate.status.finished())) {
    // A child has none of its threads. A process that has failed must not wait for the others.
    gate.pool().halt();
    runtime::keep_for_ever(core_);
    return;
  }
  // On a rank that is being removed, `closed` is the ordinary way out.
  const bool unwinding = core_->is_unwinding();
  if (unwinding && gate.status.phase() < Gate::Phase::leaving) {
    gate.fail_by_unwinding();
  }
  core_->shut_down_quietly();
  // Another rank's failure may have come first; this rank has an exception all the same.
  if (const auto failure = gate.status.failure(); failure && unwinding) failure->mark_seen();
}

Service& Service::current() {
  if (runtime::running_callback.gate == nullptr) {
    throw Error(Errc::invalid_argument, "Service::current() works only inside a callback");
  }
  return runtime::running_callback.gate->service;
}

bool Service::is_calling() const noexcept { return runtime::Inside::service(core_->gate()); }

int Service::rank() const { return core_->gate().membership.rank(); }
int Service::size() const { return core_->gate().membership.size(); }

View Service::view() const {
  runtime::refuse_in_forked_child();
  return core_->gate().membership.shown().view;
}

void Service::broadcast(Payload payload, SendOptions options) {
  send_payload(*core_, to_everyone(options), payload, true);
}

void Service::send(int rank, Payload payload, SendOptions options) {
  send_payload(*core_, to_rank(*core_, rank, options), payload, true);
}

Future<std::vector<Content>> Service::all_gather(Payload payload) {
  return core_->parts().binding<features::gather::AllGather>().contribute(Access::share(payload));
}

Future<Decision> Service::submit_proposal(Payload payload, ProposalOptions options) {
  core_->parts().context.check_size(payload.size());
  if (options.key.size() > longest_key_bytes) {
    throw Error(Errc::too_large, "a key of " + std::to_string(options.key.size()) +
                                     " bytes is over the limit of 1 MiB: use a digest of it");
  }
  if (options.timeout && options.timeout->count() < 0) {
    throw Error(Errc::invalid_argument, "the timeout is " +
                                            std::to_string(options.timeout->count()) +
                                            " ns: it must be neither negative nor NaN");
  }
  protocol::ProposalRequest request{.key = wire::copy_of(wire::bytes_of(options.key)),
                                    .payload = Access::share(payload)};
  if (options.timeout) {
    request.deadline = threads::deadline_after(*options.timeout).time_since_epoch();
  }
  return core_->parts().proposals.submit(std::move(request));
}

bool Service::try_broadcast(Payload&& payload, SendOptions options) {
  return try_send_payload(*core_, to_everyone(options), payload);
}

bool Service::try_send(int rank, Payload&& payload, SendOptions options) {
  return try_send_payload(*core_, to_rank(*core_, rank, options), payload);
}

bool Service::try_adopt(std::optional<int> rank, std::vector<std::byte>&& bytes,
                        SendOptions options) {
  const Address to = rank ? to_rank(*core_, *rank, options) : to_everyone(options);
  const auto adopt = [&] { return wire::adopt(std::move(bytes)); };
  if (!core_->parts().messages.send(to, bytes, adopt, false)) return false;
  bytes = std::vector<std::byte>();
  return true;
}

Future<void> Service::flush() { return core_->parts().messages.flush(); }

Inbox<Message>& Service::inbox(int channel) {
  runtime::refuse_in_forked_child();
  check_channel(channel);
  return core_->parts().messages.inbox(channel);
}

Inbox<Decision>& Service::decisions() {
  if (!core_->parts().context.options.keep_decisions) {
    throw Error(Errc::invalid_argument,
                "decisions() would stay empty: set Options::keep_decisions");
  }
  return core_->parts().proposals.decisions();
}

std::size_t Service::run_callbacks() {
  runtime::refuse_in_forked_child();
  const std::size_t count = core_->gate().pool().run_pending();
  core_->gate().status.throw_if_failed();
  return count;
}

Hold Service::hold() { return {core_, core_->parts().endings.begin_hold()}; }

Future<void> Service::quiesce() { return core_->parts().endings.quiesce(); }

void Service::shutdown() {
  Gate::check_may_wait("shutdown()");
  if (is_calling()) {
    throw Error(Errc::would_deadlock,
                "shutdown() would wait for the function that calls it, which the service is "
                "running: leave it to another thread");
  }
  core_->begin_shutdown();
  core_->finish_shutdown();
  core_->gate().status.throw_if_failed();
}

Future<View> Service::resize(int size) {
  if (size < 1) {
    throw Error(Errc::invalid_argument,
                "resize(" + std::to_string(size) + "): a service needs at least 1 rank");
  }
  if (!core_->gate().admits()) core_->gate().refuse();
  runtime::check_may_manage_processes(core_.get());
  runtime::manage_processes(*core_);
  return core_->parts().views.resize(size);
}

MPI_Comm Service::make_comm() { return core_->parts().links.make_comm(); }

Stats Service::stats() const {
  runtime::refuse_in_forked_child();
  const observe::Counters& counters = core_->parts().context.observer.counters;
  const auto time = [](std::uint64_t count) { return std::chrono::nanoseconds(count); };
  const std::uint64_t callbacks_ended = counters.callbacks_ended.get();
  Stats stats{
      .messages_sent = counters.messages_sent.get(),
      .bytes_sent = counters.bytes_sent.get(),
      .messages_received = counters.messages_received.get(),
      .bytes_received = counters.bytes_received.get(),
      .frames_sent = counters.frames_sent.get(),
      .frames_received = counters.frames_received.get(),
      .wire_bytes_sent = counters.wire_bytes_sent.get(),
      .wire_bytes_received = counters.wire_bytes_received.get(),
      .wire_bytes_from_other_nodes = counters.wire_bytes_from_other_nodes.get(),
      .batches_sent = counters.batches_sent.get(),
      .proposals_submitted = counters.proposals_submitted.get(),
      .decisions = counters.decisions.get(),
      .approvals = counters.approvals.get(),
      .submissions_queued = core_->gate().outbox.size(),
      .callbacks_queued =
          std::max(counters.callbacks_started.get(), callbacks_ended) - callbacks_ended,
      .messages_unread = core_->parts().messages.unread(),
      .proposals_open = counters.proposals_open.get(),
      .time_stalled = std::chrono::nanoseconds(counters.stalled_ns.load()),
      .decision_latency_mean = time(counters.total_latency_ns.get() /
                                    std::max<std::uint64_t>(counters.own_decisions.get(), 1)),
      .decision_latency_max = time(counters.longest_latency_ns.get()),
  };
  for (const auto& binding : core_->parts().bindings) binding->add_stats(stats);
  return stats;
}

}  // namespace skipring
