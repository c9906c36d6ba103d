#include "runtime/outbox.hpp"

#include "threads/together.hpp"

#include <doctest/doctest.h>

#include <numeric>

namespace skipring::runtime {
namespace {

constexpr std::size_t outbox_frame_bytes = 1024;
constexpr auto admit_all = [] { return true; };

/// Submits numbers in each of the outbox's three forms, and reads them back.
struct OutboxRig {
  template <class Admit>
  bool small(const protocol::Address& to, int number, Admit admit) {
    return outbox.append(to, std::as_bytes(std::span(&number, 1)), 0, admit);
  }
  void large(const protocol::Address& to, int number) {
    const auto make = [&] {
      return LargeMessage{to, wire::copy_of(std::as_bytes(std::span(&number, 1)))};
    };
    outbox.push(make, 0, admit_all);
  }
  void command(int number) {
    const auto run = [this, number](Generation) { taken.push_back(number); };
    outbox.push([&] { return Command{run}; }, 0, admit_all);
  }

  bool drain() {
    const auto read = [&](wire::Bytes bytes) {
      std::memcpy(&taken.emplace_back(), bytes.data(), sizeof(int));
    };
    return outbox.drain([&](Submission& submission) {
      ++submissions;
      if (const auto* order = std::get_if<Command>(&submission.what)) return order->run(0);
      if (const auto* one = std::get_if<LargeMessage>(&submission.what)) {
        return read(one->bytes.bytes());
      }
      protocol::Batch& batch = std::get<SmallMessages>(submission.what).batch;
      CHECK(batch.frame_size() <= outbox_frame_bytes);
      const std::size_t count = batch.count();
      const wire::Slice frame = batch.finish({}).finish();
      const wire::Bytes messages = frame.bytes().subspan(protocol::Batch::messages_start);
      protocol::Delivery{.packed = true, .bytes = wire::share(frame, messages), .count = count}
          .for_each(read);
    });
  }

  Outbox outbox{outbox_frame_bytes};
  std::vector<int> taken;
  int submissions = 0;
};

std::vector<int> first_numbers(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST_CASE("a small message joins its stream's batch, but passes no command and no other kind") {
  OutboxRig rig;
  const protocol::Address first{.channel = 0}, second{.channel = 1}, send{1, 0};
  rig.small(first, 0, admit_all);
  rig.small(second, 2, admit_all);
  rig.small(first, 1, admit_all);
  rig.command(3);
  rig.small(first, 4, admit_all);
  rig.small(send, 5, admit_all);
  rig.small(first, 6, admit_all);
  rig.large(first, 7);
  rig.small(first, 8, admit_all);
  CHECK_FALSE(rig.small(first, -1, [] { return false; }));
  CHECK(rig.outbox.size() == 9);
  CHECK(rig.drain());
  CHECK(rig.taken == first_numbers(9));
  CHECK(rig.submissions == 8);
  CHECK(rig.outbox.is_idle());
  CHECK_FALSE(rig.drain());
}

TEST_CASE("M2 M5: calls that follow each other on different threads are drained in that order") {
  constexpr int count = 20000;
  OutboxRig rig;
  std::mutex turn;
  int next = 0;
  test::together(4, [&](int thread) {
    while (thread == 0 && std::ssize(rig.taken) < count) {
      if (!rig.drain()) std::this_thread::yield();
    }
    while (thread > 0) {
      const std::lock_guard lock(turn);
      if (next == count) return;
      const protocol::Address to{next / 300 % 2 == 0 ? protocol::everyone : 1, 0, next % 500 == 0};
      if (next % 701 == 0) {
        rig.command(next++);
      } else if (next % 211 == 0) {
        rig.large(to, next++);
      } else {
        rig.small(to, next++, admit_all);
      }
    }
  });
  CHECK(rig.taken == first_numbers(count));
}

TEST_CASE("a reader that sleeps on the doorbell misses nothing") {
  constexpr int writers = 3, each = 3000;
  OutboxRig rig;
  std::atomic<int> drained = 0;
  test::together(1 + writers, [&](int thread) {
    for (; thread == 0 && drained < writers * each; drained = static_cast<int>(rig.taken.size())) {
      if (rig.drain() || rig.outbox.was_locked()) continue;
      transport::Doorbell::own().sleep_until(threads::Clock::time_point::max(),
                                             [&] { return rig.outbox.has_news(); });
    }
    for (int i = 0; thread > 0 && i < each; ++i) {
      rig.small({.channel = thread % 2}, (thread - 1) * each + i, admit_all);
      while (i % 30 == 0 && drained <= i) std::this_thread::yield();
    }
  });
  std::ranges::stable_sort(rig.taken, {}, [](int number) { return number / each; });
  CHECK(rig.taken == first_numbers(writers * each));
}

TEST_CASE("whoever closes the outbox and then submits comes after all that it admitted") {
  for (int round = 0; round < 30; ++round) {
    OutboxRig rig;
    std::atomic<bool> open = true;
    std::atomic<int> admitted = 0;
    test::together(3, [&](int thread) {
      if (thread == 0) {
        while (admitted < round) std::this_thread::yield();
        open = false;
        rig.command(-1);
      }
      while (thread > 0 && rig.small({}, 0, [&] { return open.load(); })) {
        if (++admitted % 100 == 0) std::this_thread::yield();
      }
    });
    rig.drain();
    REQUIRE(std::ssize(rig.taken) == admitted + 1);
    REQUIRE(rig.taken.back() == -1);
  }
}

}  // namespace
}  // namespace skipring::runtime
