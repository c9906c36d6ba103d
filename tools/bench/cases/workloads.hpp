// Pieces that several cases share.
#pragma once

#include "bench.hpp"

#include <skipring/service.hpp>

namespace bench {

/// Arithmetic that the compiler cannot remove or shorten: about a nanosecond a step.
inline void compute(std::int64_t steps) {
  std::uint64_t state = 1;
  for (std::int64_t i = 0; i < steps; ++i) {
    state = state * 6364136223846793005U + 1;
    asm volatile("" : "+r"(state));
  }
}

/// The question that all voting cases ask, of the service and of its baselines alike.
inline bool acceptable(std::int64_t value) { return value >= 0; }

inline skipring::Options with_judge() {
  return {.judge = [](const skipring::Proposal& p) { return acceptable(p.as<std::int64_t>()); }};
}

/// Microseconds from submitting a proposal to seeing it approved.
inline double time_proposal(skipring::Service& service, std::int64_t value) {
  const auto start = Clock::now();
  const bool approved = service.submit_proposal(skipring::Payload::of(value)).get().approved();
  const double seconds = seconds_since(start);
  require(approved, "the proposal is approved");
  return seconds * 1e6;
}

/// Collective: the median microseconds of proposals that rank 0 makes one at a time.
inline double proposal_latency(skipring::Service& service, int proposals) {
  Samples times{};
  service.quiesce().get();
  for (int i = 0; service.rank() == 0 && i < proposals; ++i) {
    times.push_back(time_proposal(service, i));
  }
  service.quiesce().get();
  return largest(times.empty() ? 0 : median(times));
}

}  // namespace bench
