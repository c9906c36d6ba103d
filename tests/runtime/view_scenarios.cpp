// V1 to V6. The processes are killed and stopped with real signals.

#include "runtime/replica.hpp"
#include "support/scenario.hpp"

#include <unistd.h>

#include <csignal>
#include <thread>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

namespace {

Options surviving(int spares) { return {.survive_failures = true, .spares = spares}; }

/// Short, so that a stopped rank is soon excluded.
Options impatient() { return {.survive_failures = true, .tuning = {.failure_timeout = 1s}}; }

/// Makes this process die at "start", in "judge", "save" or "load", in a "view" after the first, or
/// on the approval with a given number.
void plan_death(Replica::Hooks& hooks, const std::string& moment) {
  const Task die = [] { raise(SIGKILL); };
  if (moment == "judge") {
    hooks.judge = die;
  } else if (moment == "save") {
    hooks.save_state = die;
  } else if (moment == "load") {
    hooks.load_state = die;
  } else if (moment == "start" || moment == "view") {
    hooks.on_view = [=](const View& view) {
      if (moment == "start" || view.epoch > 0) die();
    };
  } else {
    hooks.on_decision = [=, sequence = std::stoul(moment)](const Decision& decision) {
      if (decision.approved() && decision.sequence() >= sequence) die();
    };
  }
}

std::vector<std::int64_t> process_ids() { return allgather(getpid()); }

void signal_process(std::int64_t id, int signal) {
  EXPECT(kill(static_cast<pid_t>(id), signal) == 0);
}

/// What a rank does that a resize removes: it works until it is told that it is out.
bool works_until_closed(Replica& replica, const std::function<bool()>& done) {
  const Thrown thrown = thrown_by([&] { replica.work_until(done); });
  if (thrown.kind_name == "nothing") return false;
  EXPECT(thrown.kind_name == "closed");
  while (const auto message = replica.service().inbox().pop()) EXPECT(number_of(*message) >= 0);
  EXPECT(replica.service().rank() > replica.service().view().members.back());
  return true;
}

}  // namespace

// Arguments: the number of spares, then PROCESS:MOMENT for each death.
SCENARIO(deaths) {
  const Environment mpi(argc, argv);
  Replica::Hooks hooks;
  for (int i = 3; i < argc; ++i) {
    const std::string death = argv[i];
    if (std::stoi(death) == rank()) plan_death(hooks, death.substr(death.find(':') + 1));
  }
  Replica replica(surviving(std::stoi(argv[2])), hooks);
  replica.work_until([&] { return replica.ledger().departures == argc - 3; });

  Service& service = replica.service();
  const View view = service.view();
  for (int to = 0; to < service.size(); ++to) {
    const bool is_member = std::ranges::binary_search(view.members, to);
    const Thrown thrown = thrown_by([&] { service.send(to, "there?", {.channel = 1}); });
    EXPECT(thrown.kind_name == (is_member ? "nothing" : "rank_lost"));
  }
  replica.compare();
  EXPECT(drain(service.inbox(1)).size() == view.members.size());
}

// The others are waiting for the rank that dies: in quiesce, a quiet round, shutdown, or for room.
SCENARIO(death_ends_waits) {
  const Environment mpi(argc, argv);
  require_world_size();
  Options options = surviving(0);
  options.inbox_limit_bytes = 4096;
  options.tuning.window_bytes = 4096;
  Service service(MPI_COMM_WORLD, options);
  service.inbox(255).close();  // the channel of let_traffic_pass()
  const auto dies_now = [&](int victim) {
    if (service.rank() != victim) return;
    let_traffic_pass(service, 20);
    raise(SIGKILL);
  };
  dies_now(5);
  service.quiesce().get();
  dies_now(0);
  EXPECT(!service.inbox().pop_until_quiet());
  dies_now(3);
  for (int i = 0; i < 100; ++i) {
    if (service.rank() == 1) service.broadcast(numbered(i, 1000));
    if (service.rank() != 1) EXPECT(number_of(service.inbox().pop().value()) == i);
  }
  service.quiesce().get();
  dies_now(1);
  service.shutdown();
  say("ended with members " + listed(service.view().members));
}

