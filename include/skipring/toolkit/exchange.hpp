#pragma once

#include <skipring/inbox.hpp>

#include <chrono>
#include <memory>
#include <string>

namespace skipring {

class Service;

/// The same on all ranks.
struct ExchangeOptions {
  std::size_t budget_bytes = 64 << 10;  ///< the most that a rank receives in one period
  std::chrono::nanoseconds period = std::chrono::milliseconds(100);
};

/// Shares what is useful but may be lost, such as learnt clauses. In each period, the cheapest
/// items of the whole job that fit the budget reach all ranks that have not shared them.
/// Thread-safe.
class SKIPRING_API Exchange {
 public:
  /// Does not wait. Objects of one name on different ranks form one.
  Exchange(Service& service, const std::string& name, ExchangeOptions options = {});
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  /// Does not wait. An item larger than the budget is `too_large`.
  void share(Payload item, std::uint32_t cost = 0);
  /// If it is not read, it drops its oldest items.
  Inbox<Message>& inbox();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace skipring
