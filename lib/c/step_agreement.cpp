// The C functions of StepAgreement.
#include "c/boundary.hpp"

#include <skipring/step_agreement.hpp>

using namespace skipring::c;

struct skipring_step_agreement : skipring::StepAgreement {
  using StepAgreement::StepAgreement;
};

skipring_status skipring_step_agreement_create(skipring_service* service,
                                               skipring_step_agreement** agreement) {
  return guarded(__func__, [&] {
    auto& result = output(agreement, "agreement");
    result = std::make_unique<skipring_step_agreement>(service_of(service)).release();
  });
}

skipring_status skipring_step_agreement_destroy(skipring_step_agreement* agreement) {
  return guarded(__func__, [&] { reclaim(agreement, "agreement"); });
}

skipring_status skipring_step_request(skipring_step_agreement* agreement) {
  if (agreement == nullptr) return SKIPRING_INVALID_ARGUMENT;
  agreement->request();
  return SKIPRING_OK;
}

skipring_status skipring_step_reached(skipring_step_agreement* agreement, int64_t step,
                                      bool* reached) {
  return guarded(__func__, [&] {
    auto& result = output(reached, "reached");
    result = required(agreement, "agreement").reached(step);
  });
}
