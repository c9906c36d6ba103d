#pragma once

#include "features/best/binding/cell.hpp"
#include "features/objects/binding/directory.hpp"

namespace skipring::features::best {

/// All Best and Stop objects of a service. Thread-safe, except where a function says otherwise.
class Bests final : public runtime::Binding, Entries::Listener {
 public:
  Bests(const runtime::Context& context, objects::Directory& directory)
      : context_(context), directory_(directory) {}

  /// For other features, on the progress thread. Give it to their bindings in make_bindings().
  Entries& entries() { return entries_; }

  /// `worst` is the key until there is an entry.
  Cell& open_best(const std::string& name, std::string signature, std::uint64_t worst);
  Cell& open_stop(const std::string& name);
  bool offer(Cell& cell, std::uint64_t key, const Payload& witness);
  static std::optional<Entry> current(const Cell& cell);

  /// A Best's watcher is a callback. A Stop's has a thread to itself, because every callback may be
  /// waiting for it.
  void watch(Cell& cell, Cell::Watcher watcher);
  /// Waits for a running watcher.
  static void unwatch(Cell& cell);

 private:
  protocol::Feature& feature() override { return entries_; }
  void add_stats(Stats& stats) const override;
  void improved(ObjectId id, const Entry& entry, Generation generation) override;
  void collect_offers() override;

  Cell& cell_for(ObjectId id);
  void pass_on_offers(Cell& cell, Generation cause);
  void report(Cell& cell, const Entry& entry, Generation cause);
  void post_watcher(Cell& cell);
  void run_watcher(Cell& cell);

  const runtime::Context context_;
  objects::Directory& directory_;
  Entries entries_{*this};
  mutable std::mutex mutex_;
  std::map<ObjectId, Cell> cells_;
  threads::Signal stop_signal_;
  std::optional<threads::CallbackPool> stop_thread_;  // from the first token on
};

class JoinStateBinding final : public runtime::Binding {
 public:
  explicit JoinStateBinding(Bests& bests) : state_(bests.entries()) {}

 private:
  protocol::Feature& feature() override { return state_; }

  JoinState state_;
};

}  // namespace skipring::features::best
