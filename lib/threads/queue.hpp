#pragma once

#include <concurrentqueue.h>

#include <span>

namespace skipring::threads {

struct QueueTraits : moodycamel::ConcurrentQueueDefaultTraits {
  static constexpr std::size_t BLOCK_SIZE = 128;
  /// From version 1.0.4 on, a busy queue would else free and allocate a block for every 128 items.
  static constexpr bool RECYCLE_ALLOCATED_BLOCKS = true;
};

/// Lock-free, for any number of writers and readers. ConcurrentQueue keeps order only within one of
/// its producers, so there are two ways in.
template <class T>
class Queue {
 public:
  Queue() {
    if (!line_.valid()) throw std::bad_alloc();
  }

  /// In no order with other threads' items. A thread that ends leaves its producer to a later one.
  void push(T&& item) {
    if (!queue_.enqueue(std::move(item))) throw std::bad_alloc();
  }
  /// Behind all that was appended before. One thread at a time may append, and any may be next.
  void append(T&& item) {
    if (!queue_.enqueue(line(), std::move(item))) throw std::bad_alloc();
  }
  /// Appends `count` items from an input iterator, all or none.
  template <class Iterator>
  void append(Iterator first, std::size_t count) {
    if (!queue_.enqueue_bulk(line(), first, count)) throw std::bad_alloc();
  }

  /// May miss an item while another thread is taking one; size() does not.
  bool pop(T& item) { return queue_.try_dequeue(item); }
  /// Fills the front of `items`, and returns how many it filled.
  std::size_t pop(std::span<T> items) {
    return queue_.try_dequeue_bulk(items.data(), items.size());
  }
  std::size_t size() const { return queue_.size_approx(); }

 private:
  // g++ would else warn of the null producer that the constructor has ruled out.
  moodycamel::ProducerToken& line() {
    if (!line_.valid()) __builtin_unreachable();
    return line_;
  }

  moodycamel::ConcurrentQueue<T, QueueTraits> queue_{0};
  moodycamel::ProducerToken line_{queue_};
};

}  // namespace skipring::threads
