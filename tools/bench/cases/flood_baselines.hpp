// Floods in plain MPI. Each returns the broadcasts per second of all ranks together.
#pragma once

#include "bench.hpp"

#include <cstring>
#include <span>

namespace bench {

/// Numbers one rank's messages at both ends, and checks that the others' all come, in order.
class Ledger {
 public:
  Ledger(const Run& run, int per_rank, std::size_t bytes)
      : bytes_(bytes),
        due_(std::int64_t{per_rank} * (run.size() - 1)),
        next_(static_cast<std::size_t>(run.size())) {}

  void stamp(std::byte* message) {
    std::memcpy(message, &sent_, sizeof sent_);
    std::memcpy(message + bytes_ - sizeof sent_, &sent_, sizeof sent_);
    ++sent_;
  }

  void check(int origin, std::span<const std::byte> message) {
    std::uint64_t head = 0, tail = 0;
    if (message.size() == bytes_) {
      std::memcpy(&head, message.data(), sizeof head);
      std::memcpy(&tail, message.last(sizeof tail).data(), sizeof tail);
    }
    const std::uint64_t expected = next_[static_cast<std::size_t>(origin)]++;
    if (message.size() != bytes_ || head != expected || tail != expected) {
      require(false, "each message arrives once, whole and in order");
    }
    --due_;
  }

  bool complete() const { return due_ == 0; }

 private:
  std::size_t bytes_;
  std::int64_t due_;
  std::uint64_t sent_ = 0;
  std::vector<std::uint64_t> next_;
};

/// MPI_Bcast, each rank the root in turn.
double flood_bcast(const Run& run, int per_rank, std::size_t bytes);
/// Sends `batch` messages in each MPI message, through rings of `depth` buffers. Receives are
/// posted ahead, and only the oldest request of each ring is tested.
double flood_isend(const Run& run, int per_rank, std::size_t bytes, int batch, int depth);

}  // namespace bench
