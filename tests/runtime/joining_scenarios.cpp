// H2, G1 and Message::epoch while ranks die, join and leave.

#include "runtime/helpers.hpp"
#include "support/scenario.hpp"

#include <csignal>
#include <thread>

using namespace skipring;
using namespace test;

namespace {

/// State that only handlers build: how many broadcasts each process has made on each channel. Each
/// carries its number, so one that is lost or counted twice shows at once.
class Counts {
 public:
  static constexpr int channels = 2;

  /// The process dies in the handler that finds `fatal_count` broadcasts of one process.
  Counts(Options options, int fatal_count) : fatal_count_(fatal_count) {
    for (int channel = 0; channel < channels; ++channel) {
      options.on_message[channel] = [this, channel](const Message& m) { handle(channel, m); };
    }
    options.on_view = [this](const View& view) {
      alone([&] { epoch_ = view.epoch; });
      if (view.epoch > 0 && !view.joined.empty()) has_grown_ = true;
    };
    options.save_state = [this] {
      std::vector<std::byte> state(sizeof counts_);
      alone([&] { std::memcpy(state.data(), counts_.data(), state.size()); });
      return state;
    };
    options.load_state = [this](std::span<const std::byte> state) {
      EXPECT(state.size() == sizeof counts_);
      alone([&] { std::memcpy(counts_.data(), state.data(), state.size()); });
    };
    options.tuning = small_pieces();
    service_.emplace(MPI_COMM_WORLD, options);
  }

  Service& service() { return *service_; }

  void broadcast(int count) {
    for (; count > 0; --count, ++sent_) {
      std::vector<int> numbers(sent_ % 16 == 5 ? 6000 : 2, sent_);
      numbers[0] = process_;
      for (int channel = 0; channel < channels; ++channel) {
        service_->broadcast(numbers, {.channel = channel, .to_self = true});
      }
    }
  }

  /// Broadcasts until some time after a rank has joined, and compares all members' states.
  void finish() {
    for (; !has_grown_; service_->flush().get()) broadcast(20);
    broadcast(100);
    service_->quiesce().get();
    for (const auto& counts : counts_) EXPECT(counts.at(process_) == sent_);
    const std::vector<Content> states = service_->all_gather(Payload::of(counts_)).get();
    for (const Content& state : states) EXPECT(state.as<State>() == counts_);
    say("the same state on " + std::to_string(states.size()) + " ranks");
  }

 private:
  using State = std::array<std::array<int, 8>, channels>;

  void handle(int channel, const Message& message) {
    ++handlers_inside_;
    EXPECT(!view_callback_inside_ && message.epoch() == epoch_);
    const std::vector<int> numbers = message.as_vector<int>();
    EXPECT(numbers.back() == counts_[channel].at(numbers[0])++);
    if (numbers.back() == fatal_count_) raise(SIGKILL);
    --handlers_inside_;
  }
  void alone(const Task& task) {
    view_callback_inside_ = true;
    std::this_thread::yield();
    EXPECT(handlers_inside_ == 0);
    task();
    view_callback_inside_ = false;
  }

  const int process_ = rank();
  const int fatal_count_;
  int sent_ = 0;
  State counts_{};
  std::uint64_t epoch_ = UINT64_MAX;
  std::atomic<int> handlers_inside_ = 0;
  std::atomic<bool> view_callback_inside_ = false, has_grown_ = false;
  std::optional<Service> service_;
};

std::string origins_of(const std::vector<Content>& parts) {
  std::string origins;
  for (const Content& part : parts) origins += " " + std::to_string(part.origin());
  return origins;
}

}  // namespace

// Arguments: the process that dies, and the number of callback threads.
SCENARIO(handlers_state_on_a_replacement) {
  const Environment mpi(argc, argv);
  require_world_size();
  Counts counts({.callback_threads = std::stoi(argv[3]), .survive_failures = true, .spares = 1},
                rank() == std::stoi(argv[2]) ? 150 : -1);
  counts.finish();
}

// Argument: the number of callback threads.
SCENARIO(handlers_state_after_a_resize) {
  const Environment mpi(argc, argv);
  require_world_size();
  Counts counts({.callback_threads = std::stoi(argv[2]), .spares = 2}, -1);
  counts.broadcast(150);
  if (rank() == 1) counts.service().resize(size());
  counts.finish();
}

