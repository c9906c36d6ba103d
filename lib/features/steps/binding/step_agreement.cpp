#include <skipring/step_agreement.hpp>

#include "features/steps/binding/steps.hpp"
#include "runtime/core.hpp"

namespace skipring {

using features::steps::Steps;

static_assert(std::atomic<unsigned>::is_always_lock_free, "request() must be safe in a handler");

StepAgreement::StepAgreement(Service& service) : core_(detail::Access::core(service)) {
  runtime::refuse_in_forked_child();
  std::tie(index_, gate_) = core_->parts().binding<Steps>().rounds.add_agreement();
}

StepAgreement::~StepAgreement() = default;

bool StepAgreement::settle(std::int64_t previous, std::int64_t step) {
  runtime::refuse_in_forked_child();
  // The same store and load as in reached(), this time with a fence between them.
  gate_->step = step;
  if ((gate_->attention & ~detail::StepGate::needs_fence) == 0) return false;

  runtime::Gate& service = core_->gate();
  Steps& steps = core_->parts().binding<Steps>();
  const auto open_poll = [&](const auto& question) { steps.open_poll(question); };
  std::optional<bool> agreed;
  const auto settled = [&] {
    const bool ended = service.is_over();
    if (!agreed) agreed = steps.rounds.try_settle(index_, previous, step, open_poll);
    return agreed.has_value() || ended;
  };
  // A change of view may hold the poll back for callbacks, which may be this thread's job.
  service.wait(runtime::topic::features, std::chrono::nanoseconds::max(), "an agreed step",
               settled);
  if (!agreed) service.status.refuse();
  return *agreed;
}

}  // namespace skipring
