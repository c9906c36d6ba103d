// Schedules told in full: how the protocols work, and cases that a seed reaches only rarely.
#include "cluster.hpp"

#include <doctest/doctest.h>

namespace skipring::test {
namespace {

using protocol::everyone;
using protocol::from_application;

const protocol::Config survivable{.route = Route::skip_ring, .survive_failures = true};

void say(Cluster::Process& process, const protocol::Address& to, std::string_view text) {
  process.node.send(to, wire::bytes_of(text), from_application);
}

// In these, process 3 hears the broadcasts of process 0 only through process 2.

TEST_CASE("a send waits at a fence for the broadcast before it, and only on its own channel") {
  Cluster cluster({}, 4);
  cluster.stopped = {2};
  say(cluster[0], {everyone, 0}, "first");
  say(cluster[0], {3, 0}, "second");
  say(cluster[0], {3, 1}, "unrelated");
  CHECK(cluster.transcript() == R"(
1 receives first of view 0
3 receives unrelated of view 0)");

  cluster.stopped = {};
  CHECK(cluster.transcript() == R"(
2 receives first of view 0
3 receives first of view 0
3 receives second of view 0)");
}

TEST_CASE("a fence opens when the view ends, if the broadcast has died with its forwarder") {
  Cluster cluster(survivable, 4);
  cluster.stopped = {2};
  say(cluster[0], {everyone, 0}, "first");
  say(cluster[0], {3, 0}, "second");
  CHECK(cluster.transcript() == R"(
1 receives first of view 0)");

  cluster[0].node.link_failed(2, "killed");
  CHECK(cluster.transcript() == R"(
0 enters view 1
0 runs on_view
1 enters view 1
1 runs on_view
3 receives first of view 0
3 receives second of view 0
3 enters view 1
3 runs on_view)");
}

TEST_CASE("a handler of the old view comes before save_state, and one of the new after on_view") {
  protocol::Config config = survivable;
  config.handled_channels.set(0);
  Cluster cluster(config, 3, 1);
  cluster[0].dawdles = true;
  say(cluster[0], {.to_self = true}, "old");
  CHECK(cluster.transcript() == R"(
0 is slow to handle
1 handles old of view 0)");

  // The spare takes rank 1. Traffic flows at once, but its handlers wait for the state.
  cluster.stopped = {1};
  cluster[0].node.link_failed(1, "killed");
  CHECK(cluster.transcript() == R"(
0 enters view 1
2 enters view 1)");
  say(cluster[0], {.to_self = true}, "new");
  CHECK(cluster.transcript().empty());

  cluster[0].resume();
  CHECK(cluster.transcript() == R"(
0 handles old of view 0
0 runs save_state
0 runs on_view
0 handles new of view 1
2 runs load_state
2 runs on_view
2 handles new of view 1)");
}

TEST_CASE("a gather waits for the view without a rank that shuts down because it is removed") {
  Cluster cluster({}, 3);
  cluster[0].node.resize(1, 2, from_application);
  for (const int rank : {0, 1}) cluster[rank].gather.contribute({}, from_application);
  cluster.run();
  REQUIRE(cluster[0].gathers.size() == 1);
  CHECK(cluster[0].gathers[0].parts.size() == 2);
  CHECK_FALSE(cluster[0].gathers[0].absent);
}

TEST_CASE(
    "a proposal that cannot open is traced past the full ranks to the judge that fills them") {
  using namespace std::chrono_literals;
  Cluster cluster(
      {.window_bytes = 1, .has_judge = true, .stall_timeout = 1s, .proposal_limit_bytes = 0}, 4);
  cluster[3].dawdles = true;
  for (int i = 0; i < 2; ++i) cluster[0].node.propose({}, from_application);
  cluster.run();
  CHECK(cluster[1].node.open_proposals() == 1);

  cluster.now = 1s;
  cluster.run();
  cluster.now = 2s;
  CHECK(cluster.transcript() == R"(
0 logs stalled: proposal 0.0 has made no progress for 1.0 s: rank 3's judge has not returned for proposal 0.0
0 logs stalled: opening a proposal has made no progress for 1.0 s: rank 3's judge has not returned for proposal 0.0)");
}

TEST_CASE("a proposal that times out keeps its outcome when its large payload comes later") {
  Cluster cluster({.frame_bytes = 128, .chunk_bytes = 100, .pipeline_chunks = 1}, 2);
  cluster[0].node.propose({.key = wire::copy_of(wire::bytes_of("key")),
                           .payload = wire::adopt(std::vector<std::byte>(2000)),
                           .deadline = cluster.now},
                          from_application);
  cluster.run();
  CHECK(bool(cluster[1].outcomes == std::vector{Outcome::timed_out}));
}

TEST_CASE("many proposals pass one that has timed out while its judge is still running") {
  Cluster cluster({.has_judge = true}, 2);
  cluster[1].dawdles = true;
  cluster[0].node.propose({.deadline = protocol::Time(1)}, from_application);
  cluster.run();
  cluster[1].dawdles = false;
  cluster.now = protocol::Time(1);
  for (int i = 0; i < 100; ++i) cluster[0].node.propose({}, from_application);
  cluster.run();
  CHECK(std::ranges::count(cluster[1].outcomes, Outcome::approved) == 100);
  CHECK(cluster[1].node.open_proposals() == 1);

  cluster[1].node.judged({0, 0}, true);
  cluster.run();
  CHECK(cluster[1].node.idle());
}

TEST_CASE("a flush that a death interrupts waits until every survivor has the message") {
  Cluster cluster(survivable, 4);
  // Process 3 hears from process 0 only through process 2, which is dead.
  cluster.stopped = {2};
  cluster[0].node.send({everyone, 0}, wire::bytes_of("news"), from_application);
  cluster[0].node.flush();
  cluster.run();
  REQUIRE(cluster[3].messages == 0);

  cluster[0].node.link_failed(2, "killed");
  cluster.run([&] { return cluster[0].layout->roster().epoch == 1; });
  cluster.stopped.insert(3);
  cluster.run();
  REQUIRE(cluster[3].messages == 0);
  CHECK(cluster[0].flushes == 0);

  cluster.stopped.erase(3);
  cluster.run();
  CHECK(cluster[3].messages == 1);
  CHECK(cluster[0].flushes == 1);
}

TEST_CASE("a frame that comes before its node has started is read afterwards") {
  Cluster cluster({}, 2, 0, 1);
  cluster[0].node.send({everyone, 0}, wire::bytes_of("early"), from_application);
  cluster.run();
  REQUIRE(cluster[1].messages == 0);

  cluster[1].node.start(cluster[0].layout);
  cluster.run();
  CHECK(cluster[1].messages == 1);
}

TEST_CASE("a shrink holds when its leader dies after telling only those that leave") {
  Cluster cluster(survivable, 7);
  cluster[1].node.resize(1, 3, from_application);
  cluster.run([&] { return cluster[0].layout->size() == 3; });
  REQUIRE(cluster[1].layout->size() == 7);

  cluster.stopped = {0};
  while (const auto transit = cluster.take()) {
    if (transit->from != 0 || transit->to >= 3) cluster.deliver(*transit);
  }
  // Two of the old seven are no majority, but two of the new three are.
  cluster.stopped = {0, 3, 4, 5, 6};
  for (const int gone : cluster.stopped) {
    for (const int survivor : {1, 2}) cluster[survivor].node.link_failed(gone, "it has ended");
  }
  cluster.run();
  for (const int survivor : {1, 2}) {
    CHECK_FALSE(cluster[survivor].failure);
    CHECK(cluster[survivor].layout->members() == std::vector{1, 2});
  }
}

TEST_CASE("a rank that a shrink removes stays until those that remain have heard of it") {
  Cluster cluster(survivable, 3);
  cluster[1].node.resize(1, 2, from_application);
  cluster.run([&] { return cluster[0].layout->size() == 2; });
  REQUIRE(cluster[1].layout->size() == 3);

  cluster.stopped = {1};
  cluster.run();
  CHECK_FALSE(cluster[2].has_finished);
  cluster.stopped = {};
  cluster.run();
  CHECK(cluster[2].has_finished);
}

TEST_CASE("a shrink over a gap does not depend on a spawn") {
  protocol::Config config = survivable;
  config.can_spawn = true;  // but every spawn of this cluster fails
  Cluster cluster(config, 5);
  cluster.stopped = {1};
  cluster[0].node.link_failed(1, "killed");
  cluster.run();
  cluster[0].node.resize(1, 3, from_application);
  cluster.run();
  CHECK(cluster[0].layout->members() == std::vector{0, 2});
  CHECK(cluster[3].has_finished);
  CHECK(cluster[4].has_finished);
}

TEST_CASE("a resize that a death has failed stays ahead of its rank's next one") {
  Cluster cluster(survivable, 5);
  cluster.stopped = {4};
  cluster[0].node.resize(1, 3, from_application);
  cluster[0].node.link_failed(4, "killed");
  cluster[0].advance(cluster.now);
  cluster[0].node.resize(2, 2, from_application);
  cluster.run();
  CHECK(cluster[0].resizes == std::vector<std::uint64_t>{1, 2});
  CHECK(cluster[0].layout->size() == 2);
}

}  // namespace
}  // namespace skipring::test
