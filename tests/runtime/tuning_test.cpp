// Each setting takes effect, the routes are what they claim, and the statistics count.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>
#include <sched.h>

#include <filesystem>
#include <fstream>
#include <thread>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

namespace {

/// The statistics after `origin` alone has broadcast `count` messages.
Stats after_broadcasts(const Options& options, int count, std::size_t bytes, int origin = 0) {
  Service service(MPI_COMM_WORLD, options);
  for (int i = 0; i < count && rank() == origin; ++i) service.broadcast(pattern(bytes, i));
  service.shutdown();
  return service.stats();
}

constexpr std::size_t probe_bytes = 1 << 20;

std::int64_t whole_probes(std::uint64_t bytes) {
  return static_cast<std::int64_t>(bytes / probe_bytes);
}

/// How many copies of one broadcast each rank sends.
std::vector<std::int64_t> copies_sent(const Options& options, int origin = 0) {
  return allgather(whole_probes(after_broadcasts(options, 1, probe_bytes, origin).wire_bytes_sent));
}

/// A field of the progress thread's status file. That thread must have begun to work.
std::string progress_status(const std::string& field) {
  std::optional<std::string> value;
  // The last one counts: an earlier thread that has been joined may be listed for a moment longer.
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    std::string line;
    if (!std::getline(status, line) || line != "Name:\tskipring") continue;
    while (std::getline(status, line)) {
      if (line.starts_with(field + ":")) value = line.substr(field.size() + 2);
    }
  }
  if (!value) throw std::runtime_error("found no progress thread with a " + field);
  return *value;
}

/// Counts how often the progress thread of an idle service goes to sleep.
class Naps {
 public:
  explicit Naps(std::chrono::nanoseconds poll_interval)
      : service_(MPI_COMM_WORLD, {.tuning = {.poll_interval = poll_interval}}) {
    service_.flush().get();
    barrier();
    start_ = std::chrono::steady_clock::now();
    before_ = so_far();
  }

  /// Whether they are more than one in 50 ms, and the shorter ones that lead up to those.
  bool are_many() const {
    const std::int64_t naps = so_far() - before_;
    return naps > 100 + (std::chrono::steady_clock::now() - start_) / 50ms;
  }

 private:
  static std::int64_t so_far() { return std::stoll(progress_status("voluntary_ctxt_switches")); }

  Service service_;
  std::chrono::steady_clock::time_point start_;
  std::int64_t before_ = 0;
};

}  // namespace

TEST_SUITE_BEGIN("details");

TEST_CASE("frame_bytes bounds how many messages share a frame") {
  const Stats small = after_broadcasts({.tuning = {.frame_bytes = 1024}}, 4000, 100);
  const Stats usual = after_broadcasts({}, 4000, 100);
  if (rank() != 0) return;
  CHECK(small.batches_sent >= 4000 * 100 / 1024);
  CHECK(usual.batches_sent >= 4000 * 100 / (128 << 10));
}

TEST_CASE("chunk_bytes sets how many pieces a large message has") {
  const Stats small =
      after_broadcasts({.tuning = {.frame_bytes = 4096, .chunk_bytes = 8192}}, 1, 2 << 20);
  const Stats usual = after_broadcasts({}, 1, 2 << 20);
  if (rank() == 0) return;
  CHECK(small.frames_received >= 256);
  CHECK(usual.frames_received < 128);
}

TEST_CASE("window_bytes and inbox_limit_bytes set how much goes unread") {
  const auto taken_with = [](std::size_t limit, std::size_t window) {
    Service service(MPI_COMM_WORLD,
                    {.inbox_limit_bytes = limit, .tuning = {.window_bytes = window}});
    int taken = 0;
    for (int round = 0; round < 40 && rank() == 0; ++round) {
      while (taken < 2000 && service.try_broadcast(pattern(1024, 0))) ++taken;
      service.flush().get();
    }
    return allreduce(taken);
  };
  const auto least = taken_with(8 << 10, 8 << 10);
  CHECK(taken_with(1 << 20, 8 << 10) > 2 * least);
  CHECK(taken_with(1 << 20, 256 << 10) > 10 * least);
}

TEST_CASE("ranks may differ in the settings that need not agree") {
  const std::size_t scale = std::size_t{1} << (5 * (rank() % 3));
  Service service(MPI_COMM_WORLD, {.inbox_limit_bytes = (64 << 20) + scale,
                                   .tuning = {.max_message_bytes = 3000 * scale,
                                              .window_bytes = 4096 * scale,
                                              .frame_bytes = 1024 * scale,
                                              .chunk_bytes = 2048 * scale,
                                              .pipeline_chunks = 1 + rank()}});
  for (int i = 0; i < 40; ++i) service.broadcast(numbered(i, i % 10 == 9 ? 3000 * scale : 900));
  CHECK(service.submit_proposal(pattern(3000 * scale, 0)).get().approved());
  std::vector<int> expected(size());
  while (const auto m = service.inbox().pop_until_quiet())
    CHECK(number_of(*m) == expected[m->origin()]++);
  CHECK(expected[(rank() + 1) % size()] == 40);
}

