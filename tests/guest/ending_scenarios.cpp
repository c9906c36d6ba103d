// A rank that gives up while its peer waits in MPI, and a service that its own code destroys.

#include "runtime/helpers.hpp"
#include "support/scenario.hpp"

#include <skipring/skipring.h>

#include <cstdio>
#include <thread>

using namespace skipring;
using namespace test;

namespace {

std::optional<Service> global_service;

/// Shows that an exit still runs the program's destructors, those after the service's too, and
/// flushes its streams.
struct LastWords {
  bool wanted = false;
  ~LastWords() {
    if (wanted) std::printf("the last words of rank 1");
  }
};
[[gnu::init_priority(1000)]] LastWords last_words;

void start_mpi() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  require_world_size();
}

void start_static_environment() {
  static const Environment mpi;
  require_world_size();
}

Service& function_static(Options options) {
  static Service service(MPI_COMM_WORLD, std::move(options));
  return service;
}

[[noreturn]] void wait_in_vain() {
  barrier();
  EXPECT(!"the barrier ended without rank 1");
  std::abort();
}

}  // namespace

// Arguments: where the service lives, who exits, and the status.
SCENARIO(one_rank_exits) {
  const std::string home = argv[2], who = argv[3];
  const int status = std::stoi(argv[4]);
  if (home == "environment") {
    start_static_environment();
  } else {
    start_mpi();
  }
  const bool exits = rank() == 1;
  last_words.wanted = exits;
  Options options{.judge = [=](const Proposal&) {
    if (exits) std::exit(status);
    return true;
  }};
  if (who == "executor")
    options.executor = [](Task task) { std::thread(std::move(task)).detach(); };
  if (home == "guard") {
    static const std::shared_ptr<void> guard(nullptr, [](void*) { MPI_Finalize(); });
    static Service* const never_destroyed = new Service(MPI_COMM_WORLD);
    EXPECT(never_destroyed->size() == 2);
    last_words.wanted = false;
  }
  std::optional<Service> local;
  Service& service = home == "global"  ? global_service.emplace(MPI_COMM_WORLD, options)
                     : home == "local" ? local.emplace(MPI_COMM_WORLD, options)
                                       : function_static(options);
  barrier();

  if (who == "judge" || who == "executor") {
    if (exits) service.submit_proposal("").get();
  } else if (exits) {
    if (who == "thread") std::thread([=] { std::exit(status); }).join();
    std::exit(status);
  }
  wait_in_vain();
}

SCENARIO(exit_with_only_an_environment) {
  start_static_environment();
  if (rank() == 1) std::exit(3);
  wait_in_vain();
}

SCENARIO(exit_without_failure) {
  start_static_environment();
  static std::atomic<int> learnt = 0;
  static const std::shared_ptr<void> after_the_service(
      nullptr, [](void*) { say("learnt " + std::to_string(learnt)); });
  function_static({.on_decision = [](const Decision&) { ++learnt; }}).submit_proposal("");
  std::exit(0);
}

SCENARIO(exit_is_a_death) {
  start_static_environment();
  static std::atomic<std::size_t> members = 0;
  Service& service =
      function_static({.survive_failures = true,
                       .on_view = [](const View& view) { members = view.members.size(); },
                       .tuning = {.failure_timeout = std::chrono::seconds(2)}});
  if (service.rank() == 1) std::exit(3);
  wait_until([] { return members == 2; });
  EXPECT(service.submit_proposal("").get().approved());
  say("the others went on");
}

SCENARIO(abort_job) {
  const std::string who = argv[2];
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD, {.on_decision = [](const Decision&) {
                    if (Service::current().rank() == 1) abort_job("no {input} %s", 0);
                  }});
  if (rank() != 1) wait_in_vain();
  if (who == "callback") service.submit_proposal("").get();
  if (who == "c") skipring_abort_job("no {input} %s", 5);
  abort_job("no {input} %s", 4);
}

SCENARIO(mpi_abort) {
  start_mpi();
  function_static({});
  MPI_Abort(MPI_COMM_WORLD, 6);
}

// The argument says what holds the last reference.
SCENARIO(destroyed_by_its_own) {
  const std::string who = argv[2];
  const Environment mpi(argc, argv);
  require_world_size();
  Gate released;
  std::shared_ptr<Service> service;
  Options options{.judge = [&](const Proposal&) {
    released.pass();
    return true;
  }};
  if (who == "no_threads" || who == "nested") options.callback_threads = 0;
  if (who == "pool") options.executor = [](Task task) { std::thread(std::move(task)).detach(); };
  if (who == "executor") {
    options.executor = [&](const Task&) {
      released.pass();
      service.reset();
    };
  }
  service = std::make_shared<Service>(MPI_COMM_WORLD, options);
  Service& plain = *service;

  if (who == "prepare") {
    std::vector<int> values{1};
    Collectives(plain).allreduce(std::span(values), Op::sum, [&] { service.reset(); });
  } else if (who == "nested") {
    Service inner(MPI_COMM_WORLD, {.on_decision = [&](const Decision&) { service.reset(); },
                                   .callback_threads = 0});
    inner.submit_proposal("");
    plain.flush().then([&](const auto&) { wait_until([&] { return inner.run_callbacks() > 0; }); });
    wait_until([&] { return plain.run_callbacks() > 0; });
  } else if (who == "executor") {
    plain.submit_proposal("");
  } else {
    plain.submit_proposal("").then([last = std::move(service)](const auto&) {});
  }
  released.open();
  wait_until([&] { return who == "no_threads" && plain.run_callbacks() > 100; });
}

SCENARIO(late_continuation_holds_the_service) {
  const Environment mpi(argc, argv);
  require_world_size();
  auto service = std::make_shared<Service>(MPI_COMM_WORLD);
  const std::weak_ptr<Service> watch = service;
  const auto future = service->flush();
  service->shutdown();
  future.then([last = std::move(service)](const auto&) {});
  EXPECT(watch.expired());
}

SCENARIO(c_executor_ends_its_service) {
  const Environment mpi(argc, argv);
  require_world_size();
  static skipring_service* service = nullptr;
  static std::atomic<int> refusals = 0;
  skipring_options options = skipring_default_options();
  options.on_decision = [](const skipring_decision*, void*) {};
  options.executor = [](skipring_task* task, void*) {
    for (const auto end : {skipring_service_destroy, skipring_service_abort, skipring_shutdown}) {
      if (end(service) == SKIPRING_WOULD_DEADLOCK) ++refusals;
    }
    skipring_task_run(task);
  };
  EXPECT(skipring_service_create(MPI_COMM_WORLD, &options, &service) == SKIPRING_OK);
  EXPECT(skipring_submit_proposal(service, nullptr, 0, nullptr, nullptr) == SKIPRING_OK);
  EXPECT(skipring_service_destroy(service) == SKIPRING_OK);
  EXPECT(refusals == 3);
}
