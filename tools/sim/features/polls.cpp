#include "polls.hpp"

#include "features/steps/polls.hpp"

#include <ranges>

namespace skipring::sim {
namespace {

const Mode polls_mode{"polls", "the polls of StepAgreement", run_scenarios<PollScenario>};

}  // namespace

class PollScenario::Poller final : public Actor, private features::steps::Polls::Listener {
 public:
  Poller(PollScenario& ledger, int process) : Actor(ledger.world_, process), ledger_(ledger) {}

  std::vector<protocol::Feature*> features() override { return {&polls_}; }
  void act(Cause cause, bool on_main_thread) override {
    const std::size_t number = ledger_.polls_.size();
    polls_.open(ledger_.asked(process_, work_of(cause)), cause.generation);
    if (!on_main_thread || !world_.random.one_in(4)) return;
    wait_until("waits for a poll", [this, number, view = standing_.view] {
      return standing_.view != view || ledger_.polls_[number].informed.contains(process_);
    });
  }

 private:
  std::int64_t answer(const wire::Slice& question) override {
    return ledger_.answered(process_, question);
  }
  void learn(const wire::Slice& question, std::int64_t largest_answer) override {
    ledger_.learnt(process_, question, largest_answer);
    wake();
  }
  void begin_view(std::uint64_t) override { wake(); }

  PollScenario& ledger_;
  features::steps::Polls polls_{*this};
};

std::unique_ptr<Actor> PollScenario::actor_for(int process) {
  return std::make_unique<Poller>(*this, process);
}

wire::Slice PollScenario::asked(int process, Work work) {
  const auto number = static_cast<std::uint32_t>(polls_.size());
  const std::size_t size = std::max(world_.payload_size(), sizeof number);
  audit_.note(process, "opens poll ", number);
  polls_.push_back({process, size, work, audit_.of(process).view});
  return wire::adopt(payload_of(number, size));
}

std::uint32_t PollScenario::number_of(int process, const wire::Slice& question) {
  const auto number = wire::Reader(question).get<std::uint32_t>();
  if (number >= polls_.size() ||
      !std::ranges::equal(question.bytes(), payload_of(number, polls_[number].size))) {
    audit_.fail(process, "polls: a question is not one that was asked");
  }
  return number;
}

std::int64_t PollScenario::answered(int process, const wire::Slice& question) {
  const std::uint32_t number = number_of(process, question);
  Poll& poll = polls_[number];
  audit_.note(process, "answers poll ", number);
  if (poll.answers.empty()) poll.view = audit_.of(process).view;
  const auto [answer, is_first] = poll.answers.emplace(process, world_.random.between(-999, 999));
  if (!is_first || poll.view != audit_.of(process).view) {
    audit_.fail(process, "polls: poll ", number, " is answered twice, or in two views");
  }
  return answer->second;
}

void PollScenario::learnt(int process, const wire::Slice& question, std::int64_t result) {
  const std::uint32_t number = number_of(process, question);
  Poll& poll = polls_[number];
  const Standing& standing = audit_.of(process);
  audit_.note(process, "learns the result of poll ", number);
  if (!poll.informed.insert(process).second || poll.view != standing.view) {
    audit_.fail(process, "polls: poll ", number, " ends twice, or after its view");
  }
  if (poll.answers.size() != standing.layout->members().size()) {
    audit_.fail(process, "polls: poll ", number, " ends before all members have answered");
  }
  if (!poll.result) poll.result = std::ranges::max(poll.answers | std::views::values);
  if (result != poll.result) {
    audit_.fail(process, "polls: the result of poll ", number, " is not the largest answer");
  }
  audit_.work_ended(process, poll.work, "a poll");
}

void PollScenario::close(Totals& totals) {
  for (std::size_t number = 0; number < polls_.size(); ++number) {
    const Poll& poll = polls_[number];
    const bool view_lasted = audit_.survived(poll.asker) && audit_.of(poll.asker).view == poll.view;
    const auto survived = [this](int process) { return audit_.survived(process); };
    if (!view_lasted && std::ranges::none_of(poll.informed, survived)) continue;
    for (int process = 0; process < audit_.processes(); ++process) {
      if (survived(process) && audit_.of(process).was_member_of(poll.view) &&
          !poll.informed.contains(process)) {
        audit_.fail(process, "polls: the result of poll ", number, " never comes");
      }
    }
    ++totals["polls"];
  }
}

}  // namespace skipring::sim
