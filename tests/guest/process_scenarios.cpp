// Threads, their limits, and child processes.

#include "runtime/helpers.hpp"
#include "support/scenario.hpp"

#include <skipring/skipring.h>

#include <pthread.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

namespace {

constexpr std::size_t beyond_any_address_space = std::size_t{1} << 60;

void in_a_callback(const Task& task) {
  Service service(MPI_COMM_WORLD);
  service.flush().then([&](const auto&) { task(); });
  service.shutdown();
}

int status_of(pid_t child) {
  int status = 0;
  EXPECT(waitpid(child, &status, 0) == child);
  return status;
}

void limit_stack(rlim_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  if (limit.rlim_max != RLIM_INFINITY) {
    say("skipped: the stack has a hard limit");
    MPI_Abort(MPI_COMM_WORLD, 77);
  }
  limit.rlim_cur = bytes;
  EXPECT(setrlimit(RLIMIT_STACK, &limit) == 0);
}

void set_default_stack(std::size_t bytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  EXPECT(pthread_setattr_default_np(&attributes) == 0);
  pthread_attr_destroy(&attributes);
}

void expect_refusal(const Options& options, const std::string& kind, const std::string& cause) {
  const Thrown thrown = thrown_by([&] { const Service service(MPI_COMM_WORLD, options); });
  say(thrown.kind_name + ": " + thrown.text);
  EXPECT(thrown.kind_name == kind);
  EXPECT(contains(thrown.text, "rank 1 could not") && contains(thrown.text, cause));
}

}  // namespace

SCENARIO(child_of_a_callback_hears_signals) {
  const Environment mpi(argc, argv);
  require_world_size();
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, SIGUSR1);
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
  int status = 0;
  in_a_callback([&] {
    std::string name = "sleep", seconds = "20";
    const std::array<char*, 3> words{name.data(), seconds.data(), nullptr};
    pid_t child = 0;
    EXPECT(posix_spawnp(&child, words[0], nullptr, nullptr, words.data(), environ) == 0);
    kill(child, SIGUSR1);  // blocked, as on the constructing thread
    kill(child, SIGTERM);
    status = status_of(child);
  });
  EXPECT(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

SCENARIO(callback_stack) {
  constexpr std::size_t mib = 1 << 20;
  const Environment mpi(argc, argv);
  require_world_size();
  set_default_stack(2 * mib);  // as glibc does if a process starts without a limit
  for (const auto& [limit, least] : {std::pair<rlim_t, std::size_t>{RLIM_INFINITY, 256 * mib},
                                     {32 * mib, 32 * mib},
                                     {mib, 8 * mib}}) {
    limit_stack(limit);
    std::size_t bytes = 0;
    in_a_callback([&] {
      pthread_attr_t attributes;
      pthread_getattr_np(pthread_self(), &attributes);
      pthread_attr_getstacksize(&attributes, &bytes);
      pthread_attr_destroy(&attributes);
    });
    EXPECT(bytes >= least);
  }
}

SCENARIO(one_rank_cannot_construct) {
  const Environment mpi(argc, argv);
  require_world_size();
  const bool fails = rank() == 1;

  expect_refusal({.callback_threads = fails ? -7 : 1}, fails ? "invalid_argument" : "mismatch",
                 "callback_threads is -7");
  expect_refusal({.on_message = {{fails ? 256 : 0, [](const Message&) {}}}},
                 fails ? "invalid_argument" : "mismatch", "on_message is 256");

  limit_stack(fails ? beyond_any_address_space : 8 << 20);
  expect_refusal({}, "aborted", "\"skipring-call\" cannot start");
  limit_stack(8 << 20);

  if (fails) set_default_stack(beyond_any_address_space);
  expect_refusal({}, "aborted", "\"skipring\" cannot start");
  set_default_stack(8 << 20);

  skipring_options options = skipring_default_options();
  if (fails) options.struct_size = 1;
  skipring_service* handle = nullptr;
  EXPECT(skipring_service_create(MPI_COMM_WORLD, &options, &handle) ==
         (fails ? SKIPRING_INVALID_ARGUMENT : SKIPRING_MISMATCH));
  EXPECT(contains(skipring_last_error(), "rank 1") &&
         contains(skipring_last_error(), "struct_size"));

  Service service(MPI_COMM_WORLD);
  EXPECT(service.submit_proposal("").get().approved());
}

SCENARIO(new_process_cannot_construct) {
  const Environment mpi(argc, argv);
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  if (parent == MPI_COMM_NULL) {
    require_world_size();
  } else {
    set_default_stack(beyond_any_address_space);
  }
  Service service(MPI_COMM_WORLD);
  const Thrown thrown = thrown_by([&] { service.resize(2).get(); });
  say(thrown.text);
  if (thrown.kind_name == "unsupported") MPI_Abort(MPI_COMM_WORLD, 77);  // this MPI cannot spawn
  EXPECT(contains(thrown.text, "\"skipring\" cannot start"));
  EXPECT(service.size() == 1 && service.submit_proposal("").get().approved());
}

SCENARIO(calls_in_a_forked_child) {
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD, {.keep_decisions = true});
  Collectives collectives(service);
  StepAgreement agreement(service);
  std::optional<Hold> hold = service.hold();
  const Future<void> never = service.quiesce();
  Inbox<Message>& inbox = service.inbox(1);
  const std::vector<std::byte> large = pattern(3000, 0);
  std::array<Message, 2> some;
  const std::vector<Task> calls{
      [&] { service.broadcast(large); },
      [&] { service.send(0, large); },
      [&] { (void)service.try_broadcast(large); },
      [&] { service.submit_proposal(large); },
      [&] { (void)service.flush(); },
      [&] { (void)service.hold(); },
      [&] { (void)service.quiesce(); },
      [&] { service.inbox(2); },
      [&] { service.decisions().pop(); },
      [&] { service.run_callbacks(); },
      [&] { service.view(); },
      [&] { service.stats(); },
      [&] { service.resize(1); },
      [&] { service.make_comm(); },
      [&] { service.shutdown(); },
      [&] { inbox.try_pop(); },
      [&] { inbox.try_pop_bulk(some); },
      [&] { inbox.pop_for(1h); },
      [&] { inbox.pop_until_quiet(); },
      [&] { never.ready(); },
      [&] { never.wait_for(0s); },
      [&] { never.get(); },
      [&] { never.then([](const auto&) {}); },
      [&] { collectives.load_checkpoint(); },
      [&] { Collectives{service}; },
      [&] { StepAgreement{service}; },
      [&] { agreement.request(), (void)agreement.reached(0); },
  };
  {
    // It holds the library's locks for much of the time.
    const std::jthread rival([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const Payload payload(large);
        service.view();
        service.stats();
      }
    });
    for (int round = 0; round < 100; ++round) {
      const pid_t child = fork();
      if (child == 0) {
        for (const Task& call : calls) {
          const Thrown thrown = thrown_by(call);
          EXPECT(thrown.kind_name == "closed" && contains(thrown.text, "forked"));
        }
        hold.reset();
        _exit(0);
      }
      EXPECT(status_of(child) == 0);
    }
  }
  hold.reset();
  never.get();
}

SCENARIO(forked_child_returns_from_a_callback) {
  const Environment mpi(argc, argv);
  require_world_size();
  int status = 0;
  in_a_callback([&] {
    if (const pid_t child = fork(); child != 0) status = status_of(child);
  });
  EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == 1);
}
