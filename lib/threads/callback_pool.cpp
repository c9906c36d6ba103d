#include "threads/callback_pool.hpp"

#include "threads/exceptions.hpp"

namespace skipring::threads {

/// One task on its way through the application's executor, which may run it late, or never.
class CallbackPool::HandOff {
 public:
  explicit HandOff(Task task) : task_(std::move(task)) {}

  void run() {
    if (!move_on(State::queued, State::running)) return;
    std::exchange(task_, {})();
    move_on(State::running, State::done);
  }
  void withdraw() { move_on(State::queued, State::withdrawn); }

  /// Waits until it has run, or returns the task if it never will.
  Task await() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return state_ == State::done || state_ == State::withdrawn; });
    return std::exchange(task_, {});
  }

 private:
  enum class State { queued, running, done, withdrawn };

  bool move_on(State from, State to) {
    const std::lock_guard lock(mutex_);
    if (state_ != from) return false;
    state_ = to;
    changed_.notify_all();
    return true;
  }

  Task task_;
  std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::queued;
};

CallbackPool::CallbackPool(int threads, std::function<void(Task)> executor, Signal& signal,
                           Topics topic, std::function<void(const std::string&)> on_fault)
    : thread_count_(threads),
      executor_(std::move(executor)),
      signal_(signal),
      topic_(topic),
      on_fault_(std::move(on_fault)) {
  try {
    for (int i = 0; i < threads; ++i) {
      threads_.emplace_back("skipring-call", [this] { work(); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

CallbackPool::~CallbackPool() { stop(); }

void CallbackPool::post(Task task) { tasks_.append({std::move(task)}); }

void CallbackPool::post_serial(Task task) {
  if (thread_count_ <= 1) {
    post(std::move(task));
    return;
  }
  serial_.append({std::move(task)});
  if (serial_count_.fetch_add(1) == 0) tasks_.append({});
}

bool CallbackPool::post_unless_stopped(Task& task) {
  const std::lock_guard lock(mutex_);
  if (stopping_) return false;
  tasks_.push({std::move(task)});
  signal_.notify(topic_);
  return true;
}

void CallbackPool::work() {
  Spinner::of_this_thread().take_role(Spinner::Role::callbacks);
  while (true) {
    const bool last_look = stopping_;
    if (Job job; tasks_.pop(job)) {
      run(job);
    } else if (last_look && tasks_.size() == 0) {
      return;
    } else {
      signal_.wait(topic_, Clock::time_point::max(),
                   [this] { return tasks_.size() > 0 || stopping_; });
    }
  }
}

void CallbackPool::run(Job& job) {
  if (job.task) {
    execute(std::move(job.task));
    return;
  }
  // Only one turn of the serial queue exists at a time, so this pop has no rival and cannot miss.
  serial_.pop(job);
  execute(std::move(job.task));
  if (serial_count_.fetch_sub(1) > 1) tasks_.push({});
}

void CallbackPool::execute(Task task) {
  if (halted_) return;
  if (!executor_) {
    task();
    return;
  }
  const auto hand_off = std::make_shared<HandOff>(std::move(task));
  std::unique_lock lock(mutex_);
  hand_offs_.push_back(hand_off);
  const bool too_late = stopping_;
  lock.unlock();

  std::string fault = "the executor dropped a task without running it";
  try {
    // When the executor lets go of its last copy, the task has run or never will.
    const std::shared_ptr<HandOff> copy(hand_off.get(),
                                        [hand_off](HandOff*) { hand_off->withdraw(); });
    if (!too_late) executor_([copy] { copy->run(); });
  } catch (...) {
    fault = "the executor threw: " + current_exception_text();
    on_fault_(fault);
    hand_off->withdraw();
  }
  if (const Task never_run = hand_off->await()) {
    if (!stopping_) on_fault_(fault);
    // The service is over, so it calls no judge; but someone may be waiting for a continuation.
    never_run();
  }
  lock.lock();
  std::erase(hand_offs_, hand_off);
}

std::size_t CallbackPool::run_pending() {
  std::size_t count = 0;
  if (has_threads() || !has_pending() || running_.exchange(true)) return count;
  for (const std::size_t most = tasks_.size(); count < most; ++count) {
    Job job;
    if (!tasks_.pop(job)) break;
    run(job);
  }
  running_ = false;
  // Another thread may have found the pool busy, and gone to sleep.
  if (tasks_.size() > 0 || stopping_) signal_.notify(topic_);
  return count;
}

void CallbackPool::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for (const auto& hand_off : hand_offs_) hand_off->withdraw();
  }
  signal_.notify(topic_);
  threads_.clear();
  while (!has_threads() && (running_ || tasks_.size() > 0)) {
    signal_.wait(topic_, Clock::time_point::max(), [this] { return !running_; });
    run_pending();
  }
}

}  // namespace skipring::threads
