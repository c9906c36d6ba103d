#pragma once

#include "features/steps/binding/rounds.hpp"
#include "features/steps/polls.hpp"
#include "runtime/binding.hpp"

namespace skipring::features::steps {

/// Runs the rounds of a service's step agreements as polls.
class Steps final : public runtime::Binding, Polls::Listener {
 public:
  explicit Steps(const runtime::Context& context) : gate_(context.gate) {}

  StepRounds rounds;

  /// Any thread.
  void open_poll(const StepQuestion& question) {
    gate_.submit(runtime::Command{[this, question](protocol::Generation cause) {
      polls_.open(wire::encode(question), cause);
    }});
  }

 private:
  protocol::Feature& feature() override { return polls_; }

  std::int64_t answer(const wire::Slice& question) override {
    return rounds.answer(wire::decode<StepQuestion>(question));
  }
  void learn(const wire::Slice& question, std::int64_t largest_answer) override {
    rounds.learn(wire::decode<StepQuestion>(question), largest_answer);
    gate_.announce(runtime::topic::features);
  }
  void begin_view(std::uint64_t epoch) override {
    rounds.begin_view(epoch);
    gate_.announce(runtime::topic::features);
  }

  runtime::Gate& gate_;
  Polls polls_{*this};
};

}  // namespace skipring::features::steps