SCENARIO(idle_spare_dies) {
  const Environment mpi(argc, argv);
  const auto ids = process_ids();
  std::atomic<bool> struck = false;
  Replica replica(surviving(2), {.on_decision = [&](const Decision& decision) {
                    if (rank() != 1 || decision.sequence() < 20 || struck.exchange(true)) return;
                    signal_process(ids[4], SIGKILL);
                    raise(SIGKILL);
                  }});
  replica.work_until([&] {
    return replica.joined() ||
           (replica.ledger().departures > 0 && replica.service().view().members.size() == 4);
  });
  replica.compare();
}

SCENARIO(unused_spares_exit) {
  const Environment mpi(argc, argv);
  Options options;
  options.survive_failures = argc > 2;
  options.spares = 2;
  Replica replica(options, {});
  EXPECT(!replica.joined());
  replica.work_until([] { return true; });
  replica.compare();
}

SCENARIO(stopped_then_resumed) {
  const Environment mpi(argc, argv);
  const auto ids = process_ids();
  const int victim = 2;
  Replica replica(impatient(), {});
  replica.work_until([] { return true; });
  if (rank() == victim) {
    raise(SIGSTOP);
    const Thrown thrown = thrown_by([&] { replica.work_until([] { return false; }); });
    say("the resumed rank got " + thrown.kind_name);
    return;
  }
  replica.work_until([&] { return replica.ledger().departures == 1; });
  if (rank() == 0) signal_process(ids[victim], SIGCONT);
  // Whatever it sends before it learns of its exclusion must change nothing.
  replica.work_until([&] { return kill(static_cast<pid_t>(ids[victim]), 0) != 0; });
  replica.compare();
}

// Arguments: the ranks that are stopped, all at once and for good.
SCENARIO(split) {
  const Environment mpi(argc, argv);
  require_world_size();
  std::vector<int> stopped;
  for (int i = 2; i < argc; ++i) stopped.push_back(std::stoi(argv[i]));
  Service service(MPI_COMM_WORLD, impatient());
  service.quiesce().get();
  barrier();  // a rank that stops must not still owe another the end of that quiesce
  if (std::ranges::binary_search(stopped, rank())) raise(SIGSTOP);
  const Thrown thrown = thrown_by([&] {
    service.quiesce().get();
    EXPECT(service.submit_proposal("").get().approved());
    say("went on with members " + listed(service.view().members));
  });
  say("rank " + std::to_string(service.rank()) + " got " + thrown.kind_name);
}

SCENARIO(slow_ranks_are_not_suspected) {
  const Environment mpi(argc, argv);
  require_world_size();
  Options options = impatient();
  options.judge = [me = rank()](const Proposal&) {
    if (me == 1) std::this_thread::sleep_for(2500ms);
    return true;
  };
  options.callback_threads = rank() == 2 ? 0 : 1;
  Service service(MPI_COMM_WORLD, options);
  if (rank() == 0) EXPECT(service.submit_proposal("").get().approved());
  if (rank() == 2) std::this_thread::sleep_for(2500ms);
  service.shutdown();
  EXPECT(service.view().epoch == 0);
}

SCENARIO(resize_under_traffic) {
  const Environment mpi(argc, argv);
  Replica replica({.spares = 10}, {});
  Service& service = replica.service();
  if (service.rank() == 1) {
    for (const int size : {7, 3, 8}) {
      const auto resized = service.resize(size);
      replica.work_until([&] { return resized.ready(); });
      EXPECT(std::ssize(resized.get().members) == size && service.size() == size);
      EXPECT(replica.ledger().epoch == resized.get().epoch);
    }
  }
  if (!works_until_closed(replica, [&] { return replica.ledger().epoch == 3; })) replica.compare();
}

SCENARIO(concurrent_resizes) {
  const Environment mpi(argc, argv);
  Replica replica({.spares = 5}, {});
  Service& service = replica.service();
  Future<View> resized;
  const int wanted = std::array{5, 3, 6}[service.rank() % 3];
  if (!replica.joined() && service.rank() < 3) resized = service.resize(wanted);
  if (works_until_closed(replica, [&] { return replica.ledger().epoch == 3; })) return;
  if (resized.valid()) EXPECT(std::ssize(resized.get().members) == wanted);
  replica.compare();
}

