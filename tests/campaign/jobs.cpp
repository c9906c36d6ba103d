// The jobs of `campaign`. Each works under a fault, checks every result, and then says "exact".
// Arguments: a seed, the spares, the fault, and its victims. The faults are
//   kill PROCESS...   each is killed at a random moment
//   stop PROCESS      it is stopped, and stays so
//   lose NODE         slurm-cluster kills that node
//   freeze NODE       slurm-cluster silences it
#include "support/scenario.hpp"

#include <skipring/toolkit.hpp>

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <random>
#include <thread>

namespace {

using namespace std::chrono_literals;
using skipring::Service;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

class Trial {
 public:
  Trial(int& argc, char**& argv)
      : mpi_(argc, argv),
        seed_(std::stoul(argv[2])),
        spares_(std::stoi(argv[3])),
        fault_(argv[4]),
        victims_(argv + 5, argv + argc) {
    test::require_world_size();
    const std::string self =
        hits_node() ? variable("SLURMD_NODENAME") : std::to_string(test::rank());
    is_doomed_ = std::ranges::count(victims_, self) > 0;
    strikes_ = is_doomed_ && (!hits_node() || variable("SLURM_LOCALID") == "0");
    losses_ = test::allreduce(is_doomed_ ? 1 : 0);
    // In half of the jobs, all victims fall in the same step.
    std::mt19937 random(seed_ * 100 + (seed_ % 2 == 0 ? 0 : test::rank()));
    fuse_steps_ = static_cast<int>(random() % steps);
    delay_ = std::chrono::microseconds(random() % 3000);
  }

  /// Each victim takes at least this many.
  static constexpr int steps = 10;

  unsigned long seed() const { return seed_; }
  std::int64_t losses() const { return losses_; }
  bool is_silent() const { return fault_ == "stop" || fault_ == "freeze"; }

  skipring::Options options() const {
    skipring::Options options{.survive_failures = true, .spares = spares_};
    if (is_silent()) options.tuning.failure_timeout = 3s;
    return options;
  }

  void step() {
    if (!strikes_ || fuse_steps_-- != 0) return;
    if (hits_node()) {
      const std::string command = "\"$SLURM_CLUSTER\" --" + fault_ + " \"$SLURMD_NODENAME\"";
      EXPECT(std::system(command.c_str()) == 0);
      return;
    }
    killer_ = std::jthread([this] {
      std::this_thread::sleep_for(delay_);
      std::raise(fault_ == "kill" ? SIGKILL : SIGSTOP);
    });
  }

  void finish(Service& service) {
    for (int left = 0; left < steps; ++left) step();
    while (is_doomed_) pause();
    service.shutdown();
    test::say("exact");
  }

 private:
  bool hits_node() const { return fault_ == "lose" || fault_ == "freeze"; }

  const skipring::Environment mpi_;
  const unsigned long seed_;
  const int spares_;
  const std::string fault_;
  const std::vector<std::string> victims_;
  bool is_doomed_ = false;
  bool strikes_ = false;
  std::int64_t losses_ = 0;
  int fuse_steps_ = 0;
  std::chrono::microseconds delay_{};
  std::jthread killer_;
};

std::vector<std::byte> bytes_of(std::uint64_t value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

// Every rank broadcasts until all victims are gone. The survivors must have had the same messages.
SCENARIO(flood) {
  Trial trial(argc, argv);
  // Many frames matter where the victim is silent, and large ones where it dies.
  constexpr std::array<std::size_t, 4> largest_sizes{200, 5000, 60'000, 600'000};
  const std::size_t largest = trial.is_silent() ? 2000 : largest_sizes[trial.seed() / 4 % 4];
  const auto message_of = [&](int origin, std::uint64_t number) {
    const std::size_t size = 8 + (number + origin) * 2654435761U % largest;
    std::vector<std::byte> message(size);
    std::memset(message.data(), static_cast<int>((number + origin) % 251), size);
    std::memcpy(message.data(), &number, sizeof number);
    return message;
  };
  std::vector<std::uint64_t> received(test::size());
  std::atomic<std::int64_t> left = 0;
  skipring::Options options = trial.options();
  options.on_view = [&](const skipring::View& view) { left += std::ssize(view.left); };
  options.on_message = {{0, [&](const skipring::Message& message) {
                           const auto due =
                               message_of(message.origin(), received[message.origin()]++);
                           EXPECT(message.bytes().size() == due.size() &&
                                  std::memcmp(message.bytes().data(), due.data(), due.size()) == 0);
                         }}};
  Service service(MPI_COMM_WORLD, options);

  std::uint64_t sent = 0;
  for (int afterwards = 0; afterwards < 3; afterwards += left >= trial.losses() ? 1 : 0) {
    trial.step();
    for (int burst = trial.is_silent() ? 1 : 4; burst > 0; --burst) {
      service.broadcast(message_of(service.rank(), sent++), {.to_self = true});
    }
    std::this_thread::sleep_for(trial.is_silent() ? 2ms : 1ms);
  }
  service.quiesce().get();
  EXPECT(received[service.rank()] == sent);
  for (const auto& part : service.all_gather(skipring::pack(received)).get()) {
    EXPECT(skipring::unpack<std::vector<std::uint64_t>>(part) == received);
  }
  trial.finish(service);
}

// A search adds up the numbers of a range, each once.
SCENARIO(pool) {
  Trial trial(argc, argv);
  Service service(MPI_COMM_WORLD, trial.options());
  using Range = std::array<std::uint64_t, 2>;
  skipring::WorkPool<Range, std::uint64_t> pool(service, "sum", [&](Range range, auto& context) {
    const std::uint64_t middle = (range[0] + range[1]) / 2;
    context.add(middle * middle);
    if (middle > range[0]) context.spawn({range[0], middle});
    if (middle + 1 < range[1]) context.spawn({middle + 1, range[1]});
    if (middle % 8 == 0) trial.step();
    std::this_thread::sleep_for(100us);
  });
  const std::uint64_t size = 200 * test::size();
  EXPECT(pool.run({{0, size}}) == (size - 1) * size * (2 * size - 1) / 6);
  trial.finish(service);
}

// Each rank has a local part of the checkpoint, which its replacement must get back.
SCENARIO(collectives) {
  Trial trial(argc, argv);
  Service service(MPI_COMM_WORLD, trial.options());
  skipring::Collectives collectives(service);
  const auto rank = static_cast<std::uint64_t>(service.rank());
  const auto size = static_cast<std::uint64_t>(collectives.size());
  const skipring::Checkpoint saved = collectives.load_checkpoint();
  EXPECT(saved.version == 0 || saved.local == bytes_of(saved.version * 100 + rank));
  for (std::uint64_t version = saved.version; version <= Trial::steps; ++version) {
    if (version > 0) trial.step();
    std::vector<std::uint64_t> words(version % 3 == 0 ? 10'000 : 5, version + rank);
    collectives.allreduce(words, skipring::Op::sum);
    const std::uint64_t sum = size * version + size * (size - 1) / 2;
    EXPECT(std::ranges::count(words, sum) == std::ssize(words));
    collectives.checkpoint(bytes_of(version + 1), bytes_of((version + 1) * 100 + rank));
  }
  trial.finish(service);
}
