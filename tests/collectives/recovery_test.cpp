// Whole programs that lose ranks or change their size. Each checks every result that it gets.
#include "support/scenario.hpp"

#include <skipring/skipring.hpp>

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <random>
#include <set>
#include <thread>

namespace {

using skipring::Op;
using Words = std::vector<std::uint64_t>;

constexpr std::uint64_t terms = 24;

std::vector<std::byte> as_bytes(std::uint64_t value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

std::uint64_t model_at(std::uint64_t version) { return version * version + 41; }

/// Deals out 24 terms among however many ranks there are, and checks their total.
void sum_terms(
    skipring::Service& service, skipring::Collectives& collectives, std::size_t count,
    std::uint64_t salt, const std::function<void()>& in_prepare = [] {}) {
  Words words(count);
  collectives.allreduce(words, Op::sum, [&] {
    in_prepare();
    std::uint64_t share = 0;
    for (auto term = static_cast<std::uint64_t>(service.rank()); term < terms;
         term += static_cast<std::uint64_t>(collectives.size())) {
      share += term + 1;
    }
    for (std::size_t i = 0; i < count; ++i) words[i] = share * (i + salt);
  });
  std::uint64_t i = 0;
  EXPECT(std::ranges::all_of(
      words, [&](std::uint64_t word) { return word == terms * (terms + 1) / 2 * (i++ + salt); }));
}

/// The arguments after the scenario's name: a style of checkpoint, the spares, and any of
///   PROCESS@VERSION:POINT  that process of the job dies there
///   random=SEED            one or two processes die at random times
///   thin                   two ranks keep each result
///   together               no replacement makes a call before the last spare has joined
///   stop                   process 1 is stopped until it is replaced, and then goes on
///   forget                 Collectives is destroyed before the service shuts down
///   late                   rank 0 makes no call of version 2 before the service has failed
class Training {
 public:
  Training(int argc, char** argv)
      : style_(argv[2]), spares_(std::stoi(argv[3])), words_(argv + 4, argv + argc) {}

  void run() {
    skipring::Options options{.survive_failures = true, .spares = spares_};
    if (dies_inside_checkpoint(process_)) {
      // Then the judge can run only while this thread waits in the checkpoint.
      options.callback_threads = 0;
      options.judge = [](const skipring::Proposal&) { return std::raise(SIGKILL) == 0; };
    }
    if (words_.contains("stop")) {
      options.tuning.failure_timeout = std::chrono::seconds(2);
      pids_ = test::allgather(getpid());
    }
    skipring::Service service(MPI_COMM_WORLD, options);
    std::optional<skipring::Collectives> collectives(
        std::in_place, service,
        skipring::CollectivesOptions{.result_copies = words_.contains("thin") ? std::optional(2)
                                                                              : std::nullopt});
    train(service, *collectives);
    if (words_.contains("forget")) {
      collectives.reset();
      service.broadcast("it is gone");
    }
    service.shutdown();
    test::say("rank " + std::to_string(service.rank()) + " finished in view " +
              std::to_string(service.view().epoch));
  }

 private:
  void train(skipring::Service& service, skipring::Collectives& collectives) {
    const auto rank = static_cast<std::uint64_t>(service.rank());
    const std::uint64_t versions = draw_fuse() ? 30 : 3;

    if (words_.contains("together") && process_ != service.rank()) {
      if (process_ == test::size() - 1) {
        service.broadcast("all are here");
      } else {
        service.inbox().pop();
      }
    }
    reach("start");
    sum_terms(service, collectives, 3, 7, [&] { computed("start", service); });
    const skipring::Checkpoint saved = collectives.load_checkpoint();
    version_ = saved.version;
    model_ = model_at(version_);
    EXPECT(saved.global == (version_ > 0 ? as_bytes(model_) : std::vector<std::byte>()));
    const bool has_local = version_ > 0 && style_ == "local";
    EXPECT(saved.local == (has_local ? as_bytes(model_ + rank) : std::vector<std::byte>()));
    if (process_ != service.rank()) {
      test::say("rank " + std::to_string(rank) + " resumes at " + std::to_string(version_));
    }

    while (version_ < versions) {
      if (words_.contains("late") && rank == 0 && version_ == 2) await_failure(service);
      light_fuse();
      reach("small");
      sum_terms(service, collectives, 5, model_, [&] { computed("small", service); });
      if (!pids_.empty() && process_ == 1 && version_ == 1) std::raise(SIGSTOP);
      if (!pids_.empty() && process_ == 0 && version_ == 2)
        kill(static_cast<pid_t>(pids_[1]), SIGCONT);
      reach("large");
      sum_terms(service, collectives, 20'000, model_, [&] { reach("prepare"); });
      reach("broadcast");
      const int root = static_cast<int>(version_) % service.size();
      std::vector<std::byte> news = service.rank() == root ? as_bytes(model_) : as_bytes(0);
      collectives.broadcast(news, root);
      EXPECT(news == as_bytes(model_));
      model_ = model_at(version_ + 1);
      reach("checkpoint");
      save(service, collectives);
      EXPECT(collectives.version() == ++version_);
    }
    // The victim waits until the other has destroyed its Collectives.
    if (words_.contains("forget") && process_ == 1) service.inbox().pop();
    reach("end");
    if (killer_.joinable()) killer_.join();
  }

  std::string point(int process, const char* name) const {
    return std::to_string(process) + '@' + std::to_string(version_) + ':' + name;
  }
  void reach(const char* name) const {
    if (words_.contains(point(process_, name))) std::raise(SIGKILL);
  }
  void computed(const char* name, const skipring::Service& service) const {
    if (process_ != service.rank()) test::say("computed " + point(service.rank(), name));
  }
  bool dies_inside_checkpoint(int process) const {
    return words_.contains(std::to_string(process) + "@1:inside");
  }

  void save(skipring::Service& service, skipring::Collectives& collectives) {
    if (version_ == 1 && dies_inside_checkpoint(process_)) service.submit_proposal("die");
    if (version_ == 1 && dies_inside_checkpoint(process_ - 1)) {
      // Keeps the checkpoint open, with the victim's copies already handed out.
      test::wait_until([&] { return service.view().epoch > 0; });
    }
    if (style_ == "lazy") {
      collectives.lazy_checkpoint([this] {
        reach("serialize");
        return as_bytes(model_);
      });
    } else if (style_ == "local") {
      const auto rank = static_cast<std::uint64_t>(service.rank());
      collectives.checkpoint(as_bytes(model_), as_bytes(model_ + rank));
    } else {
      collectives.checkpoint(as_bytes(model_));
    }
  }

  bool draw_fuse() {
    const auto word = words_.lower_bound("random=");
    if (word == words_.end() || !word->starts_with("random=")) return false;
    std::mt19937 random(static_cast<unsigned>(std::stoul(word->substr(7))));
    for (auto kills = 1 + random() % 2; kills > 0; --kills) {
      const auto victim =
          static_cast<int>(random() % static_cast<unsigned>(test::size() - spares_));
      const std::uint64_t version = random() % 25;
      const std::chrono::microseconds delay(random() % 4000);
      if (victim == process_) fuse_ = {version, delay};
    }
    return true;
  }

  static void await_failure(skipring::Service& service) {
    try {
      service.inbox().pop();
    } catch (const skipring::Error& error) {
      EXPECT(error.code() == skipring::Errc::rank_lost);
    }
  }

  void light_fuse() {
    if (!fuse_ || fuse_->first != version_) return;
    killer_ = std::jthread([delay = fuse_->second] {
      std::this_thread::sleep_for(delay);
      std::raise(SIGKILL);
    });
  }

  const std::string style_;
  const int spares_;
  const std::set<std::string> words_;
  const int process_ = test::rank();
  std::uint64_t version_ = 0;
  std::uint64_t model_ = 0;
  std::optional<std::pair<std::uint64_t, std::chrono::microseconds>> fuse_;
  std::jthread killer_;
  std::vector<std::int64_t> pids_;
};

}  // namespace

SCENARIO(train) {
  std::optional<skipring::Environment> mpi(std::in_place, argc, argv);
  bool failed = false;
  test::require_world_size();
  try {
    Training(argc, argv).run();
  } catch (const skipring::Error& error) {
    test::say(std::string(to_string(error.code())) + ": " + error.what() + ", says process " +
              std::to_string(test::rank()));
    failed = true;
  }
  // An exception through the Environment would end the others before they have spoken.
  mpi.reset();
  if (failed) std::exit(EXIT_FAILURE);
}

// Rank 0 is stopped while rank 1 sends it large messages and dies, so it asks for their data only
// when nobody is left to give it. It may get them or not, but never other bytes.
SCENARIO(large_from_the_dead) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  const std::vector<std::int64_t> pids = test::allgather(getpid());
  const auto receiver = static_cast<pid_t>(pids[0]);
  skipring::Service service(MPI_COMM_WORLD, {.survive_failures = true});
  const std::vector<std::byte> first(std::stoul(argv[2]), std::byte{1});
  const std::vector<std::byte> second(first.size(), std::byte{2});
  if (service.rank() == 1) service.send(0, first);
  service.quiesce().get();
  if (service.rank() != 1) service.send(1, "ready");
  if (service.rank() == 1) {
    service.inbox().pop();
    service.inbox().pop();
    kill(receiver, SIGSTOP);
    const std::uint64_t frames = service.stats().frames_sent;
    service.send(0, second);
    test::wait_until([&] { return service.stats().frames_sent > frames; });
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // it is counted before it is sent
    std::raise(SIGKILL);
  }
  if (service.rank() == 2) {
    test::wait_until([&] { return kill(static_cast<pid_t>(pids[1]), 0) != 0; });
    kill(receiver, SIGCONT);
  }
  test::wait_until([&] { return service.view().epoch == 1; });
  if (service.rank() != 0) return;
  EXPECT(std::ranges::equal(service.inbox().pop()->bytes(), first));
  const auto message = service.inbox().try_pop();
  EXPECT(!message || std::ranges::equal(message->bytes(), second));
  test::say("nothing false arrived");
}

// The size changes at any point of the calls, which go on until all three changes have happened.
SCENARIO(resize_under_way) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  skipring::Service service(MPI_COMM_WORLD, {.spares = test::size() - 2});
  skipring::Collectives collectives(service);
  constexpr std::array sizes{2, 4, 3, 5};
  try {
    sum_terms(service, collectives, 3, 7);
    const skipring::Checkpoint saved = collectives.load_checkpoint();
    EXPECT(saved.version == 0 || saved.global == as_bytes(model_at(saved.version)));
    for (std::size_t asked = 1; collectives.size() != sizes.back();) {
      if (service.rank() == 0 && asked < sizes.size() && collectives.size() == sizes[asked - 1]) {
        service.resize(sizes[asked++]);
      }
      sum_terms(service, collectives, 5, collectives.version());
      sum_terms(service, collectives, 20'000, collectives.version());
      collectives.checkpoint(as_bytes(model_at(collectives.version() + 1)));
    }
    test::say("rank " + std::to_string(service.rank()) + " finished");
  } catch (const skipring::Error& error) {
    EXPECT(error.code() == skipring::Errc::closed);
    test::say("rank " + std::to_string(service.rank()) + " left");
  }
}

// Without load_checkpoint(), a rank that joins starts at the members' next call.
SCENARIO(resize_between_calls) {
  const skipring::Environment mpi(argc, argv);
  test::require_world_size();
  skipring::Service service(MPI_COMM_WORLD, {.spares = 2});
  skipring::Collectives collectives(service);
  if (test::rank() < 2) sum_terms(service, collectives, 5, 1);
  if (test::rank() == 0) service.resize(4);
  test::wait_until([&] { return service.size() == 4; });
  service.quiesce().get();
  sum_terms(service, collectives, 5, 2);
  EXPECT(collectives.size() == 4);
  test::say("rank " + std::to_string(service.rank()) + " finished");
}
