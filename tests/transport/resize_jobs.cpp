// Whole jobs that grow and shrink. Those that spawn are skipped on an MPI that cannot.
#include "support/scenario.hpp"
#include "transport/spawn/spawn.hpp"

#include <skipring/collectives.hpp>
#include <skipring/skipring.hpp>

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <map>
#include <mutex>

namespace {

using namespace skipring;

/// MPI, for the first processes and the spawned ones alike.
struct Job {
  Environment mpi;
  bool spawned = transport::awaits_joining();

  explicit Job(bool needs_spawning = true) {
    if (spawned) return;
    test::require_world_size();
    if (!needs_spawning || transport::can_spawn()) return;
    MPI_Finalize();
    std::exit(77);
  }
};

bool is_gone(std::int64_t pid) { return kill(static_cast<pid_t>(pid), 0) != 0; }

template <class Call>
std::optional<Error> error_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

bool says(const std::optional<Error>& error, const char* text) {
  return error && std::strstr(error->what(), text) != nullptr;
}

void await_epoch(const Service& service, std::uint64_t epoch) {
  test::wait_until([&] { return service.view().epoch >= epoch; });
}

std::vector<std::int64_t> gather_from_members(Service& service, std::int64_t value) {
  MPI_Comm comm = service.make_comm();
  EXPECT(test::rank(comm) == service.rank());
  auto values = test::allgather(value, comm);
  MPI_Comm_free(&comm);
  return values;
}

/// A table with a row for each process, which every member keeps writing to and talking about.
class BusyTable {
 public:
  explicit BusyTable(Options options)
      : service_(MPI_COMM_WORLD, with_callbacks(std::move(options))) {}

  /// Rank 0 resizes to each of `sizes` in turn, once every member has written in the view before.
  void run(const std::vector<int>& sizes, bool leavers_exit) {
    std::optional<Future<View>> resize;
    std::uint64_t asked = 0;
    while (service_.view().epoch < sizes.size() || writers_ < service_.size()) {
      if (!take_turn()) {
        while (const auto message = service_.inbox().pop()) read(*message);
        EXPECT(handed_over_);
        return;
      }
      if (service_.rank() != 0 || asked == sizes.size() || (resize && !resize->ready())) continue;
      if (resize) EXPECT(std::ssize(resize->get().members) == sizes[asked - 1]);
      if (writers_ < service_.size()) continue;
      if (leavers_exit && !std::ranges::all_of(departed_, is_gone)) continue;
      resize = service_.resize(sizes[asked++]);
    }
    say_last_word();
    service_.quiesce().get();
    read_inbox();
    EXPECT(heard_.empty());  // each that was heard at all was heard to its last word

    std::int64_t digest = 0;
    for (const auto& [pid, count] : table_) digest += pid * count;
    EXPECT(std::ranges::count(gather_from_members(service_, digest), digest) == sizes.back());
    if (service_.rank() != 0) return;
    test::say("rows " + std::to_string(table_.size()) + ", departed " +
              std::to_string(departed_.size()));
  }

 private:
  struct Word {
    std::int64_t pid;
    std::int64_t number;
    enum class Kind : std::int64_t { plain, last, parting } kind = Kind::plain;
  };

  Options with_callbacks(Options options) {
    options.on_decision = [this](const Decision& decision) {
      if (!decision.approved()) return;
      const auto word = decision.as<Word>();
      EXPECT(table_[word.pid]++ == word.number);
      ++written_in_view_[decision.origin()];
      if (written_in_view_[decision.origin()] == 3) ++writers_;
    };
    options.on_view = [this](const View&) {
      written_in_view_.clear();
      writers_ = 0;
    };
    options.save_state = [this] {
      std::vector<Word> rows;
      rows.reserve(table_.size());
      for (const auto& [pid, count] : table_) rows.push_back({pid, count});
      const auto bytes = std::as_bytes(std::span(rows));
      return std::vector(bytes.begin(), bytes.end());
    };
    options.load_state = [this](std::span<const std::byte> bytes) {
      for (Word row{}; !bytes.empty(); bytes = bytes.subspan(sizeof row)) {
        std::memcpy(&row, bytes.data(), sizeof row);
        table_[row.pid] = row.number;
      }
    };
    options.hand_over = [this](const View&) {
      const std::lock_guard lock(speaking_);
      Service::current().broadcast(Payload::of(Word{getpid(), spoken_, Word::Kind::parting}));
      handed_over_ = true;
    };
    return options;
  }

  /// Returns false once this rank has been removed.
  bool take_turn() {
    bool approved = false;
    const auto error = error_of([&] {
      for (int i = 0; i < 5; ++i) {
        const std::lock_guard lock(speaking_);
        if (!handed_over_) service_.broadcast(Payload::of(Word{getpid(), spoken_++}));
      }
      approved = service_.submit_proposal(Payload::of(Word{getpid(), written_++})).get().approved();
    });
    EXPECT(!error || error->code() == Errc::closed);
    read_inbox();
    return approved;
  }

  void say_last_word() {
    service_.broadcast(Payload::of(Word{getpid(), spoken_, Word::Kind::last}));
  }

  void read_inbox() {
    while (const auto message = service_.inbox().try_pop()) read(*message);
  }

  // A rank that joins hears the others from the middle on; rank 0 hears everything.
  void read(const Message& message) {
    const auto word = message.as<Word>();
    const bool from_start = service_.rank() == 0;
    EXPECT(heard_.try_emplace(word.pid, from_start ? 0 : word.number).first->second++ ==
           word.number);
    if (word.kind != Word::Kind::plain) heard_.erase(word.pid);
    if (word.kind == Word::Kind::parting) departed_.push_back(word.pid);
  }