TEST_CASE("the progress thread sleeps when idle, unless it is told to spin") {
  {
    Service service(MPI_COMM_WORLD);
    service.flush().get();
    wait_until([] { return progress_status("State").starts_with('S'); });
    barrier();
  }
  if (rank() == 0) {
    Service service(MPI_COMM_SELF, {.tuning = {.spin = true}});
    service.flush().get();
    int running = 0;
    wait_until([&] {
      running = progress_status("State").starts_with('R') ? running + 1 : 0;
      return running == 50;
    });
  }
}

TEST_CASE("progress_core pins the progress thread, and a failed pin is a warning") {
  const int core = sched_getcpu();
  {
    Service service(MPI_COMM_WORLD, {.tuning = {.progress_core = core}});
    let_traffic_pass(service, 1);
    CHECK(progress_status("Cpus_allowed_list") == std::to_string(core));
  }
  Journal log;
  {
    Service service(MPI_COMM_WORLD,
                    {.log_sink = sink_into(log), .tuning = {.progress_core = 1000}});
    CHECK(service.submit_proposal("").get().approved());
  }
  CHECK(log.has_line({"1000"}));
}

TEST_CASE("the statistics count messages, proposals and waiting") {
  Gate verdict;
  Journal log;
  Service service(MPI_COMM_WORLD, {.judge =
                                       [&](const Proposal& p) {
                                         verdict.pass();
                                         return p.text() == "good";
                                       },
                                   .inbox_limit_bytes = 1 << 20,
                                   .log_sink = sink_into(log),
                                   .tuning = {.window_bytes = 4096, .stall_timeout = 1h}});
  const std::uint64_t ranks = size();
  for (int i = 0; i < 20; ++i) service.broadcast(pattern(5000, i));
  service.send((rank() + 1) % size(), "12345");
  service.submit_proposal("good");
  service.submit_proposal("bad");
  wait_until([&] { return service.stats().proposals_open == 2 * ranks; });
  wait_until([&] { return service.stats().callbacks_queued == 2 * ranks; });
  barrier();
  verdict.open();
  service.shutdown();

  const Stats stats = service.stats();
  CHECK(stats.messages_sent == 21);
  CHECK(stats.bytes_sent == 100005);
  CHECK(stats.messages_received == 20 * (ranks - 1) + 1);
  CHECK(stats.bytes_received == 100000 * (ranks - 1) + 5);
  CHECK(stats.messages_unread == stats.messages_received);
  CHECK(stats.wire_bytes_received > stats.bytes_received);
  CHECK(stats.proposals_submitted == 2);
  CHECK(stats.decisions == 2 * ranks);
  CHECK(stats.approvals == ranks);
  CHECK(stats.submissions_queued + stats.callbacks_queued + stats.proposals_open == 0);
  CHECK(stats.decision_latency_mean > 0ns);
  CHECK(stats.decision_latency_max >= stats.decision_latency_mean);
  drain(service.inbox());
  CHECK(service.stats().messages_unread == 0);
  CHECK(log.text() == "");
}

TEST_SUITE_END();

// Eight ranks on one node.
TEST_SUITE_BEGIN("routes");

TEST_CASE("each route sends one copy to each rank, along its own tree") {
  using Copies = std::vector<std::int64_t>;
  const Copies direct = {0, 7, 0, 0, 0, 0, 0, 0};
  const Copies ring = copies_sent({.route = Route::skip_ring}, 1);
  CHECK(ring == Copies{0, 1, 2, 0, 3, 0, 1, 0});
  CHECK(copies_sent({.route = Route::binomial}, 1) == Copies{0, 3, 0, 1, 0, 2, 0, 1});
  CHECK(copies_sent({.route = Route::direct}, 1) == direct);
  CHECK(copies_sent({.tuning = {.direct_max_ranks = 8}}, 1) == direct);
  CHECK(copies_sent({.tuning = {.direct_max_ranks = 7}}, 1) == ring);
}

TEST_SUITE_END();

// Six ranks on three nodes: 0 and 1, then 2 to 4, then 5.
TEST_SUITE_BEGIN("nodes");

TEST_CASE("a relayed broadcast enters each node once") {
  REQUIRE(size() == 6);
  using Copies = std::vector<std::int64_t>;
  const auto entering = [](const Options& options, int origin) {
    const Stats stats = after_broadcasts(options, 1, probe_bytes, origin);
    const Copies by_rank = allgather(whole_probes(stats.wire_bytes_from_other_nodes));
    return Copies{by_rank[0] + by_rank[1], by_rank[2] + by_rank[3] + by_rank[4], by_rank[5]};
  };
  CHECK(entering({.route = Route::node_relay}, 1) == Copies{0, 1, 1});
  CHECK(entering({.route = Route::node_relay}, 3) == Copies{1, 0, 1});
  CHECK(entering({.route = Route::direct}, 5) == Copies{2, 3, 0});
  CHECK(entering({.tuning = {.direct_max_ranks = 1, .relay_min_nodes = 3}}, 5) == Copies{1, 1, 0});
  CHECK(entering({.tuning = {.direct_max_ranks = 6, .relay_min_nodes = 4}}, 5) == Copies{2, 3, 0});
}

TEST_CASE("poll_interval sets how often an idle rank looks for traffic from other nodes") {
  {
    const Naps often(200us);
    wait_until([&] { return often.are_many(); });
    barrier();
  }
  const Naps seldom(50ms);
  std::this_thread::sleep_for(300ms);
  CHECK_FALSE(seldom.are_many());
  barrier();
}

TEST_SUITE_END();
