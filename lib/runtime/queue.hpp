#pragma once

#include <concurrentqueue.h>

#include <iterator>

namespace skipring::runtime {

struct QueueTraits : moodycamel::ConcurrentQueueDefaultTraits {
  static constexpr std::size_t BLOCK_SIZE = 128;
  /// From version 1.0.4 on, a busy queue would else free and allocate a block for every 128 items.
  static constexpr bool RECYCLE_ALLOCATED_BLOCKS = true;
};

/// Lock-free, and FIFO for what one thread puts in. It is used without producer tokens: blocks then
/// go back to a common list, and a thread that ends leaves its producer to a later thread.
template <class T>
class Queue {
 public:
  void push(T&& item) {
    if (!queue_.enqueue(std::move(item))) throw std::bad_alloc();
  }
  /// Takes `count` items from an input iterator.
  template <class Iterator>
  void push(Iterator first, std::size_t count) {
    if (!queue_.enqueue_bulk(first, count)) throw std::bad_alloc();
  }

  /// May miss an item while another thread is taking one; size() does not.
  bool pop(T& item) { return queue_.try_dequeue(item); }
  /// Calls `take(T&&)` for up to `most` items, where they lie. Returns their number.
  template <class Take>
  std::size_t pop(std::size_t most, Take take) {
    return queue_.try_dequeue_bulk(Taker<Take>{&take}, most);
  }
  std::size_t size() const { return queue_.size_approx(); }

 private:
  template <class Take>
  struct Taker {
    Take* take;
    Taker& operator*() { return *this; }
    Taker& operator++() { return *this; }
    Taker operator++(int) { return *this; }
    Taker& operator=(T&& item) {
      (*take)(std::move(item));
      return *this;
    }
  };

  moodycamel::ConcurrentQueue<T, QueueTraits> queue_{0};
};

}  // namespace skipring::runtime
