#pragma once

#include "wire/frame.hpp"

#include <mpi.h>

#include <deque>
#include <map>
#include <optional>

namespace skipring::transport {

/// Limits the sends that a process has not yet received. Over shared memory, Open MPI copies a
/// small send into a fragment, calls it done, and gets the fragment back only from its reader. One
/// pool serves all links, so a neighbour that is dead or stopped would soon cut the sender off from
/// everybody. So sends go in runs, each behind a synchronous *mark*, and a run waits until the mark
/// of the run before it has been received. The mesh's thread owns it.
class Throttle {
 public:
  struct Send {
    int process = 0;
    wire::Slice bytes;
    int tag = 0;
    bool synchronous = false;
  };
  /// A send that may go now. With `mark`, a mark goes first, and its request is to be put there.
  struct Turn {
    Send send;
    MPI_Request* mark = nullptr;
  };
  /// Less than any frame.
  static constexpr std::size_t mark_bytes = 1;

  Throttle() = default;
  Throttle(const Throttle&) = delete;
  Throttle& operator=(const Throttle&) = delete;
  ~Throttle();

  /// Returns nothing if it holds the send back.
  std::optional<Turn> offer(Send send);
  /// One that was held back, in order for each process.
  std::optional<Turn> release();
  bool holds_any() const { return !held_.empty(); }
  void forget(int process);

 private:
  static constexpr int run_sends = 32;
  struct Lane {
    int sends_in_run = 0;
    MPI_Request mark = MPI_REQUEST_NULL;

    bool is_open();
    Turn take(Send send);
  };

  std::map<int, Lane> lanes_;
  std::map<int, std::deque<Send>> held_;  // none is empty
};

}  // namespace skipring::transport
