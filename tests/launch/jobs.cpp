// Jobs of three ranks that speak to the launcher as the library does, and die as told.
#include "support/scenario.hpp"
#include "transport/mpi.hpp"
#include "transport/process_manager.hpp"
#include "transport/survival/launcher.hpp"

#include <skipring/skipring.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

namespace {

using skipring::transport::Standing;
using skipring::transport::tell_launcher;

void start_job(bool survive) {
  MPI_Init(nullptr, nullptr);
  test::require_world_size();
  EXPECT(skipring::transport::launched_to_survive());
  if (survive) {
    skipring::transport::prepare_survival();
    tell_launcher(Standing::survive);
  }
  test::barrier();
}

// Rank 0 raises `signal`. The others get on only after that, and then talk to each other.
void lose_first_rank(int signal) {
  const int rank = test::rank();
  const auto victim = static_cast<pid_t>(test::allgather(getpid()).front());
  if (rank == 0) {
    test::await_signal(1);
    test::await_signal(2);
    std::raise(signal);
  }
  test::signal_rank(0);
  if (signal != SIGSTOP) test::wait_until([&] { return kill(victim, 0) != 0; });
  test::signal_rank(3 - rank);
  test::await_signal(3 - rank);
}

int gathers_until_signal = -1;
int gather_signal = SIGSTOP;

}  // namespace

int MPI_Iallgather(const void* value, int count, MPI_Datatype type, void* values, int each,
                   MPI_Datatype their_type, MPI_Comm comm, MPI_Request* request) {
  if (gathers_until_signal-- == 0) std::raise(gather_signal);
  return PMPI_Iallgather(value, count, type, values, each, their_type, comm, request);
}

SCENARIO(plain) {
  start_job(false);
  skipring::transport::finalize_mpi();
}

SCENARIO(death_without_survival) {
  start_job(false);
  if (test::rank() == 1) std::raise(SIGKILL);
  pause();
}

SCENARIO(death) {
  start_job(true);
  lose_first_rank(SIGKILL);
  test::say("survivor " + std::to_string(test::rank()));
  tell_launcher(Standing::finished);
}

SCENARIO(crash) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  start_job(true);
  lose_first_rank(SIGABRT);
  test::say("survivor " + std::to_string(test::rank()));
  tell_launcher(Standing::finished);
}

// Rank 0 makes its call only when the others are gone, and MPI has had many turns to learn of it.
SCENARIO(late_call) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  const std::vector<std::int64_t> parents = test::allgather(getppid());
  skipring::Service(MPI_COMM_WORLD, {.survive_failures = true}).shutdown();
  // Hydra reaps no parent until all have ended. A zombie has a process id, but no program.
  const std::string program = "/proc/" + std::to_string(parents[1]) + "/exe";
  for (int turns = 0; test::rank() == 0 && turns < 100;) {
    int found = 0;
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    if (access(program.c_str(), F_OK) != 0) ++turns;
    usleep(1000);
  }
  int own = test::rank();
  std::array<int, 3> all{};
  MPI_Gather(&own, 1, MPI_INT, all.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (own == 0) test::say("the sum is " + std::to_string(all[1] + all[2]));
}

SCENARIO(nodes) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  const auto comm = skipring::transport::Communicator::duplicate(MPI_COMM_WORLD);
  test::say("rank " + std::to_string(comm.rank()) + " is on node " +
            std::to_string(comm.find_node(MPI_COMM_WORLD)));
}

SCENARIO(death_and_no_finish) {
  start_job(true);
  lose_first_rank(SIGKILL);
}

SCENARIO(stop) {
  start_job(true);
  lose_first_rank(SIGSTOP);
  tell_launcher(Standing::finished);
}

SCENARIO(abort) {
  start_job(true);
  if (test::rank() == 1) MPI_Abort(MPI_COMM_WORLD, 5);
  pause();
}

// After the first of the constructor's gathers, the launcher hides what becomes of a rank.
SCENARIO(silence_in_the_constructor) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  if (test::rank() == 1) gathers_until_signal = 1;
  const skipring::Service service(
      MPI_COMM_WORLD,
      {.survive_failures = true, .tuning = {.failure_timeout = std::chrono::milliseconds(50)}});
  EXPECT(!"the constructor returns");
}

SCENARIO(death_in_a_later_constructor) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  const skipring::Service first(MPI_COMM_WORLD, {.survive_failures = true});
  gather_signal = SIGKILL;
  if (test::rank() == 1) gathers_until_signal = 0;
  const skipring::Service second(MPI_COMM_WORLD);
  EXPECT(!"the constructor returns");
}

SCENARIO(exclusion_while_fragile) {
  start_job(true);
  std::optional<skipring::transport::Fragility> spawning;
  if (test::rank() == 0) {
    spawning.emplace();
    tell_launcher(Standing::excluded);
  }
  lose_first_rank(SIGKILL);
  tell_launcher(Standing::finished);
}
