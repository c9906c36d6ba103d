#include "features/remote/binding/endpoint.hpp"

namespace skipring::features::remote {

Endpoint::Pin::Pin(Endpoint& endpoint) : endpoint_(endpoint) {
  if (endpoint.pins_++ == 0) endpoint.tell(&Object::pin);
}

Endpoint::Pin::~Pin() {
  if (--endpoint_.pins_ > 0) return;
  endpoint_.tell(&Object::unpin);
  endpoint_.gate_.signal.notify(runtime::topic::features);
}

Endpoint::Endpoint(Shared& shared, ObjectId id, std::string name, Server::Handler handler)
    : shared_(shared),
      gate_(shared.context.gate),
      id_(id),
      name_(std::move(name)),
      client_(shared, id, name_, title_),
      server_(shared, id, name_, title_, std::move(handler)) {}

void Endpoint::open() {
  gate_.tell([this](Generation) { shared_.remotes.object(id_).open(title_, *this); });
}

void Endpoint::tell(void (Object::*event)()) {
  gate_.tell([this, event](Generation) { (shared_.remotes.object(id_).*event)(); });
}

runtime::Promise Endpoint::call(int rank, wire::Bytes arguments, detail::AnswerType type) {
  std::shared_ptr<Call> call = Call::make(shared_.context.promises, *this, type);
  client_.call(rank, arguments, call);
  return call;
}

void Endpoint::close(bool waits) {
  tell(&Object::close);
  if (waits) {
    // Continuations may use the object, and they also run when the service fails.
    gate_.wait_and_help(runtime::topic::features, runtime::Clock::time_point::max(),
                        [this] { return (ended_ || gate_.is_over()) && pins_ == 0; });
  }
  server_.withdraw();
}

void Endpoint::ended() {
  if (const auto& trace = shared_.context.observer.trace) trace->note("remote", "ended", name_);
  ended_ = true;
  gate_.announce(runtime::topic::features);
}

}  // namespace skipring::features::remote
