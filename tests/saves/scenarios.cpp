// D1 to D3 for whole programs, whose ranks are killed. Each takes the directory as its argument.
#include "program.hpp"
#include "support/scenario.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace {

using namespace std::chrono_literals;
using test::saves::Program;

void report(const Program::Outcome& outcome) {
  EXPECT(outcome.is_exact);
  test::say("exact from round " + std::to_string(outcome.first_round));
}

}  // namespace

// Further arguments: whether there are local parts, and the moment at which all ranks are killed,
// as a number of rank 0's jobs (0: before the service, -1: never) and then microseconds.
SCENARIO(killed_outright) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  int jobs_left = test::rank() == 0 ? std::stoi(argv[4]) : -1;
  static std::atomic<bool> is_killing = false;
  const auto kill_soon = [pids = test::allgather(getpid()),
                          delay = std::chrono::microseconds(std::stoi(argv[5]))] {
    std::thread([=] {
      test::say("killing");
      std::this_thread::sleep_for(delay);
      // No rank may see another die, and report that as a refusal.
      is_killing = true;
      for (const auto pid : std::span(pids).subspan(1)) kill(static_cast<pid_t>(pid), SIGSTOP);
      for (auto pid = pids.rbegin(); pid != pids.rend(); ++pid)
        kill(static_cast<pid_t>(*pid), SIGKILL);
    }).detach();
  };
  const bool is_armed_at_once = jobs_left == 0;
  if (is_armed_at_once) kill_soon();

  const auto in_job = [&](auto, auto&) {
    if (--jobs_left == 0) kill_soon();
    std::this_thread::sleep_for(300us);
  };
  try {
    skipring::Service service(MPI_COMM_WORLD,
                              {.tuning = {.save_interval = 1ms}, .save_directory = argv[2]});
    report(Program{.has_locals = argv[3][0] == '1', .in_job = in_job}.run(service));
  } catch (const skipring::Error& error) {
    if (!is_killing) test::say(std::string("refused: ") + error.what());
  }
  // The other ranks must still be there to be killed.
  while (test::rank() == 0 && std::stoi(argv[4]) >= 0 && jobs_left <= 0) pause();
  test::barrier();
}

// Makes what version-1/ holds, on 2 ranks. A new version of the format gets a folder of its own.
SCENARIO(write_sample) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  skipring::Service service(MPI_COMM_WORLD, {.save_directory = argv[2]});
  int jobs = 0;
  const auto in_job = [&](std::uint64_t round, skipring::Stop& stop) {
    if (round == 1 && ++jobs == 20) stop.request();
    std::this_thread::sleep_for(1ms);
  };
  EXPECT(Program{.has_locals = true, .in_job = in_job}.run(service).was_stopped);
}

// The first rank dies in the first round, and a spare takes its place. Later the job is stopped.
SCENARIO(saves_after_a_death) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  const bool is_victim = test::rank() == 0;
  skipring::Service service(MPI_COMM_WORLD, {.survive_failures = true,
                                             .spares = 1,
                                             .tuning = {.save_interval = 2ms},
                                             .save_directory = argv[2]});
  const auto may_die = [&] {
    if (is_victim) std::raise(SIGKILL);
  };
  const auto in_job = [&](std::uint64_t round, skipring::Stop& stop) {
    may_die();
    if (round == 2) stop.request();
  };
  // The others may take all its jobs.
  const Program program{.has_locals = true, .in_job = in_job, .after_run = may_die};
  EXPECT(program.run(service).was_stopped);
  service.shutdown();
  EXPECT(service.view().epoch > 0);
  test::say("stopped after a death");
}
