#include "runtime/engine.hpp"

#include "threads/exceptions.hpp"

namespace skipring::runtime {
namespace {

// How long a process that ends among possibly dead peers gives its last frames to go out.
constexpr std::chrono::milliseconds parting_time(200);

}  // namespace

Engine::Engine(Parts& parts)
    : parts_(parts),
      gate_(parts.context.gate),
      counters_(parts.context.observer.counters),
      node_(parts.node),
      network_(parts.links.network()) {}

template <class Step>
void Engine::guarded(Step step) noexcept {
  try {
    step();
  } catch (const Error& error) {
    abort(error.code(), error.what());
  } catch (const wire::Malformed& error) {
    abort(Errc::mpi_failure, std::string("a frame was corrupt: ") + error.what());
  } catch (...) {
    abort(Errc::aborted, threads::current_exception_text());
  }
}

void Engine::abort(Errc code, const std::string& cause) {
  if (winding_down_) {
    network_.abandon(Clock::now());
  } else {
    node_.abort(code, "the service was aborted by rank " + std::to_string(gate_.membership.rank()) +
                          ": " + cause);
  }
}

Turn Engine::turn(Clock::time_point now) noexcept {
  if (done_ && network_.closed()) return {};
  Turn turn;
  const std::uint64_t sent_before = counters_.messages_sent.get();
  turn.moved = gate_.outbox.drain([this](Submission& next) { guarded([&] { take(next); }); });
  turn.messages = counters_.messages_sent.get() - sent_before + std::exchange(bundled_, 0);
  guarded([&] { turn.moved = advance(now, turn.moved); });
  if (node_.ended()) guarded([&] { wind_down(now); });

  network_.ring();
  turn.handed_over = gate_.end_turn();
  was_expecting_ = network_.expects_frames();
  const bool awaits_submitter =
      gate_.outbox.was_locked() || (winding_down_ && !done_ && has_parted());
  turn.need = awaits_submitter || was_expecting_ ? transport::Need::attention : network_.need();
  turn.awaits_bulk = gate_.awaits_bulk;
  turn.deadline = deadline_;
  return turn;
}

bool Engine::advance(Clock::time_point now, bool has_submissions) {
  bool moved = has_submissions;
  if (const auto failure = gate_.status.failure()) {
    node_.abort(failure->error().code(), failure->error().what());
  }
  if (parts_.spawner.has_result()) {
    take_growth();
    moved = true;
  }
  moved |= network_.poll(*this);
  if (!node_.layout() && network_.has_been_left()) {
    node_.abort(Errc::aborted, "the job that spawned this process has failed meanwhile");
  }
  if (moved || now >= deadline_) {
    deadline_ = {};  // if it throws, the next turn tries again
    node_.advance(now.time_since_epoch());
    deadline_ = Clock::time_point(node_.next_deadline());
    counters_.proposals_open.set(node_.open_proposals());
    counters_.batches_sent.set(node_.batches_sent());
  }
  return moved;
}

bool Engine::has_news() const noexcept {
  if (done_) return false;
  return gate_.outbox.has_news() || (!was_expecting_ && network_.expects_frames()) ||
         (gate_.status.failed() && !node_.ended()) || parts_.spawner.has_result();
}

void Engine::take(Submission& submission) {
  const Generation cause = submission.cause;
  if (node_.ended()) {
    refuse(submission);
  } else if (auto* messages = std::get_if<SmallMessages>(&submission.what)) {
    parts_.messages.take(*messages, cause);
  } else if (const auto* message = std::get_if<LargeMessage>(&submission.what)) {
    parts_.messages.take(*message, cause);
  } else if (auto* proposal = std::get_if<NewProposal>(&submission.what)) {
    parts_.proposals.take(*proposal, cause);
    ++bundled_;
  } else if (const auto* ended = std::get_if<CallbackEnded>(&submission.what)) {
    counters_.callbacks_ended.add();
    ended->run();
  } else if (const auto* bundle = std::get_if<std::unique_ptr<Bundle>>(&submission.what)) {
    bundled_ += (*bundle)->send(cause);
  } else {
    std::get<Command>(submission.what).run(cause);
  }
}

void Engine::refuse(Submission& submission) {
  if (const auto* proposal = std::get_if<NewProposal>(&submission.what)) {
    parts_.promises.abandon({proposal->promise});
  } else if (const auto* command = std::get_if<Command>(&submission.what)) {
    if (command->promise) parts_.promises.abandon({command->promise});
    if (command->runs_after_end) command->run(submission.cause);
  } else if (const auto* bundle = std::get_if<std::unique_ptr<Bundle>>(&submission.what)) {
    (*bundle)->abandon();
  }
}

void Engine::take_growth() {
  Spawner::Result result = parts_.spawner.take_result();
  if (winding_down_) return;
  if (result.group.mesh) network_.add(std::move(result.group));
  if (!node_.ended()) node_.spawned(std::move(result.new_nodes), result.failure);
}

void Engine::wind_down(Clock::time_point now) {
  const bool survives = parts_.context.options.survive_failures;
  if (parts_.spawner.busy()) {
    parts_.spawner.cancel();
    if (!survives) return;  // the new processes must see their links close
  }
  if (!std::exchange(winding_down_, true)) {
    gate_.status.advance(Gate::Phase::ended);
    parts_.messages.abandon_futures();
    parts_.proposals.abandon_futures();
    parts_.endings.abandon_futures();
    parts_.views.abandon_futures();
    for (const auto& binding : parts_.bindings) binding->abandon_futures();
    gate_.announce(topic::all);
    if (survives) {
      network_.abandon(now + parting_time);
    } else {
      network_.close();
    }
  }
  if (!done_ && has_parted() && gate_.outbox.is_idle()) {
    done_ = true;
    gate_.announce(topic::status);
  }
}

// The network of a rank that has left closes only with all the others, at the end of the job.
bool Engine::has_parted() const {
  return network_.closed() ||
         (gate_.membership.has_left() && !parts_.context.options.survive_failures);
}

void Engine::on_frame(int process, wire::Frame frame) {
  guarded([&] {
    parts_.links.count_arrival(process, frame);
    node_.receive(process, frame);
  });
}

void Engine::on_link_error(int process, const std::string& why) {
  node_.link_failed(process, "MPI cannot reach process " + std::to_string(process) + ": " + why);
}

}  // namespace skipring::runtime
