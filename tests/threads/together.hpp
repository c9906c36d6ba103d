#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

namespace test {

/// Runs `body(0)` to `body(count - 1)` on threads that start together, and joins them.
inline void together(int count, const std::function<void(int)>& body) {
  std::atomic<int> missing = count;
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      for (--missing; missing > 0;) std::this_thread::yield();
      body(i);
    });
  }
}

}  // namespace test
