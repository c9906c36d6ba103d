#include "features/remote/binding/client.hpp"

namespace skipring::features::remote {

class Client::Outgoing final : public runtime::Bundle {
 public:
  Outgoing(Client& client, int destination, std::size_t room_bytes)
      : packet(room_bytes), client_(client), destination_(destination) {}

  Packet packet;

  /// If it throws, nothing has changed.
  void add(wire::Bytes arguments, std::shared_ptr<Call>& call) {
    if (!call) return packet.append(Tag::post, arguments);
    if (calls_.size() == calls_.capacity()) calls_.reserve(4 * calls_.size() + 1);
    packet.append(Tag::call, arguments);
    calls_.push_back(std::move(call));
  }

 private:
  std::size_t send(Generation cause) override {
    Shared& shared = client_.shared_;
    const std::size_t count = packet.count();
    shared.made.add(count);
    if (!calls_.empty()) {
      shared.open.add(calls_.size());
      Calls& open = client_.open_[destination_];
      open.insert(open.end(), std::move_iterator(calls_.begin()), std::move_iterator(calls_.end()));
    }
    if (const auto& trace = shared.context.observer.trace) {
      trace->note("remote", "requests", client_.name_,
                  {{"to", destination_}, {"count", count}, {"calls", packet.calls()}});
    }
    shared.remotes.object(client_.id_).send(destination_, std::move(packet), cause);
    return count;
  }
  void abandon() override {
    for (const auto& call : calls_) client_.shared_.context.promises.abandon({call});
  }

