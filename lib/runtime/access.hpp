#pragma once

#include <skipring/service.hpp>

#include "protocol/proposals/state.hpp"

namespace skipring::detail {

/// The library's way into the private parts of its public classes.
struct Access {
  /// Empty if the bytes lie inside the payload itself.
  static const SharedBytes& large(const Payload& payload) { return payload.large_; }
  static SharedBytes share(const Payload& payload) {
    return payload.large_.empty() ? wire::copy_of(payload.bytes()) : payload.large_;
  }

  static SharedBytes& bytes(Content& content) { return content.bytes_; }
  static Content content(SharedBytes bytes, int origin) {
    Content content;
    content.bytes_ = std::move(bytes);
    content.origin_ = origin;
    return content;
  }
  static void label(Message& message, int origin, bool is_broadcast, std::uint64_t epoch) {
    message.origin_ = origin;
    message.is_broadcast_ = is_broadcast;
    message.epoch_ = epoch;
  }

  static void fill(Proposal& proposal, const protocol::ProposalState& from) {
    proposal.bytes_ = from.shared_payload();
    proposal.origin_ = from.id().origin;
    proposal.number_ = from.id().number;
    proposal.key_ = from.shared_key();
  }
  /// The same for the time of a callback, in which a copy of little is cheaper than sharing.
  static void show(Proposal& proposal, const protocol::ProposalState& from) {
    constexpr std::size_t most_lent_bytes = 256;
    if (from.key().size() + from.payload().size() > most_lent_bytes) return fill(proposal, from);
    proposal.bytes_.lend(from.payload());
    proposal.origin_ = from.id().origin;
    proposal.number_ = from.id().number;
    proposal.key_.lend(wire::bytes_of(from.key()));
  }
  static Decision decision(const protocol::ProposalState& from) {
    Decision decision;
    fill(decision, from);
    protocol::Verdict verdict = from.verdict();
    decision.outcome_ = verdict.outcome;
    decision.rejected_by_ = verdict.rejected_by;
    decision.sequence_ = from.sequence;
    decision.tally_ = {verdict.tally.count, verdict.tally.min, verdict.tally.max,
                       verdict.tally.sum};
    decision.reason_ = std::move(verdict.reason);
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
