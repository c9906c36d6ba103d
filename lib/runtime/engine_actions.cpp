// The protocols' actions, as the runtime carries them out.
#include "runtime/engine.hpp"

#include "runtime/access.hpp"
#include "runtime/lifecycle.hpp"
#include "topology/route_names.hpp"
#include "transport/survival/launcher.hpp"

namespace skipring::runtime {
namespace {

using detail::Access;

std::string list_of(const std::vector<int>& ranks) {
  std::string text;
  for (const int rank : ranks) text.append(text.empty() ? "" : " ").append(std::to_string(rank));
  return "[" + text + "]";
}

}  // namespace

void Engine::post(Task task, bool serial) {
  counters_.callbacks_started.add();
  if (serial) {
    core_.pool().post_serial(std::move(task));
  } else {
    core_.pool().post(std::move(task));
  }
  to_notify_ |= topic::callbacks;
}

void Engine::resolve(const Owed& owed, detail::FutureState::Result result) {
  for (Task& task : owed.promise->resolve(std::move(result))) {
    continue_with(std::move(task), owed.generation);
  }
  to_notify_ |= topic::futures;
}

void Engine::transmit(int process, wire::Frame frame) {
  counters_.frames_sent.add();
  counters_.wire_bytes_sent.add(frame.head.size() + frame.body.size());
  if (Trace* trace = core_.trace()) trace->sent(process, frame);
  network_->send(process, std::move(frame));
}

void Engine::deliver(const protocol::Delivery& delivery) {
  if (delivery.channel == protocol::mail_channel) return core_.post().on_mail(delivery);
  if (delivery.channel >= protocol::user_channels) {
    throw wire::Malformed("a message came on a channel that is not in use");
  }
  counters_.messages_received.add(delivery.count);
  counters_.bytes_received.add(delivery.bytes.size() -
                               (delivery.packed ? delivery.count * sizeof(std::uint32_t) : 0));
  core_.mailboxes().channel(delivery.channel).push(delivery);
  to_notify_ |= topic::inbox(delivery.channel);
}

bool Engine::inbox_full(int channel) { return core_.mailboxes().channel(channel).full(); }

void Engine::release_window(int channel, std::uint64_t charge) {
  core_.windows().release(channel, charge);
  to_notify_ |= topic::windows;
}

bool Engine::sender_waits(int channel) { return core_.windows().refused(channel); }

void Engine::flushed() {
  resolve(promises_.flushes.front(), {});
  promises_.flushes.pop_front();
}

void Engine::judge(const protocol::Case& proposal) {
  post(core_.callbacks().judge(proposal), false);
}

void Engine::skip_judge(ProposalId id) { core_.callbacks().set_skipped(id, true); }

bool Engine::report(const protocol::Case& proposal) {
  const bool approved = proposal.verdict->outcome == Outcome::approved;
  if (Trace* trace = core_.trace()) trace->decided(proposal);
  counters_.decisions.add();
  if (approved) counters_.approvals.add();
  if (core_.log().enabled(LogLevel::debug)) {
    core_.log().write(LogLevel::debug, protocol::name_of(proposal) +
                                           (approved ? " is approved" : " is not approved"));
  }
  if (core_.options().on_decision) {
    post(core_.callbacks().report(proposal), true);
    return false;
  }
  if (core_.options().keep_decisions || proposal.id.origin == core_.membership().rank()) {
    publish(Access::decision(proposal));
  }
  return true;
}

void Engine::publish(const Decision& decision) {
  if (core_.options().keep_decisions) {
    core_.mailboxes().decisions().push(decision);
    to_notify_ |= topic::inbox(decisions_inbox);
  }
  if (decision.approved() && decision.origin() == core_.membership().rank()) resolve_own(decision);
}

void Engine::settle(const protocol::Case& proposal) { resolve_own(Access::decision(proposal)); }

void Engine::resolve_own(const Decision& decision) {
  const auto owed = promises_.proposals.extract(decision.id().number);
  if (owed.empty()) return;
  const auto latency = static_cast<std::uint64_t>((Clock::now() - owed.mapped().since).count());
  counters_.own_decisions.add();
  counters_.total_latency_ns.add(latency);
  counters_.longest_latency_ns.set(std::max(counters_.longest_latency_ns.get(), latency));
  resolve(owed.mapped(), decision);
}

std::int64_t Engine::answer_poll(const protocol::Case& poll) {
  return core_.steps().answer(wire::decode<StepQuestion>(poll.payload));
}

void Engine::poll_ended(const protocol::Case& poll) {
  if (poll.verdict->outcome != Outcome::approved) return;  // the next view asks again
  core_.steps().learn(wire::decode<StepQuestion>(poll.payload), poll.verdict->tally.max);
  to_notify_ |= topic::extensions;
}

std::optional<int> Engine::awaited_inbox() {
  const MailboxBase* mailbox = quiet_wait_.mailbox;
  if (mailbox == nullptr || mailbox->arrivals() != quiet_wait_.arrivals) return std::nullopt;
  return mailbox->number();
}

void Engine::quiet_round_ended(bool mismatch) {
  std::atomic<std::uint64_t>& round = core_.mailboxes().quiet_round;
  round = (round / 2 + 1) * 2 + (mismatch ? 1 : 0);
  if (quiet_wait_.mailbox != nullptr) to_notify_ |= topic::inbox(quiet_wait_.mailbox->number());
  quiet_wait_ = {};
}

void Engine::quiesced() {
  resolve(promises_.quiesces.front(), {});
  promises_.quiesces.pop_front();
}

void Engine::finished() {
  if (!core_.options().survive_failures) return;
  transport::tell_launcher(has_left_ ? transport::Standing::left : transport::Standing::finished);
}

void Engine::failed(Errc code, const std::string& what) {
  if (code == Errc::rank_lost) note_excluded();
  if (core_.status().fail(Error(code, what))) core_.log().write(LogLevel::error, what);
}

void Engine::report_stall(const std::string& text) { core_.log().write(LogLevel::warn, text); }

void Engine::enter_view(const protocol::ViewChange& change) {
  const int rank_before = core_.membership().rank();
  core_.membership().enter(change);
  core_.post().on_view(change);
  if (rank_before < 0 && change.rank >= 0) {
    core_.log().set_rank(change.rank);
    transport::tell_launcher_rank(change.rank);
  }
  has_left_ = rank_before >= 0 && change.rank < 0;
  if (core_.membership().only_leavers_remain()) {
    // They have closed already, so they can neither leave nor go on.
    failed(Errc::rank_lost, "every rank that resize() would keep has died");
  }

  // Ranks that a resize removes are alive, and may still need an answer.
  if (layout_ && !change.resized) {
    for (const int process : layout_->processes()) {
      if (change.layout->index_of(process) < 0) network_->forget(process);
    }
  }
  layout_ = change.layout;
  if (Trace* trace = core_.trace()) trace->entered(change);
  core_.steps().begin_view(layout_->roster().epoch);
  size_windows(*layout_);
  to_notify_ |= topic::extensions | topic::windows;

  const View& view = change.view;
  const LogLevel level = view.epoch == 0 ? LogLevel::debug : LogLevel::info;
  if (!core_.log().enabled(level)) return;
  core_.log().write(level, "view " + std::to_string(view.epoch) + ": members " +
                               list_of(view.members) + ", left " + list_of(view.left) + ", route " +
                               topology::name_of(layout_->route()));
}

void Engine::pass_view(const protocol::ViewBarrier& barrier) {
  const Options& options = core_.options();
  Task task = core_.callbacks().pass_view(barrier);
  if (options.on_view || (barrier.load_state && options.load_state) ||
      (barrier.save_state && options.save_state)) {
    post(std::move(task), true);
  } else {
    counters_.callbacks_started.add();
    task();  // none of the application's code runs
  }
}

void Engine::view_passed(const wire::Slice& saved_state) {
  counters_.callbacks_ended.add();
  if (core_.status().failed()) return;
  node_.view_passed(saved_state);
  joined_ = true;
  to_notify_ |= topic::status;
}

void Engine::prepare_resize(const View& next) {
  const bool leaves = core_.membership().rank() > next.members.back();
  if (leaves && core_.options().hand_over && !std::exchange(handed_over_, true)) {
    post(core_.callbacks().hand_over(next), true);
  } else {
    close_for_resize(next.members.back() + 1);
  }
}

void Engine::handed_over(int next_size) {
  counters_.callbacks_ended.add();
  close_for_resize(next_size);
}

void Engine::close_for_resize(int next_size) {
  core_.membership().refuse_from(next_size);
  if (core_.membership().rank() >= next_size) core_.status().begin_leaving();
  to_notify_ |= topic::windows;
  // Through the queue, so that it comes after every submission that was admitted.
  core_.tell([](Engine& engine, Generation) { engine.node_.resize_prepared(); });
}

void Engine::resize_ended(std::uint64_t token, const std::optional<Error>& error) {
  const auto owed = promises_.resizes.extract(token);
  if (error) {
    resolve(owed.mapped(), *error);
  } else {
    resolve(owed.mapped(), core_.membership().shown().view);
  }
}

void Engine::spawn(int count) {
  core_.log().write(LogLevel::info, "spawning " + std::to_string(count) + " processes");
  spawner_.start(*network_, *node_.layout(), count);
}

}  // namespace skipring::runtime
