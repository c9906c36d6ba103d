#include "threads/callback_pool.hpp"

#include "support/wait.hpp"
#include "threads/together.hpp"

#include <doctest/doctest.h>

#include <numeric>

namespace skipring::threads {
namespace {

using PoolTask = CallbackPool::Task;

struct PoolRig {
  explicit PoolRig(int threads, std::function<void(PoolTask)> executor = {})
      : pool(threads, std::move(executor), signal, topic, [this](const std::string& text) {
          const std::lock_guard lock(mutex);
          faults += text + "\n";
        }) {}

  void post(PoolTask task) {
    pool.post(std::move(task));
    signal.notify(topic);
  }
  void post_serial(PoolTask task) {
    pool.post_serial(std::move(task));
    signal.notify(topic);
  }

  static constexpr Topics topic = 4;
  Signal signal;
  std::mutex mutex;
  std::string faults;
  CallbackPool pool;
};

std::vector<int> numbers_below(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST_CASE("a pool runs as many tasks at once as it has threads, and no more") {
  std::atomic<int> inside = 0, ended = 0, excess = 0;
  std::atomic<bool> full = false;
  PoolRig rig(3);
  for (int i = 0; i < 300; ++i) {
    rig.post([&] {
      const int now = ++inside;
      if (now == 3) full = true;
      excess += now > 3;
      test::wait_until([&] { return full.load(); });
      --inside;
      ++ended;
    });
  }
  rig.pool.stop();
  CHECK(ended == 300);
  CHECK(excess == 0);
}

TEST_CASE("serial tasks run in order and see each other's writes, among other tasks") {
  constexpr int count = 5000;
  for (const int threads : {0, 1, 4}) {
    std::vector<int> order;
    std::atomic<int> others = 0;
    PoolRig rig(threads);
    for (int i = 0; i < count; ++i) {
      rig.post_serial([&, i] { order.push_back(i); });
      rig.post([&] { others.fetch_add(1, std::memory_order_relaxed); });  // orders nothing
      if (i % 100 == 0) std::this_thread::yield();
    }
    rig.pool.stop();
    CHECK(order == numbers_below(count));
    CHECK(others == count);
  }
}

TEST_CASE("without threads, those who call run_pending run the tasks one at a time, in order") {
  constexpr int count = 5000;
  std::vector<int> order;
  std::atomic<std::size_t> ran = 0;
  PoolRig rig(0);
  test::together(4, [&](int thread) {
    for (int i = 0; thread == 0 && i < count; ++i) rig.post([&, i] { order.push_back(i); });
    for (; ran < count; std::this_thread::yield()) ran += rig.pool.run_pending();
  });
  CHECK(order == numbers_below(count));
  CHECK_FALSE(rig.pool.has_pending());
}

TEST_CASE("a task that races with stop is either run or given back") {
  for (int round = 0; round < 30; ++round) {
    std::atomic<int> accepted = 0, ran = 0;
    PoolRig rig(round % 3);
    test::together(3, [&](int thread) {
      if (thread == 0) {
        while (accepted < round) std::this_thread::yield();
        rig.pool.stop();
        return;
      }
      for (;; ++accepted, std::this_thread::yield()) {
        PoolTask task = [&] { ++ran; };
        if (rig.pool.post_unless_stopped(task)) continue;
        CHECK(task != nullptr);
        return;
      }
    });
    REQUIRE(ran == accepted);
  }
}

TEST_CASE("an executor's threads run the tasks, and serial ones still in order") {
  std::vector<int> order;
  std::atomic<int> ended = 0, handed_over = 0;
  std::mutex mutex;
  std::vector<std::jthread> threads;
  PoolRig rig(2, [&](PoolTask task) {
    ++handed_over;
    const std::lock_guard lock(mutex);
    threads.emplace_back(std::move(task));
  });
  for (int i = 0; i < 50; ++i) {
    rig.post_serial([&, i] {
      order.push_back(i);
      ++ended;
    });
  }
  test::wait_until([&] { return ended == 50; });
  rig.pool.stop();
  CHECK(order == numbers_below(50));
  CHECK(handed_over == 50);
  CHECK(rig.faults.empty());
}

TEST_CASE("an executor that drops a task or throws is reported, and the task still runs once") {
  for (const bool throws : {false, true}) {
    std::atomic<int> ran = 0;
    PoolRig rig(1, [&](const PoolTask&) {
      if (throws) throw std::runtime_error("the queue is full");
    });
    rig.post([&] { ++ran; });
    test::wait_until([&] { return ran > 0; });
    rig.pool.stop();
    CHECK(ran == 1);
    CHECK(rig.faults.find(throws ? "the queue is full" : "dropped a task") != std::string::npos);
  }
}

TEST_CASE("a pool that has halted begins no more tasks") {
  std::atomic<int> ran = 0;
  PoolRig rig(1);
  rig.post([&] {
    ++ran;
    rig.pool.halt();
  });
  rig.post([&] { ++ran; });
  rig.pool.stop();
  CHECK(ran == 1);
}

}  // namespace
}  // namespace skipring::threads
