// Step agreements in jobs whose members change.
#include <skipring/skipring.hpp>

#include "support/scenario.hpp"

#include <unistd.h>

#include <csignal>

namespace {

/// Rank `asker` requests at `first` and gets its answer before any other rank steps, so that is the
/// step on which all must agree.
void agree_on_first(skipring::Service& service, skipring::StepAgreement& agreement, int asker,
                    std::int64_t first) {
  if (service.rank() == asker) {
    agreement.request();
  } else {
    EXPECT(service.inbox().pop().value().origin() == asker);
  }
  for (auto step = first; step < first + 10; ++step) {
    EXPECT(agreement.reached(step) == (step == first));
  }
  if (service.rank() == asker) service.broadcast("go");
}

}  // namespace

SCENARIO(death) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  const auto victim = static_cast<pid_t>(test::allgather(getpid()).back());
  skipring::Service service(MPI_COMM_WORLD, {.survive_failures = true});
  skipring::StepAgreement agreement(service);
  if (getpid() == victim) std::raise(SIGKILL);
  test::wait_until([&] { return kill(victim, 0) != 0; });
  agree_on_first(service, agreement, 0, 0);
  service.shutdown();
  EXPECT(service.view().members.size() == 2);
}

SCENARIO(growth) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  skipring::Service service(MPI_COMM_WORLD, {.spares = 1});
  skipring::StepAgreement agreement(service);
  if (service.rank() < 2) agree_on_first(service, agreement, 0, 0);
  if (service.rank() == 1) service.resize(3).get();
  agree_on_first(service, agreement, 2, 10);
}

// The resize waits for a callback that only the stepping thread can run, and the step for the
// resize.
SCENARIO(growth_without_callback_threads) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  bool called = false;
  skipring::Service service(
      MPI_COMM_WORLD,
      {.on_decision = [&](const auto&) { called = true; }, .callback_threads = 0, .spares = 1});
  skipring::StepAgreement agreement(service);
  if (service.rank() == 0) {
    service.submit_proposal("");
    test::wait_until([&] { return service.stats().callbacks_queued == 1; });
    service.resize(3);
    // Two round trips, one after the other: the resize is decided by then.
    for (int round = 0; round < 2; ++round) {
      service.broadcast("", {.channel = 1});
      test::wait_until([flushed = service.flush()] { return flushed.ready(); });
    }
    EXPECT(!called && service.size() == 2);
  }
  agree_on_first(service, agreement, 0, 0);
  EXPECT(called || service.rank() != 0);
}