  std::map<std::int64_t, std::int64_t> table_;
  std::map<int, int> written_in_view_;
  std::atomic<int> writers_ = 0;
  std::mutex speaking_;
  bool handed_over_ = false;
  std::int64_t spoken_ = 0;
  std::int64_t written_ = 0;
  std::map<std::int64_t, std::int64_t> heard_;
  std::vector<std::int64_t> departed_;
  Service service_;
};

}  // namespace

SCENARIO(table_from_spares) {
  const Job job(false);
  BusyTable({.spares = 10}).run({7, 3, 8}, false);
}

SCENARIO(table_by_spawning) {
  const Job job;
  BusyTable({}).run({7, 3, 8}, true);
}

// One spare, then a group of one and one of two. Shrinking splits a group, and removes the spare.
SCENARIO(table_in_uneven_groups) {
  const Job job;
  BusyTable({.spares = 1, .spawn = {.hosts = {":1", ":2"}, .parallel = false}})
      .run({5, 4, 1, 3}, false);
}

SCENARIO(too_few_spares) {
  const Job job(false);
  Service service(MPI_COMM_WORLD, {.spares = 1, .spawn = {.command = {"./no-such-program"}}});
  EXPECT(error_of([&] { service.resize(0); }).value().code() == Errc::invalid_argument);
  const auto error = error_of([&] { service.resize(4).get(); });
  if (transport::can_spawn()) {
    EXPECT(says(error, "'./no-such-program'"));
  } else {
    EXPECT(error.value().code() == Errc::unsupported);
  }
  EXPECT(service.view().epoch == 0 && service.size() == 2);
  EXPECT(service.submit_proposal("still here").get().approved());
}

SCENARIO(refused_by_newcomer) {
  const Job job;
  if (job.spawned && test::rank() == 1) return;  // without constructing a service
  Service service(MPI_COMM_WORLD, {.spawn = {.group_size = 2}});
  EXPECT(!job.spawned);
  EXPECT(says(error_of([&] { service.resize(4).get(); }), "without constructing a Service"));
  EXPECT(service.size() == 1 && service.submit_proposal("still here").get().approved());
}

SCENARIO(windows_follow_the_size) {
  constexpr int limit_kib = 64, ranks = 4;
  const Job job;
  Service service(MPI_COMM_WORLD,
                  {.inbox_limit_bytes = limit_kib << 10, .spawn = {.group_size = ranks - 1}});
  if (!job.spawned) service.resize(ranks).get();
  // Nobody reads. So a sender gets as far as the inbox's limit, and at most a window further.
  int sent_kib = 0;
  for (; service.rank() < 2 && service.try_send(3 - service.rank(), std::vector<std::byte>(1024));
       ++sent_kib) {
    service.flush().get();
  }
  EXPECT(service.rank() >= 2 || sent_kib >= limit_kib);
  EXPECT(sent_kib <= limit_kib + limit_kib / ranks);
  gather_from_members(service, 0);  // a rank in shutdown would lift its limit
}

SCENARIO(command_and_hosts) {
  const Job job;
  const std::vector<std::string> command{argv[0], argv[1], "", "a b", "'\"\\\n$HOME"};
  Service service(MPI_COMM_WORLD, {.spawn = {.command = command, .hosts = {"b:2", "c:1"}}});
  Collectives collectives(service);
  if (job.spawned) {
    EXPECT(std::equal(command.begin() + 1, command.end(), argv + 1, argv + argc));
  } else {
    service.resize(4).get();
  }
  EXPECT(gather_from_members(service, test::size()) == std::vector<std::int64_t>{1, 2, 2, 1});
  EXPECT(gather_from_members(service, test::rank()) == std::vector<std::int64_t>{0, 0, 1, 0});
  int sum = service.rank();
  collectives.allreduce(std::span(&sum, 1), Op::sum);
  EXPECT(sum == 6);
  EXPECT(service.stats().wire_bytes_from_other_nodes > 0);
}

// The first spawn takes longer than the failure timeout. The second fills the gap of a lost rank.
// That rank is stopped, not killed: MPICH 5 crashes in a send to a process that has died.
SCENARIO(growth_after_a_loss) {
  const Job job;
  Options options{.survive_failures = true};
  options.tuning.failure_timeout = std::chrono::seconds(2);
  options.spawn.command = {"sh", "-c", R"(sleep "$0"; exec "$@")", "0", argv[0], argv[1]};
  if (!job.spawned && test::rank() == 0) options.spawn.command[3] = "2.5";
  Service service(MPI_COMM_WORLD, options);
  if (!job.spawned && service.rank() == 1) service.resize(3).get();
  await_epoch(service, 1);
  if (service.view().epoch == 1) {
    EXPECT(service.view().members == std::vector{0, 1, 2});
    service.quiesce().get();
    if (service.rank() == 0) std::raise(SIGSTOP);
    await_epoch(service, 2);
    if (service.rank() == 2) service.resize(3).get();
  }
  await_epoch(service, 3);
  EXPECT(service.view().joined == std::vector{0});
  EXPECT(gather_from_members(service, job.spawned ? 1 : 0) == std::vector<std::int64_t>{1, 0, 1});
}

SCENARIO(death_while_spawning) {
  const Job job;
  if (job.spawned) {
    std::raise(SIGKILL);
  }
  Service service(MPI_COMM_WORLD, {.survive_failures = true});
  service.resize(2).get();
}

SCENARIO(failure_of_a_newcomer) {
  const Job job;
  const auto error = error_of([&] {
    // The newcomer fails the service with its first callback.
    Service service(MPI_COMM_WORLD, {.load_state = [](auto) { throw std::runtime_error("no"); }});
    service.resize(2).get();
    service.shutdown();
  });
  EXPECT(error.value().code() == Errc::aborted);
}