  Client& client_;
  int destination_;
  std::vector<std::shared_ptr<Call>> calls_;
};

// The quick way: nothing is in the way, and an open bundle has room. What refuses all requests is
// followed by a command, which closes all bundles, so that needs no second look under the lock. The
// destination does need one: a call may open a bundle to a rank that takes no more posts.
template <class Add>
[[gnu::always_inline]] inline bool Client::join(int destination, wire::Bytes arguments, Add add) {
  const runtime::Running running = runtime::running_callback;
  runtime::Gate& gate = gate_;
  if (arguments.size() > largest_small_bytes_ || !gate.admits(running) ||
      (running.gate == nullptr && !has_room())) {
    return false;
  }
  Outgoing* open = nullptr;
  return gate.outbox.bundle(
      [&] {
        add(*open);
        taken_.add(protocol::charge_of(arguments.size()));
      },
      [&] {
        if (destination != protocol::everyone && !gate.membership.surely_reaches(destination)) {
          return false;
        }
        open = static_cast<Outgoing*>(
            gate.outbox.open_bundle(lanes_.peek(destination), gate.cause(running)));
        return open != nullptr && open->packet.has_room(arguments.size(), frame_bytes_);
      });
}

[[gnu::flatten]] void Client::post(int rank, wire::Bytes arguments) {
  const auto add = [&](Outgoing& open) { open.packet.append_in_room(Tag::post, arguments); };
  if (rank < 0 || !join(rank, arguments, add)) [[unlikely]] {
    request(rank, arguments, nullptr);
  }
}

void Client::post_all(wire::Bytes arguments) {
  const auto add = [&](Outgoing& open) { open.packet.append_in_room(Tag::post, arguments); };
  if (!join(protocol::everyone, arguments, add)) request(std::nullopt, arguments, nullptr);
}

void Client::call(int rank, wire::Bytes arguments, std::shared_ptr<Call> call) {
  const auto add = [&](Outgoing& open) { open.add(arguments, call); };
  if (rank < 0 || !join(rank, arguments, add)) [[unlikely]] {
    request(rank, arguments, std::move(call));
  }
}

[[gnu::noinline]] void Client::request(std::optional<int> rank, wire::Bytes arguments,
                                       std::shared_ptr<Call> call) {
  const runtime::Running running = runtime::running_callback;
  const bool is_call = call != nullptr;
  const auto admitted = [&] {
    // A call learns of a death through its future, whether that came before it or after.
    return gate_.admits(running) && (!rank || gate_.membership.reaches(*rank) ||
                                     (is_call && *rank >= 0 && *rank < gate_.membership.size()));
  };
  shared_.context.check_size(arguments.size());
  if (running.gate == nullptr && !has_room()) [[unlikely]] {
    if (!admitted()) refuse(rank);
    wait_for_room();
  }

  const int destination = rank.value_or(protocol::everyone);
  const Generation cause = gate_.cause(running);
  const auto begin = [&](std::size_t room_bytes) {
    auto bundle = std::make_unique<Outgoing>(*this, destination, room_bytes);
    bundle->add(arguments, call);
    return bundle;
  };
  // A large request is copied before the lock is taken.
  std::unique_ptr<Outgoing> fresh;
  if (arguments.size() > largest_small_bytes_) fresh = begin(arguments.size());

  runtime::Outbox& outbox = gate_.outbox;
  const auto add = [&] {
    auto* open = static_cast<Outgoing*>(outbox.open_bundle(lanes_.find(destination), cause));
    if (!fresh && open != nullptr && open->packet.takes(arguments.size(), frame_bytes_))
        [[likely]] {
      open->add(arguments, call);
      return taken_.add(protocol::charge_of(arguments.size()));
    }
    if (!fresh) fresh = begin(Packet::room_for(arguments.size(), open != nullptr, frame_bytes_));
    const std::uint64_t charge = fresh->packet.charge();
    lanes_.set(destination, outbox.begin_bundle(std::move(fresh), cause));
    taken_.add(charge);
  };
  if (!gate_.admits(running) || !outbox.bundle(add, admitted)) refuse(rank);
}

bool Client::has_room() const {
  // The two counts are read apart, so their difference may be negative.
  const auto used = static_cast<std::int64_t>(taken_.get() - released_.get());
  return std::cmp_less(used, gate_.outbox.windows.size());
}

void Client::wait_for_room() {
  using runtime::Clock;
  const Clock::time_point start = Clock::now();
  ++waiters_;
  try {
    gate_.sleep(runtime::topic::windows, Clock::time_point::max(),
                [this] { return has_room() || !gate_.admits(); });
  } catch (...) {  // of a WaitCheck
    --waiters_;
    throw;
  }
  --waiters_;
  shared_.context.observer.counters.stalled_ns += (Clock::now() - start).count();
}

void Client::refuse(std::optional<int> rank) {
  if (!rank || !gate_.admits()) gate_.refuse();
  gate_.membership.throw_unreachable(*rank);
}

void Client::release_window(std::uint64_t charge) {
  released_.add(charge);
  gate_.announce(runtime::topic::windows);
}

void Client::answered(int rank, const wire::Slice& records, std::size_t count,
                      Generation generation) {
  runtime::Promises& promises = shared_.context.promises;
  Calls& open = open_.at(rank);
  shared_.open.set(shared_.open.get() - count);
  for (Records answers(records); count > 0; --count, open.pop_front()) {
    const Record answer = answers.next();
    if (answer.tag == Tag::value) {
      open.front()->take(rank, records, answer.bytes);
      promises.keep({std::move(open.front()), generation});
    } else {
      promises.fail({open.front(), generation}, error_of(rank, answer));
    }
  }
}

Error Client::error_of(int rank, const Record& answer) const {
  const std::string callee = "rank " + std::to_string(rank);
  if (answer.tag == Tag::unserved) {
    return {Errc::closed, callee + " has called shutdown() without having constructed " + title_};
  }
  return {Errc::aborted, "the handler of " + title_ + " threw on " + callee + ": " +
                             std::string(wire::lend(answer.bytes).text())};
}

void Client::fail_calls(int rank, const Error& error, Generation generation) {
  const auto open = open_.extract(rank);
  shared_.open.set(shared_.open.get() - open.mapped().size());
  for (const auto& call : open.mapped()) shared_.context.promises.fail({call, generation}, error);
}

void Client::abandon_futures() {
  for (const auto& [rank, calls] : std::exchange(open_, {})) {
    for (const auto& call : calls) {
      if (call) shared_.context.promises.abandon({call});
    }
  }
}

}  // namespace skipring::features::remote
