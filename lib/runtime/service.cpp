#include <skipring/service.hpp>

#include "runtime/access.hpp"
#include "runtime/engine.hpp"
#include "runtime/exit_watch.hpp"
#include "runtime/inside.hpp"
#include "runtime/lifecycle.hpp"

namespace skipring {
namespace {

using detail::Access;
using detail::Core;
using protocol::Generation;
using runtime::Clock;
using runtime::Engine;

constexpr std::size_t longest_key_bytes = 1 << 20;

[[noreturn]] void throw_bad_channel(int channel) {
  throw Error(Errc::invalid_argument,
              "channel " + std::to_string(channel) + " is out of range: use 0 to 255");
}

[[noreturn]] void throw_too_large(std::size_t size, std::size_t limit) {
  throw Error(Errc::too_large,
              "a payload of " + std::to_string(size) + " bytes is over the limit of " +
                  std::to_string(limit) +
                  ": raise Tuning::max_message_bytes or SKIPRING_MAX_MESSAGE_BYTES");
}

void check_channel(int channel) {
  if (channel < 0 || channel >= protocol::user_channels) throw_bad_channel(channel);
}

void check_size(const Core& core, std::size_t size) {
  const std::size_t limit = core.settings().max_message_bytes;
  if (size > limit) throw_too_large(size, limit);
}

void wait_for_room(Core& core, int channel) {
  const Clock::time_point start = Clock::now();
  core.signal().wait(runtime::topic::windows, Clock::time_point::max(),
                     [&] { return core.windows().has_room(channel) || !core.admits(); });
  core.counters().stalled_ns += (Clock::now() - start).count();
}

/// `rank` is empty for a broadcast. `payload`, a Payload or a vector, is moved only if it is sent.
template <class Source>
bool send_message(Core& core, const std::optional<int>& rank, Source& payload, int channel,
                  bool waits) {
  const auto admitted = [&] {
    return core.admits() && (!rank || core.membership().reaches(*rank));
  };
  const auto refuse = [&] {
    if (!core.admits()) core.refuse();
    core.membership().throw_unreachable(*rank);
  };
  check_channel(channel);
  check_size(core, payload.size());
  if (!admitted()) refuse();
  if (runtime::running_callback.core == nullptr && !core.windows().has_room(channel)) {
    if (!waits) return false;
    wait_for_room(core, channel);
  }

  const std::uint64_t charge = protocol::charge_of(payload.size());
  core.windows().take(channel, charge);
  const auto make = [&] {
    return runtime::Send{std::move(payload), rank.value_or(protocol::everyone), channel};
  };
  if (!core.submissions().push(make, core.cause(), admitted)) {
    core.windows().release(channel, charge);
    core.signal().notify(runtime::topic::windows);
    refuse();
  }
  return true;
}

/// Submits `start(engine, promise, cause)`, and returns the promise's future.
template <class T, class Start>
Future<T> request(const std::shared_ptr<Core>& core, Start start) {
  auto promise = std::make_shared<detail::FutureState>(core);
  core->submit(runtime::Command{
      [start, promise](Engine& engine, Generation cause) { start(engine, promise, cause); },
      promise});
  return Access::future<T>(std::move(promise));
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
  if (const std::shared_ptr<Core> core = core_.lock()) {
    core->tell([token = token_](Engine& engine, Generation) { engine.end_hold(token); });
  }
}

Service::Service(MPI_Comm comm, Options options) {
  core_ = runtime::set_up(*this, comm, std::move(options));
  core_->start();
}

Service::~Service() {
  if (runtime::in_forked_child || (runtime::failing_exit_status() != 0 && !core_->has_finished())) {
    // A child has none of its threads. A process that has failed must not wait for the others.
    core_->pool().halt();
    runtime::keep_for_ever(core_);
    return;
  }
  // On a rank that is being removed, `closed` is the ordinary way out.
  const bool unwinding = core_->is_unwinding();
  if (unwinding && core_->status().phase() < Core::Phase::leaving) {
    core_->fail("an exception unwound through the service");
  }
  core_->shut_down_quietly();
  // Another rank's failure may have come first; this rank has an exception all the same.
  if (const auto failure = core_->status().failure(); failure && unwinding) failure->mark_seen();
}

Service& Service::current() {
  if (runtime::running_callback.core == nullptr) {
    throw Error(Errc::invalid_argument, "Service::current() works only inside a callback");
  }
  return runtime::running_callback.core->service();
}

int Service::rank() const { return core_->membership().rank(); }
int Service::size() const { return core_->membership().size(); }

View Service::view() const {
  runtime::refuse_in_forked_child();
  return core_->membership().shown().view;
}

void Service::broadcast(Payload payload, SendOptions options) {
  send_message(*core_, std::nullopt, payload, options.channel, true);
}

void Service::send(int rank, Payload payload, SendOptions options) {
  send_message(*core_, rank, payload, options.channel, true);
}

bool Service::try_broadcast(Payload&& payload, SendOptions options) {
  return send_message(*core_, std::nullopt, payload, options.channel, false);
}

bool Service::try_send(int rank, Payload&& payload, SendOptions options) {
  return send_message(*core_, rank, payload, options.channel, false);
}

bool Service::try_adopt(std::optional<int> rank, std::vector<std::byte>&& bytes,
                        SendOptions options) {
  return send_message(*core_, rank, bytes, options.channel, false);
}

Future<void> Service::flush() {
  return request<void>(core_, [](Engine& engine, const runtime::Promise& promise,
                                 Generation cause) { engine.flush(promise, cause); });
}

Inbox<Message>& Service::inbox(int channel) {
  runtime::refuse_in_forked_child();
  check_channel(channel);
  return core_->mailboxes().channel(channel);
}

// By value, like the other calls that take a payload: the caller's is consumed.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
Future<Decision> Service::submit_proposal(Payload payload, ProposalOptions options) {
  check_size(*core_, payload.size());
  if (options.key.size() > longest_key_bytes) {
    throw Error(Errc::too_large, "a key of " + std::to_string(options.key.size()) +
                                     " bytes is over the limit of 1 MiB: use a digest of it");
  }
  if (options.timeout && options.timeout->count() < 0) {
    throw Error(Errc::invalid_argument, "the timeout is " +
                                            std::to_string(options.timeout->count()) +
                                            " ns: it must be neither negative nor NaN");
  }
  protocol::Motion motion{.key = wire::copy_of(wire::bytes_of(options.key)),
                          .payload = Access::share(payload)};
  if (options.timeout)
    motion.deadline = runtime::deadline_after(*options.timeout).time_since_epoch();
  auto promise = std::make_shared<detail::FutureState>(core_);
  core_->submit(runtime::Propose{std::move(motion), promise, Clock::now()});
  return Access::future<Decision>(std::move(promise));
}

Inbox<Decision>& Service::decisions() {
  if (!core_->options().keep_decisions) {
    throw Error(Errc::invalid_argument,
                "decisions() would stay empty: set Options::keep_decisions");
  }
  return core_->mailboxes().decisions();
}

std::size_t Service::run_callbacks() {
  runtime::refuse_in_forked_child();
  const std::size_t count = core_->pool().run_pending();
  core_->status().throw_if_failed();
  return count;
}

Hold Service::hold() {
  const std::uint64_t token = core_->new_token();
  core_->submit(runtime::Command{
      [token](Engine& engine, Generation cause) { engine.begin_hold(token, cause); }});
  return {core_, token};
}

Future<void> Service::quiesce() {
  return request<void>(core_, [](Engine& engine, const runtime::Promise& promise, Generation) {
    engine.quiesce(promise);
  });
}

void Service::shutdown() {
  core_->check_may_wait("shutdown()");
  if (runtime::Inside::service(*core_)) {
    throw Error(Errc::would_deadlock,
                "shutdown() would wait for the function that calls it, which the service is "
                "running: leave it to another thread");
  }
  core_->begin_shutdown();
  core_->finish_shutdown();
  core_->status().throw_if_failed();
}

Future<View> Service::resize(int size) {
  if (size < 1) {
    throw Error(Errc::invalid_argument,
                "resize(" + std::to_string(size) + "): a service needs at least 1 rank");
  }
  if (!core_->admits()) core_->refuse();
  runtime::check_may_manage_processes(core_.get());
  runtime::manage_processes(*core_);
  return request<View>(core_, [size](Engine& engine, const runtime::Promise& promise,
                                     Generation cause) { engine.resize(size, promise, cause); });
}

MPI_Comm Service::make_comm() { return core_->make_comm(); }

Stats Service::stats() const {
  runtime::refuse_in_forked_child();
  const runtime::Counters& counters = core_->counters();
  const auto time = [](std::uint64_t count) { return std::chrono::nanoseconds(count); };
  const std::uint64_t callbacks_ended = counters.callbacks_ended.get();
  return {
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
      .submissions_queued = core_->submissions().size(),
      .callbacks_queued =
          std::max(counters.callbacks_started.get(), callbacks_ended) - callbacks_ended,
      .messages_unread = core_->mailboxes().unread_messages(),
      .proposals_open = counters.proposals_open.get(),
      .time_stalled = std::chrono::nanoseconds(counters.stalled_ns.load()),
      .decision_latency_mean = time(counters.total_latency_ns.get() /
                                    std::max<std::uint64_t>(counters.own_decisions.get(), 1)),
      .decision_latency_max = time(counters.longest_latency_ns.get()),
  };
}

}  // namespace skipring
