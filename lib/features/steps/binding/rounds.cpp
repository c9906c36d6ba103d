#include "features/steps/binding/rounds.hpp"

#include <skipring/error.hpp>

#include "threads/remote_fence.hpp"

#include <algorithm>

namespace skipring::features::steps {
namespace {

using detail::StepGate;
using threads::can_fence_other_threads;
using threads::fence_all_threads;

/// The answer to a poll whose round is over. It wins the maximum, so no rank uses that poll.
constexpr std::int64_t round_is_over = std::numeric_limits<std::int64_t>::max();

}  // namespace

std::pair<std::uint64_t, StepGate*> StepRounds::add_agreement() {
  const bool can_fence = can_fence_other_threads();
  const std::lock_guard lock(mutex_);
  StepGate& gate = agreements_[added_].gate;
  if (!can_fence) gate.attention |= StepGate::needs_fence;
  return {added_++, &gate};
}

std::int64_t StepRounds::join_round(Agreement& agreement, std::uint64_t round) {
  agreement.next_round = round + 1;
  agreement.gate.attention |= StepGate::round_open;
  fence_all_threads();
  return agreement.answers[round] = agreement.gate.step;
}

std::optional<bool> StepRounds::try_settle(std::uint64_t index, std::int64_t previous,
                                           std::int64_t step, const OpenPoll& open) {
  if (step < previous || step == round_is_over || previous == round_is_over) {
    throw Error(Errc::invalid_argument,
                "reached(" + std::to_string(step) + ") follows reached(" +
                    std::to_string(previous) +
                    "): steps must rise and stay below 2^63 - 1; to count again from the start, "
                    "make a new StepAgreement");
  }
  std::unique_lock lock(mutex_);
  Agreement& agreement = agreements_[index];
  StepGate& gate = agreement.gate;
  const auto idle = [&] { return agreement.answers.empty() && agreement.results.empty(); };
  gate.step = previous;  // reached() announced `step`, which this rank has not passed after all

  if (idle() && (gate.attention & StepGate::requested) != 0) {
    const StepQuestion question{index, epoch_, agreement.next_round};
    join_round(agreement, question.round);
    lock.unlock();
    open(question);
    return try_settle(index, previous, step, open);  // The result may be there already.
  }
  if (std::ranges::any_of(agreement.answers, [&](const auto& own) { return own.second < step; })) {
    return std::nullopt;
  }

  const bool agreed = std::erase_if(agreement.results, [&](auto most) { return most < step; }) > 0;
  gate.step = step;
  if (agreed) gate.attention &= ~StepGate::requested;
  if (idle()) gate.attention &= ~StepGate::round_open;
  return agreed;
}

std::int64_t StepRounds::answer(const StepQuestion& question) {
  const std::lock_guard lock(mutex_);
  if (question.epoch != epoch_) return round_is_over;
  Agreement& agreement = agreements_[question.agreement];
  if (question.round >= agreement.next_round) return join_round(agreement, question.round);
  const auto own = agreement.answers.find(question.round);
  return own == agreement.answers.end() ? round_is_over : own->second;
}

void StepRounds::learn(const StepQuestion& question, std::int64_t largest_answer) {
  const std::lock_guard lock(mutex_);
  if (question.epoch != epoch_ || largest_answer == round_is_over) return;
  Agreement& agreement = agreements_[question.agreement];
  if (agreement.answers.erase(question.round) == 0) return;
  agreement.results.push_back(largest_answer);
}

void StepRounds::begin_view(std::uint64_t epoch) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(epoch_, epoch) == epoch) return;
  for (auto& [index, agreement] : agreements_) {
    if (!agreement.answers.empty()) agreement.gate.attention |= StepGate::requested;
    agreement.answers.clear();
    agreement.next_round = 0;
  }
}

}  // namespace skipring::features::steps
