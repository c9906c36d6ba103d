// The service among the other things that a process does: starting and ending MPI, static objects,
// fork, signals and logging.

#include "runtime/helpers.hpp"
#include "support/scenario.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

using namespace skipring;
using namespace test;

namespace {

Thrown thrown_by_constructor() {
  return thrown_by([] { const Service service(MPI_COMM_WORLD); });
}

void start_mpi() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  require_world_size();
}

void use(Service& service) {
  service.broadcast("hello");
  EXPECT(service.submit_proposal("hello").get().approved());
  int count = 0;
  while (service.inbox().pop_until_quiet()) ++count;
  EXPECT(count == service.size() - 1);
}

Options with_judge() {
  return {.judge = [](const Proposal&) { return true; }};
}

std::atomic<pid_t> handler_thread = 0;

}  // namespace

SCENARIO(mpi_not_running) {
  const Thrown before = thrown_by_constructor();
  EXPECT(before.kind_name == "thread_level" && contains(before.text, "Environment"));
  {
    const Environment mpi;
    require_world_size();
    Service service(MPI_COMM_WORLD);
    use(service);
  }
  EXPECT(contains(thrown_by_constructor().text, "inalize"));
  EXPECT(contains(thrown_by([] { const Environment again; }).text, "inalize"));
}

SCENARIO(thread_level_too_low) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  require_world_size();
  const Thrown thrown = thrown_by_constructor();
  EXPECT(thrown.kind_name == "thread_level" && contains(thrown.text, "MPI_THREAD_MULTIPLE"));
  MPI_Finalize();
}

SCENARIO(environment_inside_own_mpi) {
  start_mpi();
  {
    const Environment mpi;
    Service service(MPI_COMM_WORLD);
    use(service);
  }
  EXPECT(allreduce(1) == size());
  MPI_Finalize();
}

SCENARIO(static_services_outlive_finalize) {
  start_mpi();
  const int ranks = size();
  static std::atomic<int> learnt = 0;
  const auto count = [](const Decision&) { ++learnt; };
  // A progress thread that spins beside a pending transfer is nearly always inside MPI.
  static Service first(MPI_COMM_WORLD, {.on_decision = count, .tuning = {.spin = true}});
  static Service second(MPI_COMM_WORLD, {.on_decision = count, .callback_threads = 0});
  first.broadcast(pattern(3 << 20, 0));
  const auto future = first.submit_proposal("");
  second.submit_proposal("");
  MPI_Finalize();

  EXPECT(learnt == 2 * ranks);
  EXPECT(future.get().approved());
  static const auto kept = drain(first.inbox());
  EXPECT(std::ssize(kept) == ranks - 1);
  EXPECT(thrown_by([] { first.broadcast("x"); }).kind_name == "closed");
}

SCENARIO(global_service_outlives_environment) {
  // Made before any of the library's own static objects, and so destroyed after them.
  static std::optional<Service> service;
  static std::optional<Message> kept;
  const Environment mpi(argc, argv);
  require_world_size();
  service.emplace(MPI_COMM_WORLD, with_judge());
  use(*service);
  service->send((rank() + 1) % size(), pattern(5000, 0));
  kept = service->inbox().pop();
  service->broadcast("never read");
}

SCENARIO(spdlog_shutdown) {
  const Environment mpi(argc, argv);
  require_world_size();
  {
    Service service(MPI_COMM_WORLD);
    shut_spdlog_down();
    use(service);
  }
  Service service(MPI_COMM_WORLD);
  use(service);
  shut_spdlog_down();
}

SCENARIO(forked_child_exits) {
  const Environment mpi(argc, argv);
  require_world_size();
  static std::optional<Service> service;
  service.emplace(MPI_COMM_WORLD, with_judge());
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 200; ++i) service->submit_proposal("in flight");
    const pid_t child = fork();
    if (child == 0) std::exit(7);  // runs the service's destructor
    int status = 0;
    EXPECT(waitpid(child, &status, 0) == child);
    EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == 7);
    use(*service);
  }
  service.reset();
}

SCENARIO(signals_avoid_library_threads) {
  // MPI's own threads inherit this mask; the library's are started without it.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR2);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const Environment mpi(argc, argv);
  require_world_size();
  struct sigaction action{};
  action.sa_handler = [](int) { handler_thread = static_cast<int>(syscall(SYS_gettid)); };
  sigaction(SIGUSR2, &action, nullptr);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);

  Journal log;
  Options options = with_judge();
  options.callback_threads = 3;
  options.log_sink = sink_into(log);
  // Its callback threads take this thread's mask. The progress thread starts without one.
  const Service first(MPI_COMM_WORLD, {.callback_threads = 0});
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Service service(MPI_COMM_WORLD, options);
  use(service);

  // Now only a thread of the library could take the signal.
  kill(getpid(), SIGUSR2);
  use(service);
  EXPECT(handler_thread == 0);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  wait_until([] { return handler_thread == syscall(SYS_gettid); });

  // Nor does a signal end a wait early.
  const std::jthread pest([waiter = pthread_self()](const std::stop_token& stop) {
    wait_until([&] { return pthread_kill(waiter, SIGUSR2) != 0 || stop.stop_requested(); });
  });
  for (int round = 0; round < 10; ++round) use(service);
}

