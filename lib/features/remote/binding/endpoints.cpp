#include "features/remote/binding/endpoints.hpp"

namespace skipring::features::remote {

Endpoint& Endpoints::add(ObjectId id, std::string name, Server::Handler handler) {
  const std::lock_guard lock(mutex_);
  return endpoints_.emplace_back(shared_, id, std::move(name), std::move(handler));
}

void Endpoints::abandon_futures() {
  const std::lock_guard lock(mutex_);
  shared_.open.set(0);
  for (Endpoint& endpoint : endpoints_) endpoint.abandon_futures();
}

void Endpoints::add_stats(Stats& stats) const {
  stats.remote_calls_made = shared_.made.get();
  stats.remote_calls_served = shared_.served.get();
  stats.remote_calls_open = shared_.open.get();
}

void Endpoints::warn(const std::string& text) {
  shared_.context.observer.log.write(LogLevel::warn, text);
}

void Endpoints::fail(const std::string& text) { shared_.context.gate.fail(text); }

}  // namespace skipring::features::remote
