// How ranks agree on a step. A round is a poll in which each rank answers with the last step it has
// passed; the agreed step is the first above the largest answer.
//
// Invariant: a rank passes no step above its own answer until it knows the largest one. An answer
// never changes, so ranks may open the same round at once, and all those polls give one result.
#pragma once

#include <skipring/step_agreement.hpp>

#include "wire/codec.hpp"

#include <functional>
#include <map>
#include <mutex>
#include <optional>

namespace skipring::features::steps {

/// What a poll asks. Rounds count from 0 in each view, so a rank that joins knows the next one.
struct StepQuestion {
  std::uint64_t agreement;
  std::uint64_t epoch;
  std::uint64_t round;
  SKIPRING_FIELDS(agreement, epoch, round)
};

/// One rank's part in all the step agreements of a service. Thread-safe. It lives as long as the
/// service, as a poll may come before the StepAgreement is made or after it is gone.
class StepRounds {
 public:
  using OpenPoll = std::function<void(const StepQuestion&)>;

  /// For the stepping thread. The index and the gate of this rank's next agreement.
  std::pair<std::uint64_t, detail::StepGate*> add_agreement();
  /// Whether `step` is an agreed one; empty if that depends on a poll that is still open.
  std::optional<bool> try_settle(std::uint64_t index, std::int64_t previous, std::int64_t step,
                                 const OpenPoll& open);

  /// For the progress thread.
  std::int64_t answer(const StepQuestion& question);
  void learn(const StepQuestion& question, std::int64_t largest_answer);
  /// All members call it having learnt the same results. Open rounds are asked for again.
  void begin_view(std::uint64_t epoch);

 private:
  struct Agreement {
    detail::StepGate gate;
    std::uint64_t next_round = 0;
    std::map<std::uint64_t, std::int64_t> answers;  ///< this rank's, by open round
    std::vector<std::int64_t> results;              ///< of rounds whose step is yet to come
  };

  static std::int64_t join_round(Agreement& agreement, std::uint64_t round);

  std::mutex mutex_;
  std::map<std::uint64_t, Agreement> agreements_;
  std::uint64_t added_ = 0;
  std::uint64_t epoch_ = 0;
};

}  // namespace skipring::features::steps