SCENARIO(death_during_resize) {
  const Environment mpi(argc, argv);
  Replica::Hooks hooks;
  if (rank() == 2) plan_death(hooks, "view");
  Replica replica(surviving(3), hooks);
  if (rank() == 1) EXPECT(replica.service().resize(5).get().members.size() == 5);
  replica.work_until([&] { return replica.ledger().departures == 1; });
  replica.compare();
}

SCENARIO(leavers_hand_over) {
  const Environment mpi(argc, argv);
  require_world_size();
  std::vector<View> views;
  std::vector<Message> handed_over;
  Service service(MPI_COMM_WORLD, {.on_view =
                                       [&](const View& view) {
                                         views.push_back(view);
                                         Service& self = Service::current();
                                         if (view.epoch == 1 && self.rank() < 2)
                                           handed_over = drain(self.inbox());
                                       },
                                   .hand_over =
                                       [](const View& next) {
                                         EXPECT(next.members == std::vector{0, 1});
                                         const int me = Service::current().rank();
                                         Service::current().send(me % 2, numbered(me, 3 << 20));
                                       }});
  const bool leaves = service.rank() >= 2;
  if (service.rank() == 3) {
    service.send(2, "last words");
    EXPECT(service.resize(2).get().left == std::vector{2, 3});
  }
  if (leaves) {
    if (service.rank() == 2) EXPECT(service.inbox().pop()->text() == "last words");
    EXPECT(!service.inbox().pop());
    EXPECT(thrown_by([&] { service.broadcast(""); }).kind_name == "closed");
  } else {
    wait_until([&] { return service.size() == 2; });
    EXPECT(thrown_by([&] { service.send(2, ""); }).kind_name != "nothing");
    EXPECT(service.submit_proposal("").get().approved());
  }
  service.shutdown();
  EXPECT(views.size() == 2 && views[1].left == std::vector{2, 3});
  EXPECT(leaves || number_of(handed_over.at(0)) == service.rank() + 2);
}

SCENARIO(closed_may_unwind_a_leaver) {
  const Environment mpi(argc, argv);
  require_world_size();
  std::atomic<bool> shrunk = false;
  const Thrown thrown = thrown_by([&] {
    Service service(MPI_COMM_WORLD,
                    {.on_view = [&](const View& view) { shrunk = view.epoch > 0; }});
    if (service.rank() == 0) {
      wait_until([&] { return shrunk.load(); });
      service.shutdown();
      return;
    }
    service.resize(1).then([](const Future<View>&) { Service::current().broadcast("too late"); });
    try {
      while (true) service.broadcast("");
    } catch (const Error&) {
      EXPECT(shrunk);
      throw;
    }
  });
  EXPECT(thrown.kind_name == (rank() == 0 ? "nothing" : "closed"));
}

// With an argument, the leavers are still in hand_over when they learn of the death.
SCENARIO(only_leavers_survive) {
  const bool lingers = argc > 2;
  const Environment mpi(argc, argv);
  require_world_size();
  const std::vector<std::int64_t> ids = process_ids();
  // The resize cannot end before this returns, so it loses the one rank that would have stayed.
  const auto hand_over = [&](const View&) {
    Service& service = Service::current();
    if (service.rank() == 2) signal_process(ids[0], SIGKILL);
    if (!lingers) return;
    wait_until(
        [&] { return thrown_by([&] { service.broadcast("", {1}); }).kind_name != "nothing"; });
  };
  Service service(MPI_COMM_WORLD, {.survive_failures = true, .hand_over = hand_over});
  if (service.rank() == 1) service.resize(1);
  say("got " + thrown_by([&] { service.inbox().pop(); }).kind_name);
}

