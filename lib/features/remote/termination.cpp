#include "features/remote/termination.hpp"

namespace skipring::features::remote {

void Termination::demand() {
  if (std::exchange(state_.demanded, true) || state_.pass > 0) return;
  if (const int parent = tree().parent; parent >= 0) {
    context_.signal(parent, {Kind::closing, object_});
  } else {
    on_probe(1);
  }
}

void Termination::on_probe(std::uint64_t pass) {
  state_.pass = pass;
  state_.replied = state_.active = false;
  state_.silent = tree().children;
  for (const int child : state_.silent) context_.signal(child, {Kind::probe, object_, pass});
}

void Termination::on_reply(int from, bool active) {
  if (std::erase(state_.silent, from) == 0) throw wire::Malformed("a reply was not asked for");
  state_.active |= active;
}

void Termination::offer(std::uint64_t activity) {
  while (owes_reply()) {
    if (std::exchange(state_.marked_activity, activity) != activity || !state_.mark) {
      state_.mark = context_.port->mark();
    }
    if (!state_.mark || !context_.port->delivered(*state_.mark) || !state_.silent.empty()) return;

    state_.active |= std::exchange(state_.replied_activity, activity) != activity;
    state_.replied = true;
    if (const int parent = tree().parent; parent >= 0) {
      context_.signal(parent, {Kind::reply, object_, state_.active ? 1U : 0U});
    } else if (state_.active) {
      on_probe(state_.pass + 1);
    } else {
      context_.signal(protocol::everyone, {Kind::ended, object_});
    }
  }
}

int Termination::awaited() const {
  if (!owes_reply()) return tree().parent;
  return state_.silent.empty() ? -1 : state_.silent.front();
}

}  // namespace skipring::features::remote
