// The way from all other threads to the progress thread.
#pragma once

#include <skipring/future.hpp>

#include "protocol/streams/batch.hpp"
#include "runtime/windows.hpp"
#include "threads/spin_lock.hpp"
#include "transport/doorbell.hpp"

#include <mutex>
#include <variant>

namespace skipring::runtime {

using protocol::Generation;
using Promise = std::shared_ptr<detail::FutureState>;

struct SmallMessages {
  protocol::Address to;
  protocol::Batch batch;
};

struct LargeMessage {
  protocol::Address to;
  wire::Slice bytes;
};

struct NewProposal {
  protocol::ProposalRequest request;
  Promise promise;
  threads::Clock::time_point submitted;
};

/// What the progress thread is to do now that a callback has returned.
struct CallbackEnded {
  std::function<void()> run;
};

/// Anything else. It runs on the progress thread, unless the service has ended first.
struct Command {
  std::function<void(Generation cause)> run;
  Promise promise{};  ///< fails if it does not run
  bool runs_after_end = false;
};

/// A feature's own kind of batch: threads add to it until the progress thread takes it.
class Bundle {
 public:
  virtual ~Bundle() = default;
  /// The progress thread. Returns how many messages it held.
  virtual std::size_t send(Generation cause) = 0;
  /// Instead of that, if the service has ended.
  virtual void abandon() = 0;
};

struct Submission {
  Generation cause;
  std::variant<SmallMessages, LargeMessage, NewProposal, CallbackEnded, Command,
               std::unique_ptr<Bundle>>
      what;
};

/// One list of all threads' submissions, in the order of their calls, which M2 needs. A small
/// message joins its stream's open batch in that list, and so may pass messages of other streams,
/// but never a command. Thread-safe, except where a function says otherwise.
///
/// Each way in takes `admit()`, which runs under the lock: whoever changes its answer and then
/// submits comes after all that it let through.
class Outbox {
 public:
  /// Where a stream's latest batch is, counted over all submissions that there have ever been.
  using Lane = std::uint64_t;

  explicit Outbox(std::size_t frame_bytes) : frame_bytes_(frame_bytes) {}

  Windows windows;

  /// The quick way in: only if the lock is free, and the stream's open batch has room. It needs no
  /// admit(), since what refuses submissions is followed by a command, which closes all batches.
  [[gnu::always_inline]] bool try_append(protocol::Address to, wire::Bytes message,
                                         Generation cause) {
    if (!lock_.try_lock()) return false;
    const Channel& channel = channels_[to.channel];
    const auto rank = static_cast<std::size_t>(to.destination);
    const Lane lane = to.destination == protocol::everyone ? channel.broadcasts
                      : rank < channel.sends.size()        ? channel.sends[rank]
                                                           : 0;
    protocol::Batch* batch =
        channel.kind == kind_of(to) ? open_batch(lane, to.channel, cause) : nullptr;
    const bool fits = batch != nullptr && batch->has_room(message.size(), frame_bytes_);
    if (fits) [[likely]] {
      ++count_;
      windows.take(to.channel, protocol::charge_of(message.size()) * (to.to_self ? 2 : 1));
      batch->append_in_room(message);
    }
    lock_.unlock();
    return fits;
  }

  template <class Admit>
  bool append(const protocol::Address& to, wire::Bytes message, Generation cause, Admit admit) {
    return enter(admit, [&] {
      Lane& lane = lane_for(to);
      std::uint64_t charge = protocol::charge_of(message.size());
      protocol::Batch* batch = open_batch(lane, to.channel, cause);
      if (batch != nullptr && batch->takes(message.size(), frame_bytes_)) [[likely]] {
        batch->append(message);
      } else {
        begin_batch(lane, to, message, cause, batch != nullptr);
        charge += protocol::batch_charge;
      }
      windows.take(to.channel, to.to_self ? 2 * charge : charge);
    });
  }

  /// `make()` gives a LargeMessage, a NewProposal, a CallbackEnded or a Command, if it is admitted.
  template <class Make, class Admit>
  bool push(Make make, Generation cause, Admit admit) {
    return enter(admit, [&] { add({cause, make()}); });
  }

