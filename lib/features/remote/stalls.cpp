// An Object's part in the stall report (E5).
#include "features/remote/object.hpp"

namespace skipring::features::remote {
namespace {

/// What an inquiry is about. A Query's detail is one of these and a rank.
enum Awaited : int { the_end, service_by, credit_for_broadcaster, kinds_awaited };

int detail_of(Awaited awaited, int rank) { return rank * kinds_awaited + awaited; }

}  // namespace

void Object::add_stalls(std::vector<protocol::Stall>& stalls) const {
  if (!is_served()) return;
  const auto add = [&](std::string what, std::uint64_t progress, int detail) {
    stalls.push_back({std::move(what), {}, progress, {id_, detail}});
  };
  if (stage_ == Stage::closing) {
    add("the destructor of " + title_, activity_ + termination_.pass(), detail_of(the_end, 0));
  }
  for (const auto& [rank, calls] : calls_) {
    if (calls.open == 0) continue;
    add("a call of " + title_ + " to rank " + std::to_string(rank), calls.answered,
        detail_of(service_by, rank));
  }
  if (const auto debtor = credits_.debtor(); debtor && listener_->caller_waits()) {
    const auto [rank, granted] = *debtor;
    if (rank == protocol::everyone) {
      add("post_all() of " + title_, granted, detail_of(credit_for_broadcaster, context_.rank));
    } else {
      add("sending to " + title_ + " on rank " + std::to_string(rank), granted,
          detail_of(service_by, rank));
    }
  }
}

protocol::Clue Object::follow(int detail) const {
  const int rank = detail / kinds_awaited;
  if (has_ended()) return {};
  switch (detail % kinds_awaited) {
    case service_by:
      return rank == context_.rank ? protocol::Clue{backlog()} : protocol::Clue{{}, rank};
    case credit_for_broadcaster:
      return credits_.withholds() ? protocol::Clue{backlog()}
                                  : protocol::Clue{{}, credits_.slowest_child(rank)};
    default:
      if (is_done()) return {{}, termination_.awaited()};
      if (stage_ == Stage::open && !context_.shutting_down) {
        return {context_.name() + " has not reached its destructor"};
      }
      if (pins_ > 0 && charge_ == 0) {
        // Its own report tells of a call that is still open.
        return {context_.name() + " has a continuation of a call that has not run to its end"};
      }
      return {backlog()};
  }
}

std::string Object::backlog() const {
  if (stage_ == Stage::absent) return context_.name() + " has not constructed it";
  if (runs_handler()) return context_.name() + "'s handler has not returned";
  return queue_.empty() ? "" : context_.name() + "'s handler waits for the callbacks of a view";
}

}  // namespace skipring::features::remote
