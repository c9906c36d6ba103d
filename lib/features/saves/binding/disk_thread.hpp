#pragma once

#include "threads/thread.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace skipring::features::saves {

/// Runs tasks that wait for the disk, in order. They must not throw. Thread-safe.
class DiskThread {
 public:
  DiskThread() = default;
  DiskThread(const DiskThread&) = delete;
  DiskThread& operator=(const DiskThread&) = delete;
  ~DiskThread() { stop(); }

  void post(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    wakes_.notify_one();
  }
  /// Waits for the task that is running, and starts no other. For one thread at a time.
  void stop() {
    {
      const std::lock_guard lock(mutex_);
      stops_ = true;
      wakes_.notify_one();
    }
    if (thread_.joinable()) thread_.join();
  }

 private:
  std::function<void()> take() {
    std::unique_lock lock(mutex_);
    wakes_.wait(lock, [this] { return stops_ || !tasks_.empty(); });
    if (stops_) return nullptr;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable wakes_;
  std::deque<std::function<void()>> tasks_;
  bool stops_ = false;
  std::thread thread_ = threads::start_thread("skipring-save", [this] {
    while (const auto task = take()) task();
  });
};

}  // namespace skipring::features::saves