// The death makes the ranks prepare for the resize again, while rank 3 is still in hand_over.
SCENARIO(death_during_hand_over) {
  const Environment mpi(argc, argv);
  require_world_size();
  const std::vector<std::int64_t> ids = process_ids();
  Gate may_send;
  const auto hand_over = [&](const View&) {
    Service& service = Service::current();
    if (service.rank() != 3) return;
    signal_process(ids[2], SIGKILL);
    may_send.pass();
    service.send(0, "the data");
  };
  Service service(MPI_COMM_WORLD, {.survive_failures = true, .hand_over = hand_over});
  if (service.rank() == 1) service.resize(2);
  if (service.rank() == 3) {
    wait_until([&] { return service.view().epoch == 1; });
    EXPECT(thrown_by([&] { let_traffic_pass(service, 50); }).kind_name == "nothing");
    may_send.open();
  }
  if (service.rank() == 0) say("got " + std::string(service.inbox().pop().value().text()));
  if (service.rank() >= 2) EXPECT(!service.inbox().pop());
}

// Rank 3 has no callback thread, and is done with callbacks when the ranks prepare again.
SCENARIO(death_after_hand_over) {
  const Environment mpi(argc, argv);
  require_world_size();
  const std::vector<std::int64_t> ids = process_ids();
  Options options = surviving(0);
  bool handed_over = false;
  options.callback_threads = rank() == 3 ? 0 : 1;
  options.hand_over = [&](const View&) {
    while (Service::current().rank() == 2) pause();
    handed_over = true;
  };
  Service service(MPI_COMM_WORLD, options);
  if (service.rank() == 1) service.resize(2);
  if (service.rank() == 3) {
    wait_until([&] {
      service.run_callbacks();
      return handed_over;
    });
    signal_process(ids[2], SIGKILL);
  }
  wait_until([&] { return service.size() == 2; });
  say("rank " + std::to_string(service.rank()) + " saw the shrink");
}

SCENARIO(make_comm_without_a_dead_rank) {
  const Environment mpi(argc, argv);
  require_world_size();
  const std::vector<std::int64_t> ids = process_ids();
  Service service(MPI_COMM_WORLD, surviving(0));
  service.quiesce().get();  // every constructor has returned
  if (service.rank() == 0) service.inbox().pop();
  // The others may begin in the view with rank 0, or already in the next.
  if (service.rank() == 1) signal_process(ids[0], SIGKILL);
  MPI_Comm comm = MPI_COMM_NULL;
  const Thrown thrown = thrown_by([&] { comm = service.make_comm(); });
  if (comm == MPI_COMM_NULL) {
    EXPECT(thrown.kind_name == "rank_lost");
    wait_until([&] { return service.view().epoch == 1; });
    comm = service.make_comm();
  }
  int size = 0;
  MPI_Comm_size(comm, &size);
  say("a communicator of " + std::to_string(size));
  MPI_Comm_free(&comm);
}

SCENARIO(death_beside_a_plain_service) {
  const Environment mpi(argc, argv);
  require_world_size();
  const Service survivor(MPI_COMM_WORLD, surviving(0));
  Service plain(MPI_COMM_WORLD);
  if (rank() == 1) raise(SIGKILL);
  plain.inbox().pop();
}

SCENARIO(death_after_a_plain_service) {
  const Environment mpi(argc, argv);
  require_world_size();
  std::optional<Service> plain(std::in_place, MPI_COMM_WORLD);
  Service service(MPI_COMM_WORLD, surviving(0));
  plain.reset();
  service.quiesce().get();
  if (rank() == 1) raise(SIGKILL);
  service.shutdown();
  say("ended with members " + listed(service.view().members));
}

// For an MPI that cannot spawn.
SCENARIO(resize_beyond_spares) {
  const Environment mpi(argc, argv);
  Replica replica({.spares = 1}, {});
  Service& service = replica.service();
  if (service.rank() == 0) {
    EXPECT(thrown_by([&] { service.resize(4).get(); }).kind_name == "unsupported");
    EXPECT(thrown_by([&] { service.resize(-1).get(); }).kind_name == "invalid_argument");
    EXPECT(service.size() == 2 && service.view().epoch == 0);
    EXPECT(service.resize(2).get().members.size() == 2);
    EXPECT(service.resize(3).get().joined == std::vector{2});
  }
  replica.work_until([&] { return service.size() == 3; });
  replica.compare();
}
