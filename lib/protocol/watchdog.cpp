#include "protocol/watchdog.hpp"

namespace skipring::protocol {
namespace {

// The state changes under an inquiry, so it could go round in a circle.
constexpr int most_hops = 200;

std::string seconds_of(Time time) {
  const auto tenths = time / std::chrono::milliseconds(100);
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) + " s";
}

}  // namespace

Watchdog::Watchdog(Context& context, std::function<Lead(const Subject&)> follow)
    : context_(context),
      follow_(std::move(follow)),
      next_check_(context.config.stall_timeout > Time::zero() ? Time::zero() : never) {}

void Watchdog::check(Time now, const std::vector<Wait>& waits) {
  const Time timeout = context_.config.stall_timeout;
  next_check_ = now + timeout / 4 + Time(1);
  for (const auto& [number, unanswered] : std::exchange(open_, {})) report(unanswered);

  const auto before = std::exchange(watched_, {});
  for (const Wait& wait : waits) {
    const auto known = before.find(wait.what);
    const bool stuck = known != before.end() && known->second.progress == wait.progress;
    Watched watched = stuck ? known->second : Watched{wait.progress, now, timeout};
    if (now - watched.since >= watched.patience) {
      watched.patience = 2 * (now - watched.since);
      const std::string heading =
          "stalled: " + wait.what + " has made no progress for " + seconds_of(now - watched.since);
      if (wait.cause.empty()) {
        open_[++inquiries_].heading = heading;
        on_inquiry({context_.links.process(), inquiries_, 0, wait.subject});
      } else {
        report({heading, {.text = wait.cause}});
      }
    }
    watched_.emplace(wait.what, watched);
  }
}

void Watchdog::on_inquiry(Inquiry inquiry) {
  Links& links = context_.links;
  if (links.layout().rank_of(inquiry.asker) < 0) throw wire::Malformed("an inquiry has no asker");
  const Lead lead = inquiry.hops < most_hops ? follow_(inquiry.subject) : Lead{};
  Finding finding{inquiry.number, inquiry.hops, lead.next_process < 0, lead.cause};
  if (!finding.conclusive) {
    finding.text =
        "rank " + std::to_string(links.layout().rank_of(lead.next_process)) + " does not answer";
    links.send(lead.next_process,
               Inquiry{inquiry.asker, inquiry.number, inquiry.hops + 1, lead.subject});
  }
  links.send(inquiry.asker, finding);
}

void Watchdog::on_finding(const Finding& finding) {
  const auto found = open_.find(finding.number);
  if (found == open_.end() || finding.hops < found->second.latest.hops) return;
  found->second.latest = finding;
  if (finding.conclusive) report(open_.extract(found).mapped());
}

// An inquiry that found no cause met a wait that had just begun to move again.
void Watchdog::report(const Open& inquiry) {
  if (inquiry.latest.text.empty()) return;
  context_.hosts.endings.report_stall(inquiry.heading + ": " + inquiry.latest.text);
}

}  // namespace skipring::protocol