SCENARIO(out_of_communicators) {
  const Environment mpi(argc, argv);
  require_world_size();
  std::optional<Service> early(std::in_place, MPI_COMM_WORLD);
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &parent);
  MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
  std::vector<MPI_Comm> taken;
  for (MPI_Comm comm{}; MPI_Comm_dup(parent, &comm) == MPI_SUCCESS;) {
    taken.push_back(comm);
    if (taken.size() > 5000) {
      say("skipped: this MPI has more communicators than the test can take");
      MPI_Abort(MPI_COMM_WORLD, 77);
    }
  }

  // Each one given back lets the constructor get a step further.
  Thrown thrown = thrown_by_constructor();
  EXPECT(thrown.kind_name == "mpi_failure");
  for (int freed = 0; thrown.kind_name != "nothing"; ++freed) {
    EXPECT(thrown.kind_name == "mpi_failure" && contains(thrown.text, "communicator"));
    EXPECT(freed < 10);
    MPI_Comm_free(&taken.back());
    taken.pop_back();
    thrown = thrown_by_constructor();
  }
  use(*early);
  MPI_Errhandler handler{};
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  EXPECT(handler == MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
  for (auto& comm : taken) MPI_Comm_free(&comm);
  MPI_Comm_free(&parent);
}

SCENARIO(exception_unwinds_environment) {
  try {
    const Environment mpi(argc, argv);
    require_world_size();
    if (rank() == 1) throw std::runtime_error("only here");
    barrier();
  } catch (const std::runtime_error&) {
    EXPECT(!"the job goes on after the Environment");
  }
}

// A thread plays a process manager that is slow to pass standard error on.
SCENARIO(abort_waits_for_its_reason) {
  const Environment mpi(argc, argv);
  require_world_size();
  std::array<int, 2> ends{};
  EXPECT(pipe(ends.data()) == 0 && dup2(ends[1], STDERR_FILENO) == STDERR_FILENO);
  std::thread([source = ends[0]] {
    pollfd waiting{source, POLLIN, 0};
    EXPECT(poll(&waiting, 1, -1) == 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    say("the reason is still there");
    for (char byte = 0; read(source, &byte, 1) == 1;) {
    }
  }).detach();
  try {
    const Environment inner;
    throw std::runtime_error("unwinds it");
  } catch (const std::runtime_error&) {
    EXPECT(!"the job goes on after the Environment");
  }
}

SCENARIO(failure_never_seen) {
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD, {.on_view = [](const View&) {
                    if (Service::current().rank() == 1)
                      throw std::runtime_error("lost in a callback");
                  }});
}

SCENARIO(failure_swallowed_by_callbacks) {
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD, {.on_decision = [](const Decision&) {
                    throw std::runtime_error("lost in a continuation");
                  }});
  const Hold open = service.hold();
  std::atomic<bool> continued = false;
  service.quiesce().then([&](const Future<void>& failed) {
    continued = true;
    failed.get();
  });
  barrier();
  if (rank() == 0) service.submit_proposal("");
  wait_until([&] { return continued.load(); });
}

SCENARIO(unwinding_after_another_ranks_failure) {
  const Environment mpi(argc, argv);
  require_world_size();
  try {
    std::atomic<bool> failed = false;
    Service service(MPI_COMM_WORLD);
    if (rank() != 0) service.quiesce().then([&](const Future<void>&) { failed = true; });
    barrier();
    if (rank() != 0) wait_until([&] { return failed.load(); });
    throw std::runtime_error("on every rank");
  } catch (const std::runtime_error& error) {
    EXPECT(std::string_view(error.what()) == "on every rank");
  }
}

SCENARIO(no_memory_for_a_message) {
  constexpr std::size_t size_bytes = 300 << 20;
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD);
  service.quiesce().get();
  if (rank() == 1) {
    const rlim_t most = process_status("VmSize") * 1024 + size_bytes / 2;
    const rlimit limit{most, most};
    EXPECT(setrlimit(RLIMIT_AS, &limit) == 0);
  }
  barrier();
  if (rank() == 0) service.broadcast(std::vector<std::byte>(size_bytes));
  const Thrown thrown = thrown_by([&] { service.shutdown(); });
  EXPECT(thrown.kind_name == "aborted" && contains(thrown.text, "rank 1: it has no memory"));
}

SCENARIO(failure_seen_by_all) {
  const Environment mpi(argc, argv);
  require_world_size();
  const Thrown thrown = thrown_by([] {
    Service service(MPI_COMM_WORLD, {.on_decision = [](const Decision&) {
                      if (Service::current().rank() == 1) throw std::runtime_error("handled");
                    }});
    service.submit_proposal("");
    service.shutdown();
  });
  EXPECT(thrown.kind_name == "aborted");
}

SCENARIO(plain_use) {
  const Environment mpi(argc, argv);
  require_world_size();
  const Thrown thrown = thrown_by([] {
    Service service(MPI_COMM_WORLD, with_judge());
    use(service);
  });
  if (rank() == 0) say("threw " + thrown.kind_name + ": " + thrown.text);
}
