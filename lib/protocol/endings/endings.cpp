#include "protocol/endings/endings.hpp"

namespace skipring::protocol {

Endings::Endings(Context& context, Sender& sender, const ProposalTable& table,
                 const Handlers& handlers, Features& features)
    : context_(context),
      sender_(sender),
      table_(table),
      handlers_(handlers),
      features_(features),
      quiesce_(context, sender, WaveKind::quiesce, false),
      quiet_(context, sender, WaveKind::quiet, false),
      shutdown_(context, sender, WaveKind::shutdown, false) {}

Wave& Endings::wave(WaveKind kind) {
  if (kind == WaveKind::quiesce) return quiesce_;
  return kind == WaveKind::quiet ? quiet_ : shutdown_;
}

void Endings::advance() {
  const Workload& work = context_.workload;
  if (all_ended_ || sender_.has_backlog()) return;

  // The end of a round may start callbacks, so each wave looks at the workload afresh.
  while ((work.quiesce_pending() || shutting_down_) && !work.due_busy()) {
    const auto choice = work.quiesce_pending() ? std::optional(0) : std::nullopt;
    if (!quiesce_.offer({work.due_activity(), choice})) break;
    round_ended(WaveKind::quiesce);
  }
  while (!work.busy()) {
    const auto inbox = shutting_down_ ? std::nullopt : context_.hosts.endings.awaited_inbox();
    if (!(inbox || shutting_down_) || !quiet_.offer({work.activity(), inbox})) break;
    round_ended(WaveKind::quiet);
  }
  if (shutting_down_ && !work.busy() && !work.quiesce_pending() &&
      shutdown_.offer({work.all_activity(), 0})) {
    round_ended(WaveKind::shutdown);
  }
}

void Endings::round_ended(WaveKind kind) {
  if (kind == WaveKind::quiesce) {
    const bool awaited = context_.workload.quiesce_pending();
    context_.workload.set_quiesces_ended(quiesce_.rounds_ended());
    if (awaited) context_.hosts.endings.quiesced();
    features_.on_ending(Ending::quiesce);
  } else if (kind == WaveKind::quiet) {
    context_.quiet_round = quiet_.round();
    context_.hosts.endings.quiet_round_ended(quiet_.mismatched());
    features_.on_ending(Ending::quiet_round);
  } else {
    all_ended_ = true;
  }
}

void Endings::on_probe(const WaveProbe& probe) {
  if (wave(probe.kind).on_probe(probe)) round_ended(probe.kind);
}

void Endings::on_reply(int from, const WaveReply& reply) {
  if (wave(reply.kind).on_reply(from, reply)) round_ended(reply.kind);
}

void Endings::observe_quiet_round(std::uint64_t round) {
  if (quiet_.observe(round)) round_ended(WaveKind::quiet);
}

void Endings::catch_up(Rounds rounds) {
  if (quiesce_.observe(rounds.quiesce)) round_ended(WaveKind::quiesce);
  observe_quiet_round(rounds.quiet);
}

void Endings::restart(Rounds rounds) {
  quiesce_.restart(rounds.quiesce);
  quiet_.restart(rounds.quiet);
  shutdown_.restart(0);
  all_ended_ = false;
  context_.workload.set_quiesces_ended(quiesce_.rounds_ended());
  context_.quiet_round = quiet_.round();
}

std::vector<std::pair<Subject, std::uint64_t>> Endings::waits() const {
  const Workload& work = context_.workload;
  std::vector<std::pair<Subject, std::uint64_t>> waits;
  const auto add = [&waits](WaveKind kind, std::uint64_t progress) {
    waits.emplace_back(Subject{.kind = Subject::Kind::wave, .wave = kind}, progress);
  };
  if (work.quiesce_pending()) add(WaveKind::quiesce, work.due_activity() + quiesce_.round());
  if (context_.hosts.endings.awaited_inbox())
    add(WaveKind::quiet, work.activity() + quiet_.round());
  if (shutting_down_) add(WaveKind::shutdown, work.activity());
  return waits;
}

Lead Endings::follow(WaveKind kind) const {
  const Workload& work = context_.workload;
  const std::string rank = context_.name();
  if (!shutting_down_) {
    if (kind == WaveKind::shutdown) return {rank + " has not called shutdown()"};
    if (kind == WaveKind::quiesce && !work.quiesce_pending()) {
      return {rank + " has not called quiesce()"};
    }
    if (kind == WaveKind::quiet && !context_.hosts.endings.awaited_inbox()) {
      return {rank + " is not waiting in pop_until_quiet()"};
    }
  }
  if (kind == WaveKind::quiesce ? work.due_busy() : work.busy()) {
    if (work.has_holds()) return {rank + " keeps a Hold"};
    if (const auto channel = handlers_.running()) {
      return {rank + "'s on_message has not returned on channel " + std::to_string(*channel)};
    }
    if (const auto open = table_.oldest(everyone)) return table_.refer_to(*open);
    return {rank + " has a callback that has not returned"};
  }
  if (kind == WaveKind::quiesce || (kind == WaveKind::shutdown && work.quiesce_pending())) {
    return quiesce_.follow();
  }
  return (kind == WaveKind::quiet ? quiet_ : shutdown_).follow();
}

}  // namespace skipring::protocol
