#pragma once

#include "threads/queue.hpp"
#include "threads/signal.hpp"
#include "threads/thread.hpp"

#include <condition_variable>
#include <list>
#include <mutex>
#include <string>
#include <vector>

namespace skipring::threads {

/// Runs tasks, which must not throw, at most `threads` at once: on its own threads, through the
/// application's executor, or with zero threads in run_pending(). Thread-safe.
class CallbackPool {
 public:
  using Task = std::function<void()>;

  /// `signal` announces new tasks on `topic`. `on_fault` hears of a broken executor.
  CallbackPool(int threads, std::function<void(Task)> executor, Signal& signal, Topics topic,
               std::function<void(const std::string&)> on_fault);
  CallbackPool(const CallbackPool&) = delete;
  CallbackPool& operator=(const CallbackPool&) = delete;
  ~CallbackPool();

  // One thread at a time posts with these two, and it notifies the signal afterwards.
  void post(Task task);
  /// Such tasks run one after the other, in order.
  void post_serial(Task task);
  /// Any thread. Returns false, and leaves the task, if the pool has stopped.
  bool post_unless_stopped(Task& task);

  bool has_threads() const { return thread_count_ > 0; }
  /// Whether run_pending() would run anything.
  bool has_pending() const { return !running_.load() && tasks_.size() > 0; }
  /// Runs the tasks queued so far, unless another thread is doing so. Returns their number.
  std::size_t run_pending();
  /// Runs what is left, except what the executor has not begun, and joins the threads.
  void stop();
  /// Begins no more tasks, and waits for none: for a process that is about to end.
  void halt() { halted_ = true; }

 private:
  struct Job {
    Task task;  ///< none: the next serial task
  };
  class HandOff;

  void work();
  void run(Job& job);
  void execute(Task task);

  int thread_count_;
  std::function<void(Task)> executor_;
  Signal& signal_;
  Topics topic_;
  std::function<void(const std::string&)> on_fault_;

  Queue<Job> tasks_;
  Queue<Job> serial_;
  std::atomic<std::size_t> serial_count_ = 0;
  std::atomic<bool> running_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> halted_ = false;
  std::mutex mutex_;
  std::vector<std::shared_ptr<HandOff>> hand_offs_;
  std::list<CallbackThread> threads_;
};

}  // namespace skipring::threads
