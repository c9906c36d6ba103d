#include <skipring/environment.hpp>

#include "runtime/job/process_end.hpp"
#include "transport/mpi.hpp"

namespace skipring {

Environment::Environment() : Environment(nullptr, nullptr) {}

Environment::Environment(int& argc, char**& argv) : Environment(&argc, &argv) {}

Environment::Environment(int* argc, char*** argv)
    : exceptions_at_start_(std::uncaught_exceptions()),
      started_mpi_(transport::start_mpi(argc, argv)) {
  runtime::environment_began(started_mpi_);
}

Environment::~Environment() {
  runtime::environment_ends(started_mpi_, std::uncaught_exceptions() > exceptions_at_start_);
}

void abort_job(std::string_view reason, int status) noexcept {
  runtime::abort_because(reason, status >= 1 && status <= 255 ? status : EXIT_FAILURE);
}

}  // namespace skipring
