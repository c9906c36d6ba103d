// A lost wake-up shows as a hang, which the test's time limit ends.
#include "threads/signal.hpp"

#include "threads/together.hpp"

#include <doctest/doctest.h>

namespace skipring::threads {
namespace {

constexpr Clock::time_point no_deadline = Clock::time_point::max();

TEST_CASE("threads that pass a turn round lose no wake-up, whether they spin or sleep") {
  constexpr int threads = 4, turns = 4000;
  Signal signal;
  std::atomic<int> turn = 0;
  int unguarded = 0;
  const auto topic_of = [](int thread) { return Topics{1} << thread % 2; };
  test::together(threads, [&](int thread) {
    for (int mine = thread; mine < turns; mine += threads) {
      signal.wait(topic_of(thread), no_deadline, [&] { return turn == mine; });
      ++unguarded;
      // On both sides of the moment at which the next thread stops spinning.
      const auto until = Clock::now() + std::chrono::microseconds(mine % 97);
      while (Clock::now() < until) continue;
      ++turn;
      signal.notify(topic_of(thread + 1));
    }
  });
  CHECK(unguarded == turns);
}

TEST_CASE("one notice wakes all who wait for any of its topics") {
  for (int round = 0; round < 50; ++round) {
    Signal signal;
    std::atomic<bool> ready = false;
    std::atomic<int> woken = 0;
    test::together(4, [&](int thread) {
      if (thread == 0) {
        std::this_thread::sleep_for(std::chrono::microseconds(10 * round));
        ready = true;
        signal.notify(0b0110);
      } else {
        woken += signal.wait(Topics{0b0010} * thread, no_deadline, [&] { return ready.load(); });
      }
    });
    REQUIRE(woken == 3);
  }
}

TEST_CASE("a wait ends at its deadline and no sooner, whatever is announced meanwhile") {
  Signal signal;
  const std::jthread noise([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::yield()) signal.notify(~Topics{0});
  });
  const auto deadline = Clock::now() + std::chrono::milliseconds(5);
  CHECK_FALSE(signal.wait(1, deadline, [] { return false; }));
  CHECK(Clock::now() >= deadline);
  CHECK(signal.wait(1, deadline, [] { return true; }));
}

}  // namespace
}  // namespace skipring::threads
