#pragma once

#include <skipring/service.hpp>

#include "protocol/types.hpp"

namespace skipring::detail {

/// The library's way into the private parts of its public classes.
struct Access {
  /// Empty if the bytes lie inside the payload itself.
  static const SharedBytes& large(const Payload& payload) { return payload.large_; }
  static SharedBytes share(const Payload& payload) {
    return payload.large_.empty() ? wire::copy_of(payload.bytes()) : payload.large_;
  }
  static Payload payload(SharedBytes bytes) {
    Payload payload;
    payload.large_ = std::move(bytes);
    return payload;
  }

  static void fill(Message& message, SharedBytes bytes, int origin, bool is_broadcast) {
    message.bytes_ = std::move(bytes);
    message.origin_ = origin;
    message.is_broadcast_ = is_broadcast;
  }
  static void fill(Proposal& proposal, const protocol::Case& from) {
    proposal.bytes_ = from.payload;
    proposal.origin_ = from.id.origin;
    proposal.number_ = from.id.number;
    proposal.key_ = from.key;
  }
  static Decision decision(const protocol::Case& from) {
    Decision decision;
    fill(decision, from);
    // A decision may be kept for long, and must not pin the whole frame that it came in.
    decision.bytes_ = wire::compact(decision.bytes_);
    decision.key_ = wire::compact(decision.key_);
    const protocol::Verdict& verdict = *from.verdict;
    decision.outcome_ = verdict.outcome;
    decision.rejected_by_ = verdict.rejected_by;
    decision.sequence_ = from.sequence;
    decision.tally_ = {verdict.tally.count, verdict.tally.min, verdict.tally.max,
                       verdict.tally.sum};
    decision.reason_ = wire::compact(verdict.reason);
    return decision;
  }

  template <class T>
  static Future<T> future(std::shared_ptr<FutureState> state) {
    Future<T> future;
    future.state_ = std::move(state);
    return future;
  }

  static const std::shared_ptr<Core>& core(const Service& service) { return service.core_; }
};

}  // namespace skipring::detail
