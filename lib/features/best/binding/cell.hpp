#pragma once

#include "features/best/entries.hpp"

#include <atomic>
#include <functional>
#include <mutex>

namespace skipring::features::best {

/// Where the application's threads and the progress thread meet over one Best or Stop. It lives as
/// long as the service, from the object's construction or the first entry to arrive.
struct Cell {
  using Watcher = std::function<void(const Entry&)>;
  static constexpr std::uint64_t no_key = UINT64_MAX;

  explicit Cell(ObjectId object) : id(object) {}

  /// Under `mutex`.
  void set(Entry better) {
    // Relaxed: a reader who wants more than the key takes the lock.
    key.store(better.key, std::memory_order_relaxed);
    entry = std::move(better);
    ++improvements;
  }

  /// Solvers read it in their innermost loops, so it shares its cache line with nothing that
  /// changes.
  alignas(64) std::atomic<std::uint64_t> key = no_key;
  const ObjectId id;

  alignas(64) mutable std::mutex mutex;
  std::string name;
  bool is_open = false;  ///< this rank has made the object, and so knows its name and kind
  bool is_stop = false;
  std::optional<Entry> entry;  ///< may be ahead of the protocol's
  /// The causes for which the progress thread has yet to take the entry. Further offers with the
  /// same cause need not tell it again.
  std::vector<Generation> causes;
  std::uint64_t offers = 0;
  std::uint64_t improvements = 0;
  std::shared_ptr<const Watcher> watcher;
  /// What the watcher is to see next, and the work that has been begun for that.
  std::optional<std::pair<Entry, Generation>> unreported;

  /// Held while the watcher runs, which may destroy its own object.
  std::recursive_mutex watching;

  // The progress thread's own.
  bool is_watched = false;
  bool has_task = false;
};

}  // namespace skipring::features::best
