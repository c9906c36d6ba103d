// Plays one seeded plan twice: on MPI itself (its PMPI_ names), and through the layer with drains.
#include "bookmark/traffic.hpp"

#include <array>
#include <cstdlib>
#include <deque>
#include <list>
#include <map>
#include <random>
#include <set>

namespace traffic {
namespace {

#define CALL(name, ...) (layered_ ? MPI_##name(__VA_ARGS__) : PMPI_##name(__VA_ARGS__))

/// By communicator, source and tag: the data of the messages, in order of receipt.
using Transcript = std::map<std::array<int, 3>, std::vector<std::vector<int>>>;

class Game {
 public:
  Game(unsigned seed, bool layered)
      : layered_(layered), plan_(seed), own_(seed * 977 + test::rank()) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comms_[0]);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -test::rank(), &comms_[1]);
  }
  Game(const Game&) = delete;
  Game& operator=(const Game&) = delete;
  ~Game() {
    for (MPI_Comm& comm : comms_) MPI_Comm_free(&comm);
  }

  Transcript play() {
    for (int round = 0; round < rounds; ++round) {
      send_batch();
      std::list<Receive> posted = post_wildcards();
      maybe_drain(posted.size());
      for (Receive& receive : posted) finish(receive);
      for (int i = pick(own_, batch); i > 0 && !due_.empty(); --i) receive_one();
      maybe_drain(0);
    }
    while (!due_.empty()) receive_one();
    for (Sent& sent : sent_) {
      MPI_Status status;
      await(sent.request, status);
    }
    return transcript_;
  }

  std::size_t most_held() const { return most_held_; }

 private:
  static constexpr int rounds = 12;
  static constexpr int batch = 20;
  static constexpr int longest = 20'000;

  struct Envelope {
    int comm, source, tag, serial;
  };
  struct Sent {
    std::vector<int> data;
    MPI_Request request{};
  };
  struct Receive {
    int comm, source, tag;
    std::vector<int> data = std::vector<int>(longest);
    MPI_Request request{};
    MPI_Status status{};
  };

  static int pick(std::mt19937& random, int limit) { return static_cast<int>(random() % limit); }

  /// Sleeps, since there may be more ranks than cores.
  void await(MPI_Request& request, MPI_Status& status) const {
    test::wait_until([&] {
      int done = 0;
      CALL(Test, &request, &done, &status);
      return done != 0;
    });
    if (request != MPI_REQUEST_NULL) CALL(Request_free, &request);
  }

  /// Every rank draws the whole batch, and so knows what is due to it.
  void send_batch() {
    for (int i = 0; i < batch * test::size() / 2; ++i) {
      const Envelope envelope{pick(plan_, 2), pick(plan_, test::size()), pick(plan_, 3), serial_++};
      const int to = pick(plan_, test::size());
      const int ints = 1 + pick(plan_, pick(plan_, 6) == 0 ? longest : 16);
      const int mode = pick(plan_, 3);
      MPI_Comm comm = comms_[envelope.comm];
      if (to == test::rank(comm) && early_.erase(envelope.serial) == 0) due_.push_back(envelope);
      if (envelope.source != test::rank(comm)) continue;
      auto& [data, request] = sent_.emplace_back(Sent{counting(ints, envelope.serial)});
      if (mode == 0) CALL(Isend, data.data(), ints, MPI_INT, to, envelope.tag, comm, &request);
      if (mode == 1) CALL(Issend, data.data(), ints, MPI_INT, to, envelope.tag, comm, &request);
      if (mode == 2) {
        CALL(Send_init, data.data(), ints, MPI_INT, to, envelope.tag, comm, &request);
        CALL(Start, &request);
      }
    }
  }

  std::list<Receive> post_wildcards() {
    std::list<Receive> posted;
    for (const Envelope& envelope : due_) {
      if (pick(own_, 8) != 0) continue;
      Receive& r = posted.emplace_back(Receive{envelope.comm, MPI_ANY_SOURCE, MPI_ANY_TAG});
      CALL(Irecv, r.data.data(), longest, MPI_INT, r.source, r.tag, comms_[r.comm], &r.request);
    }
    return posted;
  }

  void maybe_drain(std::size_t posted) {
    if (pick(plan_, 3) != 0 || !layered_) return;
    const bookmark::Held held = drain();
    CHECK(held.messages == due_.size() - posted);
    most_held_ = std::max(most_held_, held.messages);
  }

  void receive_one() {
    const Envelope& wanted = due_[pick(own_, static_cast<int>(due_.size()))];
    Receive r{wanted.comm, pick(own_, 2) == 0 ? wanted.source : MPI_ANY_SOURCE,
              pick(own_, 2) == 0 ? wanted.tag : MPI_ANY_TAG};
    MPI_Comm comm = comms_[r.comm];
    const int form = pick(own_, 4);
    MPI_Message message{};
    if (form < 2) {
      test::wait_until([&] {
        int found = 0;
        if (form == 0) CALL(Iprobe, r.source, r.tag, comm, &found, &r.status);
        if (form == 1) CALL(Improbe, r.source, r.tag, comm, &found, &message, &r.status);
        return found != 0;
      });
    }
    if (form == 0) {
      CALL(Recv, r.data.data(), longest, MPI_INT, r.status.MPI_SOURCE, r.status.MPI_TAG, comm,
           &r.status);
      return record(r);
    }
    if (form == 1) CALL(Imrecv, r.data.data(), longest, MPI_INT, &message, &r.request);
    if (form == 2) CALL(Irecv, r.data.data(), longest, MPI_INT, r.source, r.tag, comm, &r.request);
    if (form == 3) {
      CALL(Recv_init, r.data.data(), longest, MPI_INT, r.source, r.tag, comm, &r.request);
      CALL(Start, &r.request);
    }
    finish(r);
  }

  void finish(Receive& receive) {
    await(receive.request, receive.status);
    record(receive);
  }

  void record(Receive& r) {
    int ints = 0;
    MPI_Get_count(&r.status, MPI_INT, &ints);
    r.data.resize(ints);
    const int serial = r.data.at(0);
    // It must be the earliest from its source that the pattern matches.
    const auto first = std::find_if(due_.begin(), due_.end(), [&](const Envelope& e) {
      return e.comm == r.comm && e.source == r.status.MPI_SOURCE &&
             (r.tag == MPI_ANY_TAG || r.tag == e.tag);
    });
    if (first != due_.end()) {
      REQUIRE(first->serial == serial);
      due_.erase(first);
    } else {
      REQUIRE(serial >= serial_);
      early_.insert(serial);
    }
    transcript_[{r.comm, r.status.MPI_SOURCE, r.status.MPI_TAG}].push_back(std::move(r.data));
  }

  bool layered_;
  std::mt19937 plan_;  ///< draws the same on all ranks
  std::mt19937 own_;
  std::array<MPI_Comm, 2> comms_{};
  int serial_ = 0;
  std::deque<Envelope> due_;
  std::set<int> early_;  ///< taken by a wildcard from a rank that is a round ahead
  std::list<Sent> sent_;
  Transcript transcript_;
  std::size_t most_held_ = 0;
};

TEST_CASE("random traffic with random drains arrives as it does without the layer" *
          doctest::test_suite("random")) {
  const char* wanted = std::getenv("SKIPRING_TEST_SEEDS");
  const int seeds = wanted != nullptr ? std::stoi(wanted) : 3;
  std::size_t most_held = 0;
  for (int seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    const Transcript plain = Game(seed, false).play();
    Game layered(seed, true);
    CHECK(!plain.empty());
    CHECK((layered.play() == plain));
    most_held = std::max(most_held, layered.most_held());
    CHECK(drain().messages == 0);
  }
  CHECK(most_held > 0);
}

}  // namespace
}  // namespace traffic
