// Several ranks' StepRounds in one thread, with polls that are answered and learnt in random order.
#include "features/steps/binding/rounds.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <deque>
#include <list>
#include <numeric>
#include <random>

namespace {

using skipring::detail::StepGate;
using skipring::features::steps::StepQuestion;
using skipring::features::steps::StepRounds;

constexpr std::int64_t no_step = std::numeric_limits<std::int64_t>::min();

struct SteppingRank {
  StepRounds rounds;
  StepGate* gate = rounds.add_agreement().second;
  std::int64_t passed = no_step;
  std::int64_t next = 0;
  bool inside_reached = false;
  bool unserved_request = false;
  std::vector<std::int64_t> agreed;
};

class SteppingJob {
 public:
  SteppingJob(unsigned seed, std::size_t size) : random_(seed), ranks_(size) {}

  void act_at_random() {
    SteppingRank& rank = ranks_[random_() % ranks_.size()];
    const auto dice = random_() % 200;
    if (dice < 6) {
      rank.gate->attention |= StepGate::requested;
      rank.unserved_request = true;
    } else if (dice == 6) {
      change_view();
    } else if (dice < 100) {
      step(rank);
    } else if (!polls_.empty()) {
      deliver(std::next(polls_.begin(), static_cast<long>(random_() % polls_.size())));
    }
  }

  /// Takes all ranks to one step, well past the fastest.
  void finish() {
    std::int64_t last = 0;
    for (const auto& rank : ranks_) last = std::max(last, rank.next + 5);
    for (std::int64_t goal = 0; goal <= last; ++goal) {
      for (auto& rank : ranks_) {
        for (int tries = 0; rank.next <= goal; ++tries) {
          REQUIRE(tries < 10);
          step(rank);
          while (!polls_.empty()) deliver(polls_.begin());
        }
      }
    }
  }

  const std::deque<SteppingRank>& ranks() const { return ranks_; }

 private:
  struct Poll {
    StepQuestion question;
    std::vector<std::size_t> to_answer, to_learn;
    std::int64_t largest = no_step;
  };

  /// Half of a reached(), so that polls also arrive between its two parts.
  void step(SteppingRank& rank) {
    std::optional<bool> agreed = false;
    if (!rank.inside_reached) {
      rank.gate->step = rank.next;
      rank.inside_reached = rank.gate->attention != 0;
      if (rank.inside_reached) return;
    } else {
      agreed = rank.rounds.try_settle(0, rank.passed, rank.next,
                                      [&](const StepQuestion& question) { open(question); });
      if (!agreed) return;
    }
    if (*agreed) {
      rank.agreed.push_back(rank.next);
      rank.unserved_request = false;
    }
    rank.inside_reached = false;
    rank.passed = rank.next++;
  }

  void open(const StepQuestion& question) {
    std::vector<std::size_t> order(ranks_.size());
    std::iota(order.begin(), order.end(), 0);
    Poll& poll = polls_.emplace_back(Poll{question, order, order});
    std::ranges::shuffle(poll.to_answer, random_);
    std::ranges::shuffle(poll.to_learn, random_);
  }

  void deliver(std::list<Poll>::iterator poll) {
    if (!poll->to_answer.empty()) {
      const std::int64_t answer = ranks_[poll->to_answer.back()].rounds.answer(poll->question);
      poll->largest = std::max(poll->largest, answer);
      poll->to_answer.pop_back();
      return;
    }
    ranks_[poll->to_learn.back()].rounds.learn(poll->question, poll->largest);
    poll->to_learn.pop_back();
    if (poll->to_learn.empty()) polls_.erase(poll);
  }

  /// A poll that is decided reaches all, one that is under way fails, and one not yet sent stays.
  void change_view() {
    for (auto poll = polls_.begin(); poll != polls_.end();) {
      const auto current = poll++;
      if (current->to_answer.empty()) {
        for (auto left = current->to_learn.size(); left > 0; --left) deliver(current);
      } else if (current->to_answer.size() < ranks_.size()) {
        polls_.erase(current);
      }
    }
    ++epoch_;
    for (auto& rank : ranks_) rank.rounds.begin_view(epoch_);
  }

  std::mt19937 random_;
  std::deque<SteppingRank> ranks_;
  std::list<Poll> polls_;
  std::uint64_t epoch_ = 0;
};

}  // namespace

TEST_CASE("ranks agree on the same steps and serve every request, in any schedule") {
  std::size_t agreements = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    SteppingJob job(seed, 1 + seed % 5);
    for (int i = 0; i < 600; ++i) job.act_at_random();
    job.finish();
    for (const auto& rank : job.ranks()) {
      REQUIRE(rank.agreed == job.ranks().front().agreed);
      REQUIRE_FALSE(rank.unserved_request);
      REQUIRE((rank.gate->attention & ~StepGate::needs_fence) == 0);
    }
    agreements += job.ranks().front().agreed.size();
  }
  CHECK(agreements > 1000);
}
