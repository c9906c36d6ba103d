#include "features/pool/termination.hpp"

namespace skipring::features::pool {
namespace {

// Below this, passing the totals on costs less than waking a worker to combine them.
constexpr std::size_t most_totals = 16;
constexpr std::size_t most_total_bytes = 64 << 10;

bool is_long(const std::vector<Slice>& totals) {
  std::size_t bytes = 0;
  for (const Slice& total : totals) bytes += total.size();
  return totals.size() > (bytes > most_total_bytes ? 1 : most_totals);
}

}  // namespace

void Termination::on_idle(int from, message::Idle idle) {
  children_.answer(from);
  channel_.merge(idle.offers);
  merge(std::move(idle.findings));
}

void Termination::merge(Findings findings) {
  Result& result = findings_.result;
  findings_.active |= findings.active;
  findings_.is_partial |= findings.is_partial;
  if (!result.fault) result.fault = std::move(findings.result.fault);
  if (!findings_.roots) findings_.roots = findings.roots;
  if (!result.fault && findings.roots && findings.roots->second != findings_.roots->second) {
    const auto [one, other] = std::minmax(*findings_.roots, *findings.roots);
    result.fault = {Errc::mismatch, "rank " + std::to_string(one.first) + " passed " +
                                        std::to_string(one.second) + " roots to run() and rank " +
                                        std::to_string(other.first) + " passed " +
                                        std::to_string(other.second) + ": all must pass the same"};
  }
  std::ranges::move(findings.result.totals, std::back_inserter(result.totals));
  if (findings_.active || result.fault) result.totals.clear();
}

void Termination::answer(Findings own, bool may_combine) {
  own.active = std::exchange(active_, false);
  merge(std::move(own));
  answered_ = is_unsent_ = true;
  children_.await(channel_.peers);
  if (may_combine && is_long(findings_.result.totals)) combining_ = Combining::due;
}

Order Termination::take_order() {
  combining_ = Combining::taken;
  return {.kind = Order::Kind::combine,
          .totals = std::move(findings_.result.totals),
          .ticket = channel_.peers.view};
}

void Termination::combined(std::uint64_t ticket, Result result) {
  if (ticket != channel_.peers.view) return;
  combining_ = Combining::none;
  findings_.result = std::move(result);
}

// The jobs that are left over end with the run.
bool Termination::awaits_save() {
  const Peers& peers = channel_.peers;
  if (!is_saved_ || !peers.is_root() || findings_.active || !findings_.is_partial) return false;
  if (!save_) save_ = peers.saver->request_save();
  return !peers.saver->has_tried(*save_);
}

void Termination::advance() {
  if (!is_unsent_ || combining_ != Combining::none || awaits_save()) return;
  is_unsent_ = false;
  const Peers& peers = channel_.peers;
  Findings findings = std::exchange(findings_, {});
  Slice offers = findings.active ? Slice() : peers.offers.snapshot();
  if (!peers.is_root()) {
    channel_.send(peers.tree.parent, message::Idle{std::move(findings), std::move(offers)});
  } else if (findings.active) {
    channel_.broadcast(message::Probe{});
  } else {
    channel_.broadcast(
        message::End{std::move(findings.result), std::move(offers), findings.is_partial});
  }
}

}  // namespace skipring::features::pool
