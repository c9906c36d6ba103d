#include "runtime/engine.hpp"

#include "runtime/access.hpp"
#include "runtime/exceptions.hpp"
#include "runtime/lifecycle.hpp"
#include "runtime/scheduling.hpp"
#include "transport/survival/roll_call.hpp"

namespace skipring::runtime {
namespace {

using detail::Access;
using Phase = Status::Phase;

// How long a process that ends among possibly dead peers gives its last frames to go out.
constexpr std::chrono::milliseconds parting_time(200);

/// Where GCC sees that a size is small, it copies with `rep movsb`, which is far slower than
/// memcpy.
wire::Bytes of_unknown_size(wire::Bytes bytes) {
  std::size_t size = bytes.size();
  asm("" : "+r"(size));
  return {bytes.data(), size};
}

}  // namespace

Engine::Engine(detail::Core& core, Setup setup)
    : core_(core),
      counters_(core.counters()),
      process_(setup.process),
      network_(std::move(setup.network)),
      fragility_(std::move(setup.fragility)),
      spawner_(setup.config, setup.identity.service, core.options().spawn),
      node_(setup.config, *this, setup.process),
      started_as_member_(setup.layout && setup.layout->rank_of(process_) >= 0) {
  home::note(network_->crowding());
  if (!setup.layout) return;
  size_windows(*setup.layout);
  // The first callback may start as soon as the node does, so that waits for the first turn.
  core_.membership().enter(protocol::first_view(setup.layout, process_));
  core_.tell([layout = setup.layout](Engine& engine, Generation) { engine.node_.start(layout); });
}

void Engine::size_windows(const protocol::Layout& layout) {
  core_.windows().set_size(node_.config().window_among(layout.processes().size()));
}

template <class Step>
void Engine::guarded(Step step) noexcept {
  try {
    step();
  } catch (const Error& error) {
    abort(error.code(), error.what());
  } catch (const wire::Malformed& error) {
    abort(Errc::mpi_failure, std::string("a frame was corrupt: ") + error.what());
  } catch (...) {
    abort(Errc::aborted, current_exception_text());
  }
}

void Engine::abort(Errc code, const std::string& cause) {
  if (winding_down_) {
    network_->abandon(Clock::now());
  } else {
    node_.abort(code, "the service was aborted by rank " +
                          std::to_string(core_.membership().rank()) + ": " + cause);
  }
}

Turn Engine::turn(Clock::time_point now) noexcept {
  if (done_ && network_->closed()) return {};
  Turn turn;
  Submissions& submissions = core_.submissions();
  const std::uint64_t sent_before = counters_.messages_sent.get();
  turn.moved = submissions.drain([this](Submission& next) { guarded([&] { take(next); }); }) > 0;
  turn.messages = counters_.messages_sent.get() - sent_before;
  guarded([&] {
    if (submissions.broken()) core_.fail("it ran out of memory");
    if (const auto failure = core_.status().failure()) {
      node_.abort(failure->error().code(), failure->error().what());
    }
    if (spawner_.has_result()) {
      take_growth();
      turn.moved = true;
    }
    turn.moved |= network_->poll(*this);
    if (!layout_ && network_->has_been_left()) {
      node_.abort(Errc::aborted, "the job that spawned this process has failed meanwhile");
    }
    if (turn.moved || now.time_since_epoch() >= node_.next_deadline()) {
      node_.advance(now.time_since_epoch());
      counters_.proposals_open.set(node_.open_proposals());
      counters_.batches_sent.set(node_.batches_sent());
    }
  });
  if (node_.ended()) guarded([&] { wind_down(now); });

  network_->ring();
  turn.handed_over = to_notify_ != 0;
  if (to_notify_ != 0) core_.signal().notify(std::exchange(to_notify_, 0));
  // A thread between its ticket and its submission rings too early, so it must be waited for.
  was_pending_ = submissions.pending() && !submissions.broken();
  was_expecting_ = network_->expects_frames();
  turn.need = was_pending_ || was_expecting_ ? transport::Need::attention : network_->need();
  turn.in_bulk_call = core_.post().in_bulk_call();
  turn.deadline = Clock::time_point(node_.next_deadline());
  return turn;
}

bool Engine::has_news() const noexcept {
  if (done_) return false;
  const Submissions& submissions = core_.submissions();
  return (was_pending_ ? submissions.has_arrivals() : submissions.pending()) ||
         (!was_expecting_ && network_->expects_frames()) ||
         (core_.status().failed() && !node_.ended()) || spawner_.has_result();
}

void Engine::take(Submission& submission) {
  if (node_.ended()) {
    refuse(submission);
  } else if (const auto* send = std::get_if<Send>(&submission.what)) {
    const wire::Slice& large = Access::large(send->payload);
    if (large.empty()) {
      node_.send(send->destination, send->channel, of_unknown_size(send->payload.bytes()),
                 submission.cause);
    } else {
      node_.send(send->destination, send->channel, large, submission.cause);
    }
    counters_.messages_sent.add();
    counters_.bytes_sent.add(send->payload.size());
  } else if (auto* propose = std::get_if<Propose>(&submission.what)) {
    if (propose->promise) {
      const Generation generation = node_.workload().generation_of(submission.cause);
      promises_.proposals[node_.next_number()] = {std::move(propose->promise), generation,
                                                  propose->submitted};
      counters_.proposals_submitted.add();
    }
    if (Trace* trace = core_.trace()) {
      trace->submitted({core_.membership().rank(), node_.next_number()}, propose->motion);
    }
    node_.propose(std::move(propose->motion), submission.cause);
  } else if (const auto* judged = std::get_if<Judged>(&submission.what)) {
    counters_.callbacks_ended.add();
    core_.callbacks().set_skipped(judged->id, false);
    node_.judged(judged->id, judged->vote);
  } else if (const auto* command = std::get_if<Command>(&submission.what)) {
    command->run(*this, submission.cause);
  }
}

void Engine::refuse(Submission& submission) {
  if (const auto* propose = std::get_if<Propose>(&submission.what); propose && propose->promise) {
    resolve({propose->promise}, final_error());
  } else if (const auto* command = std::get_if<Command>(&submission.what)) {
    if (command->promise) resolve({command->promise}, final_error());
    if (command->runs_after_end) command->run(*this, submission.cause);
  }
}

detail::FutureState::Result Engine::final_error() const {
  if (auto failure = core_.status().failure()) return failure;
  return Error(Errc::closed, "the service has ended on this rank before the result came");
}

void Engine::take_growth() {
  Spawner::Result result = spawner_.take_result();
  if (winding_down_) return;
  if (result.group.mesh) network_->add(std::move(result.group));
  if (!node_.ended()) node_.spawned(std::move(result.new_nodes), result.failure);
}

void Engine::wind_down(Clock::time_point now) {
  if (spawner_.busy()) {
    spawner_.cancel();
    if (!core_.options().survive_failures) return;  // the new processes must see their links close
  }
  if (!std::exchange(winding_down_, true)) {
    core_.status().advance(Phase::ended);
    for (const Owed& owed : promises_.take_all()) resolve(owed, final_error());
    to_notify_ = topic::all;
    if (core_.options().survive_failures) {
      network_->abandon(now + parting_time);
    } else {
      network_->close();
    }
  }
  // The network of a rank that has left closes only with all the others, at the end of the job.
  const bool lingers = has_left_ && !core_.options().survive_failures;
  const Submissions& submissions = core_.submissions();
  if (!done_ && (network_->closed() || lingers) &&
      (!submissions.pending() || submissions.broken())) {
    done_ = true;
    to_notify_ |= topic::status;
  }
}

void Engine::release_network() {
  const std::lock_guard lock(network_in_use_);
  if (!network_->closed()) linger(std::move(network_));
  network_.reset();
  fragility_.reset();
}

MPI_Comm Engine::make_comm(const std::vector<int>& processes, std::uint64_t epoch) {
  const std::lock_guard lock(network_in_use_);
  if (!network_) core_.status().refuse();
  const transport::MeshGroup group = network_->group_of(processes);
  const transport::Communicator& comm = group.mesh->communicator();
  const std::vector<int> ranks = group.ranks_of(processes);
  // MPI would wait for ever for a rank that is gone, so it is called only once all have turned up.
  const auto gives_up = [&](bool) {
    return core_.status().phase() >= Phase::failing || !core_.membership().are_members(processes);
  };
  if (!transport::call_roll(comm, ranks, transport::Mesh::roll_tag(epoch), gives_up)) {
    core_.status().throw_if_failed();
    throw Error(Errc::rank_lost, "make_comm(): a member of view " + std::to_string(epoch) +
                                     " is gone; call it again in the next view");
  }
  return comm.subset(ranks, transport::Mesh::view_tag(epoch));
}

void Engine::on_frame(int process, wire::Frame frame) {
  const std::size_t bytes = frame.head.size() + frame.body.size();
  counters_.frames_received.add();
  counters_.wire_bytes_received.add(bytes);
  if (!network_->is_on_this_node(process)) {
    counters_.wire_bytes_from_other_nodes.add(bytes);
  }
  guarded([&] {
    if (Trace* trace = core_.trace()) trace->received(process, frame);
    node_.receive(process, frame);
  });
}

void Engine::on_link_error(int process, const std::string& why) {
  node_.link_failed(process, "MPI cannot reach process " + std::to_string(process) + ": " + why);
}

void Engine::flush(Promise promise, Generation cause) {
  promises_.flushes.push_back({std::move(promise), node_.workload().generation_of(cause)});
  node_.flush();
}

void Engine::quiesce(Promise promise) {
  promises_.quiesces.push_back({std::move(promise), protocol::from_application});
  node_.quiesce();
}

void Engine::resize(int size, Promise promise, Generation cause) {
  const std::uint64_t token = core_.new_token();
  promises_.resizes[token] = {std::move(promise), node_.workload().generation_of(cause)};
  node_.resize(token, size, cause);
}

void Engine::begin_hold(std::uint64_t token, Generation cause) {
  holds_[token] = node_.workload().begin_hold(cause);
}

void Engine::end_hold(std::uint64_t token) {
  node_.workload().end_hold(holds_.extract(token).mapped());
}

void Engine::await_quiet(const MailboxBase& mailbox, std::uint64_t arrivals, std::uint64_t round) {
  if (round != core_.mailboxes().quiet_round) return;
  quiet_wait_ = {&mailbox, arrivals};
  node_.workload().touch(protocol::from_application);
}

void Engine::continue_with(Task task, Generation cause) {
  std::optional<Generation> counted;
  if (!node_.ended()) {
    counted = node_.workload().generation_of(cause);
    node_.workload().begin(*counted);
  }
  post(core_.callbacks().continuation(std::move(task), counted), false);
}

void Engine::continuation_ended(Generation generation) {
  counters_.callbacks_ended.add();
  node_.workload().end(generation);
}

void Engine::reported(const Decision& decision) {
  counters_.callbacks_ended.add();
  if (core_.status().failed()) return;  // its on_decision may be what threw
  publish(decision);
  node_.reported(decision.id());
}

}  // namespace skipring::runtime
