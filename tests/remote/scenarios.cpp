// T3, R1, R2 and H2 while ranks die, join and leave.

#include "runtime/helpers.hpp"
#include "support/scenario.hpp"

#include <skipring/toolkit/remote.hpp>

#include <csignal>
#include <thread>

using namespace skipring;
using namespace test;

namespace {

using Function = Remote<int(int)>;

/// State that only a handler builds: how many times each process has posted to all. Each post
/// carries its number, so one that is lost or counted twice shows at once.
class Tallies {
 public:
  /// The process dies in the handler that finds `fatal_count` posts of one process.
  Tallies(Options options, int fatal_count) : fatal_count_(fatal_count) {
    options.on_view = [this](const View& view) {
      alone([] {});
      if (view.epoch > 0 && !view.joined.empty()) has_grown_ = true;
    };
    options.save_state = [this] {
      std::vector<std::byte> state(sizeof counts_);
      alone([&] { std::memcpy(state.data(), counts_.data(), state.size()); });
      return state;
    };
    options.load_state = [this](std::span<const std::byte> state) {
      alone([&] { std::memcpy(counts_.data(), state.data(), sizeof counts_); });
      has_joined_ = true;
    };
    options.callback_threads = 2;
    options.tuning = small_pieces();
    service_.emplace(MPI_COMM_WORLD, options);
  }

  /// Posts until some time after a rank has joined, and compares all members' states.
  void run(const Task& once_under_way) {
    {
      // The others have ended this one before any rank joins.
      Function first(*service_, "first", [](int, int number) { return number; });
      const Thrown thrown = thrown_by([&] { first.call(1, 1).get(); });
      EXPECT(thrown.kind_name == (has_joined_ ? "closed" : "nothing"));
    }
    {
      Remote<void(int, int)> tally(*service_, "tally", [this](int, int process, int number) {
        handler_inside_ = true;
        EXPECT(!view_callback_inside_ && number == counts_.at(process)++);
        if (number == fatal_count_) raise(SIGKILL);
        handler_inside_ = false;
      });
      // The state covers only what the member that gives it has handled.
      if (!has_joined_) service_->all_gather({}).get();
      const auto post = [&](int count) {
        for (; count > 0; --count) tally.post_all(process_, posted_++);
      };
      post(100);
      once_under_way();
      for (; !has_grown_; service_->flush().get()) post(20);
      post(100);
    }
    EXPECT(counts_.at(process_) == posted_);
    const std::vector<Content> states = service_->all_gather(Payload::of(counts_)).get();
    for (const Content& state : states) EXPECT(state.as<decltype(counts_)>() == counts_);
    say("the same state on " + std::to_string(states.size()) + " ranks");
  }
  Service& service() { return *service_; }

 private:
  void alone(const Task& task) {
    view_callback_inside_ = true;
    std::this_thread::yield();
    EXPECT(!handler_inside_);
    task();
    view_callback_inside_ = false;
  }

  const int process_ = rank();
  const int fatal_count_;
  bool has_joined_ = false;
  int posted_ = 0;
  std::array<int, 8> counts_{};
  std::atomic<bool> handler_inside_ = false, view_callback_inside_ = false, has_grown_ = false;
  std::optional<Service> service_;
};

}  // namespace

// Argument: the process that dies.
SCENARIO(state_on_a_replacement) {
  const Environment mpi(argc, argv);
  require_world_size();
  Tallies({.survive_failures = true, .spares = 1}, rank() == std::stoi(argv[2]) ? 150 : -1).run([] {
  });
}

SCENARIO(state_after_a_resize) {
  const Environment mpi(argc, argv);
  require_world_size();
  Tallies tallies({.spares = 2}, -1);
  tallies.run([&] {
    if (rank() == 1) tallies.service().resize(size());
  });
}

// Arguments: the process that dies in its handler, and the number of spares.
SCENARIO(calls_to_a_rank_that_dies) {
  const Environment mpi(argc, argv);
  require_world_size();
  const int victim = std::stoi(argv[2]), spares = std::stoi(argv[3]), process = rank();
  Service service(MPI_COMM_WORLD, {.survive_failures = true, .spares = spares});
  Function remote(service, "mortal", [&](int, int number) {
    if (process == victim && number == 500) raise(SIGKILL);
    return 1000 * process + number;
  });
  // These two wait in the destructor all along.
  if (service.rank() == victim) return;

  std::vector<Future<int>> answers;
  answers.reserve(1000);
  for (int i = 0; i < 1000; ++i) answers.push_back(remote.call(victim, i));
  for (int i = 0; i < 1000; ++i) {
    const Thrown thrown = thrown_by([&] {
      const int server = answers[i].get() / 1000;
      EXPECT(answers[i].get() % 1000 == i && (server == victim ? i < 500 : server == size() - 1));
    });
    EXPECT(thrown.kind_name == "nothing" || thrown.kind_name == "rank_lost");
    if (thrown.kind_name == "rank_lost" && i == 500) say("lost: " + thrown.text);
  }

  wait_until([&] { return service.view().epoch > 0; });
  const Future<int> later = remote.call(victim, 7);
  if (spares > 0) {
    EXPECT(later.get() == 1000 * (size() - 1) + 7);
  } else {
    EXPECT(thrown_by([&] { later.get(); }).kind_name == "rank_lost");
    for (int i = 0; i < 100; ++i) {
      remote.call(victim, 7);  // opens a bundle, which the post must not join
      EXPECT(thrown_by([&] { remote.post(victim, 7); }).kind_name == "rank_lost");
    }
  }
  EXPECT(remote.call(process, 7).get() == 1000 * process + 7);
  say("went on");
}

// The last rank leaves while the others post to it. One object is unknown to all but rank 0.
SCENARIO(posts_to_a_rank_that_leaves) {
  const Environment mpi(argc, argv);
  require_world_size();
  const int leaver = last_rank();
  int posted = 0, handled = 0;
  {
    Service service(MPI_COMM_WORLD);
    std::optional<Function> unknown;
    if (rank() == 0) unknown.emplace(service, "unknown", [](int, int number) { return number; });
    const Future<int> never = rank() == 0 ? unknown->call(leaver, 1) : Future<int>();
    if (rank() == 0) unknown->post_all(1);

    Remote<void()> remote(service, "count", [&](int) { ++handled; });
    service.quiesce().get();
    if (rank() == 0) service.resize(leaver);
    const Thrown thrown = thrown_by([&] {
      for (;; ++posted) remote.post(leaver);
    });
    EXPECT(thrown.kind_name == (rank() == leaver ? "closed" : "rank_lost") ||
           thrown.kind_name == "invalid_argument");
    if (rank() == 0) EXPECT(thrown_by([&] { never.get(); }).kind_name == "rank_lost");
  }
  EXPECT(allreduce(posted) == allreduce(handled));
  say("nothing was lost");
}
