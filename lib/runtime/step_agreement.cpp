#include <skipring/step_agreement.hpp>

#include "runtime/access.hpp"
#include "runtime/core.hpp"

namespace skipring {

static_assert(std::atomic<unsigned>::is_always_lock_free, "request() must be safe in a handler");

StepAgreement::StepAgreement(Service& service) : core_(detail::Access::core(service)) {
  runtime::refuse_in_forked_child();
  std::tie(index_, gate_) = core_->steps().add_agreement();
}

StepAgreement::~StepAgreement() = default;

bool StepAgreement::settle(std::int64_t previous, std::int64_t step) {
  runtime::refuse_in_forked_child();
  // The same store and load as in reached(), this time with a fence between them.
  gate_->step = step;
  if ((gate_->attention & ~detail::StepGate::needs_fence) == 0) return false;

  const auto open_poll = [this](const runtime::StepQuestion& question) {
    core_->submit(runtime::Propose{
        {.kind = protocol::ProposalKind::poll, .payload = wire::encode(question)}, nullptr, {}});
  };
  std::optional<bool> agreed;
  const auto settled = [&] {
    const bool ended = core_->status().phase() >= detail::Core::Phase::failing;
    if (!agreed) agreed = core_->steps().try_settle(index_, previous, step, open_poll);
    return agreed.has_value() || ended;
  };
  // A resize holds polls back until its callbacks have run, which may be this thread's job.
  core_->wait(runtime::topic::extensions, std::chrono::nanoseconds::max(), "an agreed step",
              settled);
  if (!agreed) core_->status().refuse();
  return *agreed;
}

}  // namespace skipring
