#include <skipring/embedding.hpp>

#include "runtime/core.hpp"
#include "runtime/job/process_end.hpp"
#include "runtime/job/services.hpp"
#include "transport/mpi.hpp"

namespace skipring {

void embedding::abort_service(Service& service, std::string_view reason) {
  runtime::Gate& gate = detail::Access::core(service)->gate();
  if (gate.status.phase() < runtime::Gate::Phase::leaving) {
    gate.fail_by_unwinding(std::string(reason));
  }
}

void embedding::adopt_mpi(void (*before_end)()) {
  transport::require_threaded_mpi();
  runtime::adopt_mpi(before_end);
}

void embedding::shut_down_services() {
  runtime::Gate::check_may_wait("the shutdown of all services");
  runtime::shut_down_services();
}

void embedding::give_up(std::string_view reason, int status) {
  runtime::abort_unless_excluded(reason, status >= 1 && status <= 255 ? status : EXIT_FAILURE);
}

}  // namespace skipring
