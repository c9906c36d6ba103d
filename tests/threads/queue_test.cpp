// Items are on the heap, so that ThreadSanitizer sees whether the queue publishes what they own.
#include "threads/queue.hpp"

#include "threads/together.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <numeric>

namespace skipring::threads {
namespace {

using Boxed = std::unique_ptr<int>;

/// Runs `write` on each of `writers` threads beside three readers, and returns what each one read.
std::array<std::vector<int>, 3> pass_through(Queue<Boxed>& queue, int writers, int count,
                                             const std::function<void(int)>& write) {
  std::array<std::vector<int>, 3> read;
  std::atomic<int> left = count;
  test::together(3 + writers, [&](int thread) {
    if (thread >= 3) return write(thread - 3);
    // Relaxed: only the queue may order the readers with the writers.
    for (std::array<Boxed, 50> room; left.load(std::memory_order_relaxed) > 0;) {
      const std::size_t taken = thread == 0 ? (queue.pop(room[0]) ? 1 : 0) : queue.pop(room);
      for (Boxed& item : std::span(room).first(taken))
        read[thread].push_back(*Boxed(item.release()));
      left.fetch_sub(static_cast<int>(taken), std::memory_order_relaxed);
      if (taken == 0) std::this_thread::yield();
    }
  });
  std::vector<int> all, expected(count);
  for (const auto& numbers : read) all.insert(all.end(), numbers.begin(), numbers.end());
  std::ranges::sort(all);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(all == expected);
  CHECK(queue.size() == 0);
  return read;
}

TEST_CASE("what many threads push goes to one reader each") {
  Queue<Boxed> queue;
  pass_through(queue, 3, 30000, [&](int writer) {
    for (int i = writer; i < 30000; i += 3) queue.push(std::make_unique<int>(i));
  });
}

TEST_CASE("what threads append in turn, singly or in bulk, reaches every reader in order") {
  constexpr int count = 30000;
  Queue<Boxed> queue;
  std::mutex turn;
  int next = 0;
  const auto read = pass_through(queue, 2, count, [&](int) {
    for (int round = 0;; ++round, std::this_thread::yield()) {
      const std::lock_guard lock(turn);
      if (next == count) return;
      queue.append(std::make_unique<int>(next++));
      std::vector<Boxed> bulk(std::min(round * 37 % 300, count - next));
      for (Boxed& item : bulk) item = std::make_unique<int>(next++);
      if (!bulk.empty()) queue.append(std::make_move_iterator(bulk.begin()), bulk.size());
    }
  });
  for (const auto& numbers : read) CHECK(std::ranges::is_sorted(numbers));
}

TEST_CASE("a queue counts both ways in, and frees what is left in it") {
  const auto item = std::make_shared<int>();
  {
    Queue<std::shared_ptr<int>> queue;
    queue.push(std::shared_ptr(item));
    queue.append(std::shared_ptr(item));
    CHECK(queue.size() == 2);
    CHECK(item.use_count() == 3);
  }
  CHECK(item.use_count() == 1);
}

}  // namespace
}  // namespace skipring::threads