SCENARIO(messages_carry_their_epoch) {
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD, {.spares = 1});
  const auto send_epoch = [&](std::uint64_t epoch) {
    service.broadcast(Payload::of(epoch), {.to_self = true});
    service.send(1, std::vector(100000, epoch));
  };
  if (rank() == 0) {
    send_epoch(0);
    send_epoch(service.resize(3).get().epoch);
  }
  service.quiesce().get();
  std::vector<std::uint64_t> epochs;
  const auto see = [&](const Message& message) {
    EXPECT(message.epoch() == message.as_vector<std::uint64_t>().at(0));
    epochs.push_back(message.epoch());
  };
  see(service.inbox().try_pop().value());
  service.inbox().drain(see);
  const std::array<std::vector<std::uint64_t>, 3> expected{{{0, 1}, {0, 0, 1, 1}, {1}}};
  EXPECT(epochs == expected.at(rank()));
}

// Argument: the rank that dies, with several gathers open.
SCENARIO(gathers_across_a_death) {
  const Environment mpi(argc, argv);
  require_world_size();
  const int victim = std::stoi(argv[2]);
  Service service(MPI_COMM_WORLD, {.survive_failures = true, .tuning = small_pieces()});
  std::vector<Future<std::vector<Content>>> calls;
  for (int call = 0; call < 40; ++call) {
    calls.push_back(service.all_gather(numbered(100 * call + rank(), call % 3 == 0 ? 40000 : 4)));
    if (call >= 4) calls[call - 4].wait();
    if (call == 20 && rank() == victim) raise(SIGKILL);
  }
  std::string history;
  for (int call = 0; call < 40; ++call) {
    const std::vector<Content> parts = calls[call].get();
    for (const Content& part : parts) EXPECT(number_of(part) == 100 * call + part.origin());
    EXPECT(std::ranges::is_sorted(parts, {}, &Content::origin));
    EXPECT(std::ssize(parts) >= size() - 1 && (call <= 20 || std::ssize(parts) == size() - 1));
    EXPECT(call > 10 || std::ssize(parts) == size());
    history += origins_of(parts) + ",";
  }
  const std::vector<Content> histories = service.all_gather(history).get();
  for (const Content& other : histories) EXPECT(other.text() == history);
  say("the same lists on" + origins_of(histories));
}

SCENARIO(a_replacement_joins_the_open_gather) {
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD, {.survive_failures = true, .spares = 1});
  if (rank() != 3) {
    service.all_gather("").get();
    service.quiesce().get();  // so that the death takes no part of this gather with it
  }
  if (rank() == 1) raise(SIGKILL);
  std::string processes;
  for (const Content& part : service.all_gather(std::to_string(rank())).get()) {
    processes += " " + std::string(part.text());
  }
  EXPECT(processes == " 0 3 2");
  say("gathered from" + processes);
}

SCENARIO(gathers_across_resizes) {
  const Environment mpi(argc, argv);
  require_world_size();
  Service service(MPI_COMM_WORLD, {.spares = 1});
  const auto gather = [&](int call) { return service.all_gather(numbered(call, 8)); };
  const auto expect_from = [](const std::vector<Content>& parts, int call, const char* origins) {
    EXPECT(origins_of(parts) == origins);
    for (const Content& part : parts) EXPECT(number_of(part) == call);
  };
  if (rank() < 2) expect_from(gather(0).get(), 0, " 0 1");

  // Only rank 0 has made this call when rank 2 joins.
  if (rank() == 1) wait_until([&] { return service.size() == 3; });
  const auto during_growth = gather(1);
  if (rank() == 0) service.resize(3);
  expect_from(during_growth.get(), 1, " 0 1 2");

  if (rank() == 2) {
    EXPECT(!service.inbox().pop());
    EXPECT(thrown_by([&] { gather(2).get(); }).kind_name == "closed");
    return;
  }
  const auto during_shrinking = gather(2);
  if (rank() == 1) service.resize(2);
  expect_from(during_shrinking.get(), 2, " 0 1");
  expect_from(gather(3).get(), 3, " 0 1");
}
