#include "support/wait.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

namespace test {

void wait_until(const std::function<bool()>& condition) {
  using namespace std::chrono_literals;
  for (auto pause = 20us; !condition(); pause = std::min(pause + 20us, 1000us)) {
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace test
