#include "runtime/hosts/endings.hpp"

#include "runtime/job/process_end.hpp"
#include "transport/survival/launcher.hpp"

namespace skipring::runtime {

std::uint64_t Endings::begin_hold() {
  const std::uint64_t token = ++tokens_;
  context_.gate.submit(Command{
      [this, token](Generation cause) { holds_[token] = node_.workload().begin_hold(cause); }});
  return token;
}

void Endings::end_hold(std::uint64_t token) {
  context_.gate.tell(
      [this, token](Generation) { node_.workload().end_hold(holds_.extract(token).mapped()); });
}

Future<void> Endings::quiesce() {
  return context_.promises.request<void>([this](Owed owed, Generation) {
    quiesces_.push_back({std::move(owed.promise), protocol::from_application});
    node_.quiesce();
  });
}

void Endings::quiesced() {
  context_.promises.keep(quiesces_.front());
  quiesces_.pop_front();
}

void Endings::abandon_futures() {
  for (const Owed& owed : quiesces_) context_.promises.abandon(owed);
  quiesces_.clear();
}

void Endings::begin_shutdown() {
  Gate& gate = context_.gate;
  if (!gate.status.advance(Gate::Phase::shutting_down)) return;
  gate.tell([this](Generation) { node_.shutdown(); });
  gate.signal.notify(topic::windows);
}

void Endings::finished() {
  if (!context_.options.survive_failures) return;
  transport::tell_launcher(context_.gate.membership.has_left() ? transport::Standing::left
                                                               : transport::Standing::finished);
}

void Endings::failed(Errc code, const std::string& what) {
  if (code == Errc::rank_lost) note_excluded();
  context_.gate.fail_with(Error(code, what));
}

void Endings::report_stall(const std::string& text) {
  context_.observer.log.write(LogLevel::warn, text);
}

}  // namespace skipring::runtime
