// Step agreements in jobs whose members change.
#include <skipring/skipring.hpp>

#include "support/scenario.hpp"

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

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

/// Returns once none of its threads runs.
void stop_process(pid_t process) {
  EXPECT(kill(process, SIGSTOP) == 0);
  const std::string threads = "/proc/" + std::to_string(process) + "/task";
  for (const auto& thread : std::filesystem::directory_iterator(threads)) {
    test::wait_until([&] {
      std::ifstream file(thread.path() / "stat");
      std::string stat;
      return !std::getline(file, stat) || stat.find(") T ") != std::string::npos;
    });
  }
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

// The resize waits for a callback that only the stepping thread can run. So does the step, because
// rank 1 is stopped until then. It may be agreed on in either view, so the new rank expects none.
SCENARIO(growth_without_callback_threads) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  bool called = false;
  const auto peer = static_cast<pid_t>(test::allgather(getpid()).at(1));
  const auto resume_peer = [&](const skipring::Decision&) {
    called = true;
    if (getpid() != peer) EXPECT(kill(peer, SIGCONT) == 0);
  };
  skipring::Service service(MPI_COMM_WORLD,
                            {.on_decision = resume_peer, .callback_threads = 0, .spares = 1});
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
    stop_process(peer);
  }
  if (service.rank() < 2) agree_on_first(service, agreement, 0, 0);
  EXPECT(called || service.rank() != 0);
  service.shutdown();
  EXPECT(service.size() == 3);
}
