#include "features/remote/binding/server.hpp"

#include "threads/exceptions.hpp"

namespace skipring::features::remote {

class Server::Outgoing final : public runtime::Bundle {
 public:
  Outgoing(Server& server, Caller to, std::size_t room_bytes)
      : caller(to), packet(room_bytes), server_(server) {}

  const Caller caller;
  Packet packet;

 private:
  std::size_t send(Generation cause) override {
    const std::size_t count = packet.count();
    server_.shared_.remotes.object(server_.id_).answer(caller, std::move(packet), cause);
    return count;
  }
  void abandon() override {}

  Server& server_;
};

Server::Server(Shared& shared, ObjectId id, const std::string& name, const std::string& title,
               Handler handler)
    : shared_(shared),
      gate_(shared.context.gate),
      id_(id),
      name_(name),
      title_(title),
      handler_title_("the handler of " + title),
      handler_(std::make_shared<const Handler>(std::move(handler))) {}

void Server::withdraw() {
  withdrawn_ = true;
  const std::lock_guard lock(running_);
  handler_.reset();
}

void Server::serve(std::vector<Requests> run) {
  std::uint64_t count = 0;
  for (const Requests& requests : run) count += requests.count;
  shared_.served.add(count);
  if (const auto& trace = shared_.context.observer.trace) {
    trace->note("remote", "serves", name_, {{"count", count}});
  }
  shared_.context.callbacks.post([this, run = std::move(run)]() mutable {
    {
      const std::lock_guard lock(running_);
      const observe::Trace::Span span(shared_.context.observer.trace.get(), "remote");
      const std::shared_ptr<const Handler> handler = handler_;  // it may destroy its own object
      for (const Requests& requests : std::exchange(run, {})) run_handler(handler.get(), requests);
    }
    if (!gate_.status.failed()) gate_.answer([this] { shared_.remotes.object(id_).served(); });
  });
}

void Server::run_handler(const Handler* handler, const Requests& requests) {
  Records records(requests.records);
  std::vector<std::byte> answer;
  const auto has_more = [&] { return !records.done() && !gate_.status.failed(); };
  // On a rank that is leaving, an exception need not fail the service; then the rest is still due.
  while (has_more()) {
    shared_.context.callbacks.call(handler_title_.c_str(), requests.generation, [&] {
      while (has_more()) {
        const Record request = records.next();
        if (request.tag == Tag::call) {
          handle_call(handler, requests, request.bytes, answer);
        } else {
          handle(handler, requests.caller.rank, request.bytes, nullptr);
        }
      }
    });
  }
}

void Server::handle(const Handler* handler, int origin, wire::Bytes arguments,
                    std::vector<std::byte>* answer) const {
  if (withdrawn_) [[unlikely]] {
    throw Error(Errc::aborted, title_ +
                                   " was destroyed by an exception or inside a callback, where it "
                                   "cannot wait for the other ranks");
  }
  (*handler)(origin, arguments, answer);
}

void Server::handle_call(const Handler* handler, const Requests& requests, wire::Bytes arguments,
                         std::vector<std::byte>& answer) {
  answer.clear();
  try {
    handle(handler, requests.caller.rank, arguments, &answer);
    shared_.context.check_size(answer.size());
  } catch (...) {
    shared_.context.callbacks.swallow_exception();
    return send_answer(requests, Tag::thrown, wire::bytes_of(threads::current_exception_text()));
  }
  send_answer(requests, Tag::value, answer);
}

void Server::send_answer(const Requests& requests, Tag tag, wire::Bytes answer) {
  const Caller caller = requests.caller;
  const std::size_t frame_bytes = shared_.context.settings.frame_bytes;
  const auto begin = [&](std::size_t room_bytes) {
    auto bundle = std::make_unique<Outgoing>(*this, caller, room_bytes);
    bundle->packet.append(tag, answer);
    return bundle;
  };
  // A large answer is copied before the lock is taken.
  std::unique_ptr<Outgoing> fresh;
  if (answer.size() > frame_bytes / 4) fresh = begin(answer.size());

  runtime::Outbox& outbox = gate_.outbox;
  const auto add = [&] {
    auto* open =
        static_cast<Outgoing*>(outbox.open_bundle(lanes_.find(caller.rank), requests.generation));
    if (!fresh && open != nullptr && open->caller == caller &&
        open->packet.takes(answer.size(), frame_bytes)) [[likely]] {
      return open->packet.append(tag, answer);
    }
    if (!fresh) fresh = begin(Packet::room_for(answer.size(), open != nullptr, frame_bytes));
    lanes_.set(caller.rank, outbox.begin_bundle(std::move(fresh), requests.generation));
  };
  outbox.bundle(add, [this] { return !gate_.is_over(); });
}

}  // namespace skipring::features::remote
