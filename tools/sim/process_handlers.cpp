// A simulated process's on_message: H1 and H2. Handlers of different channels may overlap.
#include "process.hpp"

namespace skipring::sim {

void Process::handle(int channel, std::vector<protocol::Delivery> deliveries) {
  std::list<Unhandled>& run = handling_[channel];
  if (!run.empty()) world_.audit.fail(number_, "H1: two handlers run on channel ", channel);
  if (view_callbacks_ > 0) world_.audit.fail(number_, "H2: a handler overlaps a view's callback");
  for (const protocol::Delivery& delivery : deliveries) {
    delivery.for_each([&](protocol::Bytes bytes) { run.push_back({delivery, bytes}); });
  }
  if (world_.is_obstructing(number_, Obstacle::on_message)) {
    world_.obstruct(text_of(": rank ", standing_.rank, "'s on_message"),
                    [this, channel] { handle_next(channel); });
  } else {
    post_callback([this, channel] { handle_next(channel); });
  }
}

void Process::handle_next(int channel) {
  std::list<Unhandled>& run = handling_.at(channel);
  const auto& [delivery, bytes] = run.front();
  const auto& message = world_.messages.delivered(number_, delivery, bytes);
  check_backlog(message);
  application_.react({delivery.generation, message.work.quiesces});
  run.pop_front();
  if (!run.empty()) return post_callback([this, channel] { handle_next(channel); });
  handling_.erase(channel);
  node_.handled(channel);
}

// What was credited fitted the limit at the time, and the rest fits the origin's window.
void Process::check_backlog(const MessageLedger::Message& oldest) {
  // A new roster opens all windows, and a spawn that fails brings one that is not seen here.
  if (limit_is_lifted() || oldest.number < limited_from_ || config_.can_spawn ||
      oldest.sent_in_view != world_.audit.of(oldest.origin).view) {
    return;
  }
  if (world_.messages.charge_from(oldest, standing_.rank) >=
      config_.handler_limit_bytes + most_uncredited()) {
    world_.audit.fail(number_, "H1: a slow handler does not slow process ", oldest.origin);
  }
}

void Process::queue_view_callback(Action callback) {
  if (!handling_.empty()) world_.audit.fail(number_, "H2: a view's callback overlaps a handler");
  ++view_callbacks_;
  queue_serial([this, callback = std::move(callback)] {
    callback();
    --view_callbacks_;
    end_serial();
  });
}

}  // namespace skipring::sim
