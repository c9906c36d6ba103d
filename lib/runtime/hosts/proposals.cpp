#include "runtime/hosts/proposals.hpp"

#include "threads/exceptions.hpp"

namespace skipring::runtime {

Proposals::Proposals(const Context& context, protocol::Node& node)
    : context_(context), node_(node), decisions_(context.gate, context.quiet_rounds) {}

Future<Decision> Proposals::submit(protocol::ProposalRequest request) {
  Promise promise = context_.promises.make();
  context_.gate.submit(NewProposal{std::move(request), promise, Clock::now()});
  return detail::Access::future<Decision>(std::move(promise));
}

void Proposals::take(NewProposal& proposal, Generation cause) {
  const std::uint64_t number = node_.next_number();
  if (own_.empty()) first_own_ = number;
  while (first_own_ + own_.size() != number) own_.emplace_back();  // resizes have numbers too
  own_.push_back({std::move(proposal.promise), proposal.submitted});
  context_.observer.counters.proposals_submitted.add();
  if (const auto& trace = context_.observer.trace) {
    trace->submitted({context_.gate.membership.rank(), number}, proposal.request);
  }
  node_.propose(std::move(proposal.request), cause);
}

void Proposals::judge(const State& proposal) {
  context_.callbacks.post([this, &proposal] { run_judge(proposal); });
}

void Proposals::run_judge(const State& proposal) {
  Gate& gate = context_.gate;
  if (gate.status.failed()) return;
  context_.callbacks.call("the judge", proposal.generation, [&] {
    Vote vote = ask_judge(proposal);
    if (vote.approves() && !vote.value()) {
      gate.answer([this, &proposal] { judged(proposal, true); });  // small enough not to allocate
    } else {
      gate.answer([this, &proposal, vote = std::move(vote)] { judged(proposal, vote); });
    }
  });
}

Vote Proposals::ask_judge(const State& proposal) {
  Proposal shown;
  detail::Access::show(shown, proposal);
  try {
    const observe::Trace::Span span(context_.observer.trace.get(), "judge", &shown);
    return is_skipped(shown.id()) ? Vote(false) : context_.options.judge(shown);
  } catch (...) {
    context_.callbacks.swallow_exception();
    return Vote::reject(threads::current_exception_text());
  }
}

void Proposals::judged(const State& proposal, const Vote& vote) {
  set_skipped(proposal.id(), false);
  node_.judged(proposal.id(), vote);
}

void Proposals::set_skipped(ProposalId id, bool skipped) {
  if (!skipped && skipped_count_ == 0) return;
  const std::lock_guard lock(skipping_);
  if (skipped) {
    skipped_.insert(id);
  } else {
    skipped_.erase(id);
  }
  skipped_count_ = skipped_.size();
}

bool Proposals::is_skipped(ProposalId id) {
  if (skipped_count_ == 0) return false;
  const std::lock_guard lock(skipping_);
  return skipped_.contains(id);
}

bool Proposals::report(const State& proposal) {
  auto& [log, trace, counters] = context_.observer;
  if (trace) trace->decided(proposal);
  counters.decisions.add();
  if (proposal.is_approved()) counters.approvals.add();
  if (log.enabled(LogLevel::debug)) {
    log.write(LogLevel::debug, protocol::name_of(proposal) +
                                   (proposal.is_approved() ? " is approved" : " is not approved"));
  }
  if (!context_.options.on_decision) {
    publish(proposal);
    return true;
  }
  context_.callbacks.post_serial([this, &proposal] { run_on_decision(proposal); });
  return false;
}

void Proposals::run_on_decision(const State& proposal) {
  if (context_.gate.status.failed()) return;
  context_.callbacks.call("on_decision", proposal.generation, [&] {
    const Decision decision = detail::Access::decision(proposal);
    const observe::Trace::Span span(context_.observer.trace.get(), "on_decision", &decision);
    context_.options.on_decision(decision);
  });
  context_.gate.answer([this, &proposal] {
    if (context_.gate.status.failed()) return;  // its on_decision may be what threw
    publish(proposal);
    node_.reported(proposal.id());
  });
}

void Proposals::publish(const State& proposal) {
  if (context_.options.keep_decisions) decisions_.push(detail::Access::decision(proposal));
  if (proposal.is_approved() && proposal.is_own) resolve_own(proposal);
}

void Proposals::resolve_own(const State& proposal) {
  Own& own = own_.at(proposal.id().number - first_own_);
  observe::Counters& counters = context_.observer.counters;
  const auto latency = static_cast<std::uint64_t>((Clock::now() - own.submitted).count());
  counters.own_decisions.add();
  counters.total_latency_ns.add(latency);
  counters.longest_latency_ns.set(std::max(counters.longest_latency_ns.get(), latency));
  Decision decision = detail::Access::decision(proposal);
  context_.promises.keep({std::move(own.promise), proposal.generation}, std::move(decision));
  for (; !own_.empty() && !own_.front().promise; ++first_own_) own_.pop_front();
}

void Proposals::abandon_futures() {
  for (const Own& own : own_) {
    if (own.promise) context_.promises.abandon({own.promise});
  }
  own_.clear();
}

}  // namespace skipring::runtime
