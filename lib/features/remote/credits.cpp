#include "features/remote/credits.hpp"

namespace skipring::features::remote {

void Credits::sent(int destination, std::uint64_t charge) {
  outgoing_[destination].sent += charge;
  unasked_ += charge;
  const std::size_t members = context_.layout->members().size();
  if (unasked_ < context_.port->config().window_among(members) / 4) return;

  unasked_ = 0;
  for (auto& [to, stream] : outgoing_) {
    if (std::exchange(stream.asked, stream.sent) == stream.sent) continue;
    const int broadcaster = to == protocol::everyone ? context_.rank : -1;
    context_.signal(to, {Kind::ask, object_, stream.sent, broadcaster});
  }
}

Credits::Incoming& Credits::incoming(StreamId id) {
  const auto [origin, to_all] = id;
  if (context_.layout->process_of(origin) < 0) throw wire::Malformed("a stream has no origin");
  const auto [found, is_new] = incoming_.try_emplace(id, Incoming{origin});
  Incoming& stream = found->second;
  if (is_new && to_all) {
    const protocol::Tree tree = context_.port->tree(origin);
    stream.parent = tree.parent;
    for (const int child : tree.children) stream.children[child] = 0;
  }
  return stream;
}

void Credits::on_ask(int from, const Head& ask) {
  const StreamId id{from, ask.broadcaster >= 0};
  incoming(id).asked = ask.number;
  asked_.insert(id);
}

void Credits::grant() {
  for (const StreamId& id : std::exchange(asked_, {})) {
    Incoming& stream = incoming(id);
    stream.granted = stream.asked;
    report(id, stream);
  }
}

void Credits::on_grant(int from, const Head& grant) {
  if (grant.broadcaster < 0) return take_grant(from, grant.number);
  const StreamId id{grant.broadcaster, true};
  Incoming& stream = incoming(id);
  const auto child = stream.children.find(from);
  if (child == stream.children.end()) throw wire::Malformed("a grant comes from no child");
  child->second = grant.number;
  report(id, stream);
}

void Credits::report(StreamId id, Incoming& stream) {
  std::uint64_t position = stream.granted;
  for (const auto& [child, granted] : stream.children) position = std::min(position, granted);
  if (std::exchange(stream.reported, position) == position) return;
  if (stream.parent < 0) return take_grant(protocol::everyone, position);
  context_.signal(stream.parent, {Kind::grant, object_, position, id.second ? id.first : -1});
}

void Credits::take_grant(int destination, std::uint64_t position) {
  Outgoing& stream = outgoing_[destination];
  if (position < stream.granted || position > stream.asked) {
    throw wire::Malformed("a grant was not asked for");
  }
  released_ += position - std::exchange(stream.granted, position);
}

void Credits::restart() {
  for (const auto& [to, stream] : outgoing_) released_ += stream.sent - stream.granted;
  outgoing_.clear();
  incoming_.clear();
  asked_.clear();
  unasked_ = 0;
}

std::optional<std::pair<int, std::uint64_t>> Credits::debtor() const {
  std::optional<std::pair<int, std::uint64_t>> debtor;
  std::uint64_t largest_debt = 0;
  for (const auto& [to, stream] : outgoing_) {
    if (stream.asked - stream.granted <= largest_debt) continue;
    largest_debt = stream.asked - stream.granted;
    debtor.emplace(to, stream.granted);
  }
  return debtor;
}

int Credits::slowest_child(int broadcaster) const {
  const auto found = incoming_.find({broadcaster, true});
  if (found == incoming_.end()) return -1;
  int slowest = -1;
  std::uint64_t least = found->second.granted;
  for (const auto& [child, granted] : found->second.children) {
    if (granted >= least) continue;
    least = granted;
    slowest = child;
  }
  return slowest;
}

}  // namespace skipring::features::remote
