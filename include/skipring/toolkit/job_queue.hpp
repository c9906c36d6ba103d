// Not part of the interface: the jobs that one worker of a pool holds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

namespace skipring::detail {

/// The highest priority first, and among equals the newest. While all are equal it is just a stack.
template <class Job>
class JobQueue {
 public:
  bool empty() const { return stack_.empty() && heap_.empty(); }
  std::size_t size() const { return stack_.size() + heap_.size(); }
  /// The priority of what pop() would return.
  std::int64_t top() const { return stack_is_next() ? level_ : heap_.front().priority; }

  void push(Job&& job, std::int64_t priority) {
    if (priority != level_) [[unlikely]] {
      if (!stack_.empty()) return push_on_heap(std::move(job), priority);
      level_ = priority;
    }
    stack_.push_back(std::move(job));
  }

  Job pop() {
    if (!stack_is_next()) [[unlikely]] {
      return pop_from_heap();
    }
    Job job = std::move(stack_.back());
    stack_.pop_back();
    return job;
  }

  /// Calls `visit(const Job&, priority)` for each, among equal priorities the oldest first.
  template <class Visit>
  void drain(Visit visit) {
    std::sort(heap_.begin(), heap_.end());
    for (const Entry& entry : heap_) visit(entry.job, entry.priority);
    for (const Job& job : stack_) visit(job, level_);
    clear();
  }
  void clear() {
    stack_.clear();
    heap_.clear();
  }

 private:
  struct Entry {
    std::int64_t priority;
    std::uint64_t serial;
    Job job;

    bool operator<(const Entry& other) const {
      return std::tie(priority, serial) < std::tie(other.priority, other.serial);
    }
  };

  // Nothing of the stack's priority enters the heap while the stack is in use, so it wins a tie.
  bool stack_is_next() const {
    return heap_.empty() || (!stack_.empty() && level_ >= heap_.front().priority);
  }
  void push_on_heap(Job&& job, std::int64_t priority) {
    heap_.push_back({priority, serial_++, std::move(job)});
    std::push_heap(heap_.begin(), heap_.end());
  }
  Job pop_from_heap() {
    std::pop_heap(heap_.begin(), heap_.end());
    Job job = std::move(heap_.back().job);
    heap_.pop_back();
    return job;
  }

  std::vector<Job> stack_;
  std::int64_t level_ = 0;  // the priority of all on the stack
  std::vector<Entry> heap_;
  std::uint64_t serial_ = 0;
};

}  // namespace skipring::detail
