#include "features/steps/polls.hpp"

namespace skipring::features::steps {

void Polls::open(wire::Slice question, protocol::Generation cause) {
  const Message message{Kind::question, port().rank(), opened_++, std::move(question)};
  port().broadcast(wire::encode(message), true, cause);
}

void Polls::on_view(const protocol::ViewChange& change) {
  epoch_ = change.view.epoch;
  open_.clear();
  listener_.begin_view(epoch_);
}

void Polls::on_messages(const protocol::Delivery& delivery) {
  delivery.for_each([&](wire::Bytes bytes) {
    on_message(wire::decode<Message>(wire::share(delivery.bytes, bytes)), delivery.generation);
  });
}

void Polls::on_message(Message message, protocol::Generation generation) {
  if (message.kind != Kind::question && message.epoch != epoch_) return;
  if (message.kind == Kind::result) return listener_.learn(message.question, message.largest);

  const protocol::Tree tree = port().tree(message.asker);
  const auto found = open_.try_emplace({message.asker, message.number}).first;
  Poll& poll = found->second;
  if (message.kind == Kind::question) {
    message.largest = listener_.answer(message.question);
    poll.question = message.question;
  }
  poll.largest = std::max(poll.largest, message.largest);
  if (++poll.answers <= tree.children.size()) return;
  if (!poll.question) throw wire::Malformed("a poll has an answer too many");

  message.epoch = epoch_;
  message.largest = poll.largest;
  message.kind = tree.parent < 0 ? Kind::result : Kind::answer;
  message.question = tree.parent < 0 ? *poll.question : wire::Slice();
  open_.erase(found);
  if (tree.parent < 0) {
    port().broadcast(wire::encode(message), true, generation);
  } else {
    port().send(tree.parent, wire::encode(message), generation);
  }
}

}  // namespace skipring::features::steps
