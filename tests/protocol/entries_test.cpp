// B1 when a quiesce races with later offers, which random schedules hardly ever tell apart.
#include "features/best/entries.hpp"

#include <doctest/doctest.h>

#include <set>

namespace skipring::test {
namespace {

using features::best::Entries;
using features::best::Entry;
using protocol::Generation;

/// One of two ranks. What it sends stays here until the test hands it over.
struct Neighbour final : protocol::Port, Entries::Listener {
  explicit Neighbour(int own) : number(own) {
    entries.attach(*this);
    entries.on_view({.view = {0, {0, 1}, {}, {}}, .rank = own});
  }
  void pass_to(Neighbour& other) {
    for (const protocol::Delivery& each : std::exchange(sent, {})) other.entries.on_messages(each);
  }

  void send(int, const wire::Slice& message, Generation cause) override {
    sent.push_back({.origin = number, .bytes = message, .count = 1, .generation = cause});
  }
  void broadcast(const wire::Slice&, bool, Generation) override { FAIL("nobody leaves"); }
  Generation generation_of(Generation cause) const override { return cause; }
  Generation begin_work(Generation cause) override { return *work.insert(cause); }
  void end_work(Generation generation) override { work.erase(work.find(generation)); }
  int rank() const override { return number; }
  protocol::Tree tree(int) override {
    return number == 0 ? protocol::Tree{-1, {1}} : protocol::Tree{0, {}};
  }
  const protocol::Config& config() const override { return settings; }
  bool in_quiesce() const override { return false; }
  std::optional<std::uint64_t> mark() override { return {}; }
  bool delivered(std::uint64_t) const override { return false; }
  void improved(std::uint64_t, const Entry&, Generation) override {}
  void collect_offers() override {}

  int number;
  protocol::Config settings;
  std::vector<protocol::Delivery> sent;
  std::multiset<Generation> work;
  Entries entries{*this};
};

TEST_CASE("an entry that waits for its link keeps the quiesce of an offer that it supersedes") {
  Neighbour first(0), second(1);
  for (std::uint64_t key = 100; key > 0; --key) first.entries.offer(7, {key, 0}, 1);
  CHECK(first.sent.size() == 2);
  CHECK((first.work == std::multiset<Generation>{1}));

  first.entries.offer(7, {50, 0}, 0);
  CHECK((first.work == std::multiset<Generation>{0}));
  first.pass_to(second);
  second.pass_to(first);
  REQUIRE(first.sent.size() == 1);
  CHECK(first.sent.front().generation == 0);
  CHECK(first.work.empty());
  first.pass_to(second);
  CHECK(second.entries.find(7)->key == 1);
}

TEST_CASE("another feature can carry entries, and is given each change once") {
  Neighbour first(0), second(1);
  std::uint64_t mark = 0;
  first.entries.offer(7, {5, 0, wire::copy_of(wire::bytes_of("tour"))}, 0);
  second.entries.merge(first.entries.changes_since(mark), 0);
  CHECK(second.entries.find(7)->witness.text() == "tour");
  CHECK(first.entries.changes_since(mark).empty());
  CHECK_FALSE(first.entries.snapshot().empty());
}

}  // namespace
}  // namespace skipring::test
