#include "protocol/streams/handlers.hpp"

namespace skipring::protocol {
namespace {

// A run ends here, so that other callbacks get their turn, and credit goes back while a handler
// lags.
constexpr std::uint64_t longest_run_bytes = 512 << 10;

}  // namespace

void Handlers::add(Delivery delivery) {
  Channel& channel = channels_[delivery.channel];
  channel.charge += delivery.charge;
  context_.workload.begin(delivery.generation);
  channel.pending.push_back({std::move(delivery), context_.links.epoch()});
}

void Handlers::advance() {
  for (auto& [number, channel] : channels_) {
    if (channel.running > 0) continue;
    std::vector<Delivery> run;
    std::uint64_t charge = 0;
    for (Pending& next : channel.pending) {
      if (next.epoch >= admitted_below_ || charge >= longest_run_bytes) break;
      charge += next.delivery.charge;
      run.push_back(next.delivery);
      next.delivery.bytes = {};
    }
    channel.running = run.size();
    if (!run.empty()) context_.hosts.messages.handle(number, std::move(run));
  }
}

void Handlers::handled(int number) {
  for (Channel& channel = channels_.at(number); channel.running > 0; --channel.running) {
    retire(channel, channel.pending.front());
    channel.pending.pop_front();
  }
}

void Handlers::retire(Channel& channel, const Pending& done) {
  channel.charge -= done.delivery.charge;
  context_.workload.end(done.delivery.generation);
}

bool Handlers::is_full(int channel) const {
  const auto found = channels_.find(channel);
  return found != channels_.end() && found->second.charge > context_.config.handler_limit_bytes;
}

void Handlers::skip_to(std::uint64_t epoch) {
  for (auto& [number, channel] : channels_) {
    for (Pending& next : std::exchange(channel.pending, {})) {
      if (next.epoch < epoch && next.delivery.broadcast) {
        retire(channel, next);
      } else {
        channel.pending.push_back({std::move(next.delivery), epoch});
      }
    }
  }
}

bool Handlers::has_before(std::uint64_t epoch) const {
  return std::ranges::any_of(channels_, [epoch](const auto& entry) {
    return !entry.second.pending.empty() && entry.second.pending.front().epoch < epoch;
  });
}

std::optional<int> Handlers::running() const {
  for (const auto& [number, channel] : channels_) {
    if (channel.running > 0) return number;
  }
  return std::nullopt;
}

}  // namespace skipring::protocol
