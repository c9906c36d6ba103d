// The state of the layer. There is one per process, because MPI's functions take no context.
//
// Invariant: a message is in its sender's `sent` before MPI sees it, and enters its receiver's
// `received` once, when its data has arrived whole. So while no send can begin, a peer's `sent`
// equals this process's `received` exactly if nothing from it is on the wire.
//
// Any thread may use the state under the lock. Nothing that can block, call an error handler or
// run other code of the application is done under it.
#pragma once

#include "bookmark/operations.hpp"

#include <skipring/bookmark.hpp>

#include <string_view>
#include <thread>

namespace skipring::bookmark {

/// Costs one atomic operation where std::mutex costs two and two calls, which a ping-pong shows.
class SpinLock {
 public:
  void lock() {
    // Acquire and release are the orders of any lock; the relaxed load only watches for a chance.
    while (locked_.exchange(true, std::memory_order_acquire)) {
      for (int spins = 0; locked_.load(std::memory_order_relaxed);) {
        if (spins < 200) {
          ++spins;
        } else {
          std::this_thread::yield();
        }
      }
    }
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> locked_ = false;
};
using Lock = std::unique_lock<SpinLock>;

/// A receive or probe that found no held message and is now in MPI, or on its way there. A drain
/// leaves matching messages to it: if it took one, the call could wait for ever.
struct Announcement {
  const Communicator* comm = nullptr;
  Pattern pattern;
};

/// A message that a matched probe has set aside. Its data is with MPI until `handle` is null.
struct Matched {
  std::shared_ptr<Communicator> comm;
  Pin pin;
  MPI_Message handle = MPI_MESSAGE_NULL;
  std::size_t bytes = 0;
  HeldMessage message;
};

/// A request that the application has let go of, and whose end the layer must still see.
struct Orphan {
  MPI_Request request;
  Operation operation;
};

/// Restored messages whose communicator has not been found yet.
struct Unclaimed {
  Identity identity;
  std::vector<HeldMessage> messages;
};

struct Layer {
  /// Takes the lock at a moment when no drain is collecting.
  Lock lock_between_drains() {
    Lock lock(mutex);
    if (draining) wait_for_drain(lock);
    return lock;
  }
  /// Returns with the lock held and no drain collecting.
  void wait_for_drain(Lock& lock);

  /// The application's communicator of that handle; null for Skipring's own and invalid ones. May
  /// let go of the lock in between. The result is valid until the lock is next released.
  const std::shared_ptr<Communicator>* covered(MPI_Comm handle, Lock& lock) {
    const auto* comm = comms.find(handle);
    if (comm == nullptr) comm = discover(handle, lock);
    return comm == nullptr || (*comm)->own ? nullptr : comm;
  }
  /// The same, for a call that is about to send or receive: it returns between drains.
  const std::shared_ptr<Communicator>* admit(MPI_Comm handle, Lock& lock) {
    const auto* comm = covered(handle, lock);
    while (comm != nullptr && draining) {
      wait_for_drain(lock);
      comm = covered(handle, lock);
    }
    return comm;
  }
  /// Enters a communicator that was made by a call which the layer does not intercept.
  const std::shared_ptr<Communicator>* discover(MPI_Comm handle, Lock& lock);

  // These need the lock.
  void count_receive(const Communicator& comm, int source) {
    if (const int peer = comm.peer(source); peer != no_peer) ++received[peer];
  }
  /// Brings the counts up to date with a send or receive that MPI has completed.
  void settle(Operation& operation, const MPI_Status& status) {
    const bool unsettled = operation.unsettled();
    operation.counted = true;
    if (!unsettled) return;
    int cancelled = 0;
    PMPI_Test_cancelled(&status, &cancelled);
    if (operation.kind == Operation::Kind::send) {
      if (cancelled != 0) --sent[operation.peer];
    } else if (cancelled == 0) {
      const int source = operation.pattern.source;
      count_receive(*operation.comm, source == MPI_ANY_SOURCE ? status.MPI_SOURCE : source);
    }
  }
  /// Gives `comm` the restored messages that were saved from its counterpart.
  void claim_restored(Communicator& comm);
  void claim_all_restored();
  /// Takes note of messages that can no longer be received on `comm`.
  void write_off(Communicator& comm);
  Held held() const;

  // These take the lock.
  void adopt(Orphan orphan);
  /// Tests the orphans, and drops those that are complete.
  void reap_orphans();
  /// Lets MPI free the communicators that the application freed while they were pinned.
  void free_unpinned();

  /// Called when MPI has started.
  void start();
  /// Throws unless the layer has seen MPI start, and not yet end.
  void require_running() const;

  SpinLock mutex;
  /// Changes under the lock. While set, the application's sends, receives and probes wait.
  std::atomic<bool> draining = false;
  std::atomic<bool> running = false;
  int world_rank = 0;
  int world_size = 0;

  std::vector<std::uint64_t> sent, received;  ///< by peer, over all communicators
  std::vector<std::uint64_t> drained;         ///< `sent` as of the last drain with that peer
  Communicators comms;
  Operations operations;
  std::vector<const Announcement*> announcements;
  std::map<std::uintptr_t, Matched> matched;  ///< by the token that the application has
  std::uintptr_t tokens_issued = 0;
  std::uint64_t arrivals = 0;
  std::vector<Orphan> orphans;
  std::size_t reap_at = 0;  ///< the number of orphans at which to test them next
  std::vector<Unclaimed> unclaimed;
  std::size_t written_off = 0;             ///< since a drain last reported it
  std::map<std::string_view, int> open;    ///< uncovered things, by the function that made them
  std::map<MPI_Win, const char*> windows;  ///< each with its key in `open`
  Loopback loopback;
};

/// Never destroyed: MPI may be called from the destructors of static objects.
inline Layer& layer() {
  static union Immortal {
    Immortal() : value() {}
    ~Immortal() {}
    Layer value;
  } immortal;
  return immortal.value;
}

/// While one lives, the application's other threads begin no send, receive or probe, and so take
/// no held message. Whoever collects or copies messages has one, and needs the lock only briefly.
class Pause {
 public:
  Pause() {
    const Lock lock = layer().lock_between_drains();
    layer().draining = true;
  }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() {
    const Lock lock(layer().mutex);
    layer().draining = false;
    layer().draining.notify_all();
  }
};

}  // namespace skipring::bookmark
