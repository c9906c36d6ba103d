// What the library needs of every version of ConcurrentQueue.
#include "threads/queue.hpp"

#include <doctest/doctest.h>
#include <malloc.h>

#include <array>
#include <cstdint>
#include <thread>

namespace skipring::threads {
namespace {

std::int64_t bytes_in_use() {
  const auto heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

constexpr int burst = 50000;
constexpr std::int64_t burst_bytes = burst * sizeof(int);

void fill_queue(Queue<int>& queue, int count) {
  for (int i = 0; i < count; ++i) queue.push(int{i});
}

std::size_t drain_queue(Queue<int>& queue) {
  static std::array<int, burst> room;
  return queue.pop(room);
}

TEST_CASE("a queue allocates for its first burst only") {
  Queue<int> queue;
  const std::int64_t at_start = bytes_in_use();
  fill_queue(queue, burst);
  const std::int64_t when_full = bytes_in_use();
  REQUIRE(when_full - at_start >= burst_bytes);
  for (int round = 0; round < 10; ++round) {
    REQUIRE(drain_queue(queue) == burst);
    CHECK(when_full - bytes_in_use() < burst_bytes / 10);
    fill_queue(queue, burst);
    CHECK(bytes_in_use() - when_full < burst_bytes / 10);
  }
}

TEST_CASE("threads that come and go leave nothing in a queue") {
  Queue<int> queue;
  const auto visit = [&](int threads) {
    for (int i = 0; i < threads; ++i) {
      std::thread([&] { fill_queue(queue, 3); }).join();
      REQUIRE(drain_queue(queue) == 3);
    }
    return bytes_in_use();
  };
  const std::int64_t warm = visit(100);
  CHECK(visit(500) - warm < 500 * 16);
}

}  // namespace
}  // namespace skipring::threads
