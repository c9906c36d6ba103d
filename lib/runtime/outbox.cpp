#include "runtime/outbox.hpp"

namespace skipring::runtime {
namespace {

constexpr std::size_t first_batch_bytes = 256;
// A burst of proposals must not leave its room behind.
constexpr std::size_t kept_submissions = 4096;

}  // namespace

void Outbox::begin_batch(Lane& lane, const protocol::Address& to, wire::Bytes message,
                         Generation cause, bool follows_full_one) {
  const std::size_t least =
      protocol::Batch::messages_start + sizeof(std::uint32_t) + message.size();
  protocol::Batch batch(follows_full_one ? frame_bytes_ : std::max(first_batch_bytes, least));
  batch.append(message);
  batch.add_charge(protocol::batch_charge);
  queued_.push_back({cause, SmallMessages{to, std::move(batch)}});
  lane = end() - 1;
}

Outbox::Lane Outbox::begin_bundle(std::unique_ptr<Bundle> bundle, Generation cause) {
  add({cause, std::move(bundle)});
  return end() - 1;
}

void Outbox::add(Submission submission) {
  if (const auto* large = std::get_if<LargeMessage>(&submission.what)) {
    const protocol::Address to = large->to;
    const std::uint64_t charge = protocol::charge_of(large->bytes.size());
    lane_for(to) = 0;
    queued_.push_back(std::move(submission));
    windows.take(to.channel, to.to_self ? 2 * charge : charge);
    return;
  }
  queued_.push_back(std::move(submission));
  if (std::holds_alternative<Command>(queued_.back().what)) closed_below_ = end();
}

bool Outbox::collect() {
  if (!has_items_.load()) return false;
  was_locked_ = !lock_.try_lock_briefly();
  if (was_locked_) return false;
  closed_below_ = first_ = end();
  queued_.swap(collected_);
  count_ = 0;
  has_items_.store(false, std::memory_order_relaxed);  // the lock orders it with the other writes
  lock_.unlock();
  return true;
}

void Outbox::forget_collected() {
  if (collected_.capacity() > kept_submissions) {
    std::vector<Submission>().swap(collected_);
  } else {
    collected_.clear();
  }
}

std::uint64_t Outbox::size() const {
  const std::lock_guard lock(lock_);
  return count_;
}

}  // namespace skipring::runtime
