#pragma once

#include <skipring/message.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

namespace skipring {

class Service;

/// A flag that any rank may raise for all. Thread-safe.
class SKIPRING_API Stop {
 public:
  /// Does not wait. Objects of one name on different ranks form one.
  Stop(Service& service, const std::string& name);
  Stop(const Stop&) = delete;
  Stop& operator=(const Stop&) = delete;
  ~Stop();

  /// Does not wait. Not for signal handlers.
  void request(Payload reason = {});
  /// One atomic load. Relaxed: reason() takes a lock for all else.
  bool requested() const noexcept { return key_->load(std::memory_order_relaxed) == 0; }
  /// Its stop callbacks run inside this rank's request(), or else on a thread kept for them.
  std::stop_token token() const;
  /// Its origin() is the rank that asked. If several did, after a quiesce it is the lowest one's.
  std::optional<Content> reason() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
  const std::atomic<std::uint64_t>* key_;
};

}  // namespace skipring