  /// Runs `add()` under the lock, which also guards a feature's lanes and its open bundles.
  template <class Add, class Admit>
  bool bundle(Add add, Admit admit) {
    return enter(admit, add);
  }
  /// Only inside bundle(). Null if nothing more may join the lane's latest.
  Bundle* open_bundle(Lane lane, Generation cause) {
    if (lane < closed_below_) return nullptr;
    Submission& open = queued_[lane - first_];
    return open.cause == cause ? std::get_if<std::unique_ptr<Bundle>>(&open.what)->get() : nullptr;
  }
  /// Only inside bundle().
  Lane begin_bundle(std::unique_ptr<Bundle> bundle, Generation cause);

  /// The progress thread. Calls `take(Submission&)` in order, and returns whether there were any.
  template <class Take>
  bool drain(Take take) {
    if (!collect()) return false;
    for (Submission& submission : collected_) take(submission);
    forget_collected();
    return true;
  }
  /// The progress thread. Whether drain() would find anything.
  bool has_news() const { return has_items_.load() && !(was_locked_ && lock_.is_locked()); }
  /// The progress thread. Whether the last drain() found a thread in the middle of a submission.
  /// That one does not ring, so it must be polled for.
  bool was_locked() const { return was_locked_; }
  /// Whether all that has been admitted has been drained.
  bool is_idle() const { return !lock_.is_locked() && !has_items_.load(); }
  /// How many submissions wait, counting each message.
  std::uint64_t size() const;

 private:
  enum class Kind : std::uint8_t { send, broadcast, broadcast_to_self };
  struct Channel {
    Kind kind = Kind::send;
    std::uint64_t closed_below = 0;
    Lane broadcasts = 0;
    std::vector<Lane> sends;  ///< by rank
  };

  template <class Admit, class Add>
  bool enter(Admit admit, Add add_one) {
    std::unique_lock lock(lock_);
    if (!admit()) return false;
    add_one();
    if (count_++ > 0) return true;
    has_items_.store(true);
    lock.unlock();
    bell_.ring();
    return true;
  }

  std::uint64_t end() const { return first_ + queued_.size(); }

  static Kind kind_of(protocol::Address to) {
    if (to.destination != protocol::everyone) return Kind::send;
    return to.to_self ? Kind::broadcast_to_self : Kind::broadcast;
  }
  // M5: nothing passes a message of another kind on its channel.
  Lane& lane_for(const protocol::Address& to) {
    Channel& channel = channels_[to.channel];
    const bool is_send = to.destination != protocol::everyone;
    const Kind kind = kind_of(to);
    if (std::exchange(channel.kind, kind) != kind) channel.closed_below = end();
    if (!is_send) return channel.broadcasts;
    const auto rank = static_cast<std::size_t>(to.destination);
    if (rank >= channel.sends.size()) channel.sends.resize(rank + 1);
    return channel.sends[rank];
  }
  protocol::Batch* open_batch(Lane lane, int channel, Generation cause) {
    if (lane < closed_below_ || lane < channels_[channel].closed_below) return nullptr;
    Submission& open = queued_[lane - first_];
    return open.cause == cause ? &std::get_if<SmallMessages>(&open.what)->batch : nullptr;
  }
  void begin_batch(Lane& lane, const protocol::Address& to, wire::Bytes message, Generation cause,
                   bool follows_full_one);
  void add(Submission submission);
  bool collect();
  void forget_collected();

  const std::size_t frame_bytes_;
  transport::Doorbell& bell_ = transport::Doorbell::own();

  alignas(64) mutable threads::SpinLock lock_;  // guards all down to `channels_`
  std::uint64_t count_ = 0;
  std::uint64_t first_ = 1;  // the position of queued_[0]
  std::uint64_t closed_below_ = 1;
  std::vector<Submission> queued_;
  std::array<Channel, protocol::user_channels> channels_;

  alignas(64) std::atomic<bool> has_items_ = false;
  bool was_locked_ = false;
  std::vector<Submission> collected_;
};

}  // namespace skipring::runtime
