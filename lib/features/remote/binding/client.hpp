#pragma once

#include "features/remote/binding/call.hpp"
#include "features/remote/binding/lanes.hpp"
#include "features/remote/binding/shared.hpp"

#include <deque>

namespace skipring::features::remote {

/// The calling side of one object: its window, its requests in the outbox, and its open calls.
class Client {
 public:
  Client(Shared& shared, ObjectId id, const std::string& name, const std::string& title)
      : shared_(shared), gate_(shared.context.gate), id_(id), name_(name), title_(title) {}

  // Any thread.

  void post(int rank, wire::Bytes arguments);
  void post_all(wire::Bytes arguments);
  void call(int rank, wire::Bytes arguments, std::shared_ptr<Call> call);

  // The progress thread, as in Object::Listener.

  void answered(int rank, const wire::Slice& records, std::size_t count, Generation generation);
  void fail_calls(int rank, const Error& error, Generation generation);
  void release_window(std::uint64_t charge);
  bool waits() const { return waiters_ > 0; }
  void abandon_futures();

 private:
  class Outgoing;
  using Calls = std::deque<std::shared_ptr<Call>>;

  template <class Add>
  bool join(int destination, wire::Bytes arguments, Add add);
  /// `rank` is empty for all members, and `call` is null for a post.
  void request(std::optional<int> rank, wire::Bytes arguments, std::shared_ptr<Call> call);
  bool has_room() const;
  void wait_for_room();
  [[noreturn]] void refuse(std::optional<int> rank);
  Error error_of(int rank, const Record& answer) const;

  Shared& shared_;
  runtime::Gate& gate_;
  const std::size_t frame_bytes_ = shared_.context.settings.frame_bytes;
  const std::size_t largest_small_bytes_ =
      std::min(frame_bytes_ / 4, shared_.context.settings.max_message_bytes);
  const ObjectId id_;
  const std::string& name_;
  const std::string& title_;

  Lanes lanes_;
  observe::Counter taken_;  // only under the outbox's lock
  std::atomic<int> waiters_ = 0;

  alignas(64) observe::Counter released_;
  std::map<int, Calls> open_;  // by rank, oldest first
};

}  // namespace skipring::features::remote
