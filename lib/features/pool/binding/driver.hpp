#pragma once

#include "features/objects/binding/directory.hpp"
#include "features/pool/pools.hpp"

#include <mutex>

namespace skipring::features::pool {

class Session;

/// Shares a service's pools between the progress thread and the workers, under one lock. A worker
/// takes it only when it runs out of jobs or is called, and none of the application's code runs
/// under it. Thread-safe.
class PoolDriver final : public runtime::Binding, protocol::Feature {
 public:
  PoolDriver(const runtime::Context& shared, objects::Directory& names, best::Entries& offers);

  const runtime::Context context;
  objects::Directory& directory;

  Pool& open(ObjectId id, std::string name);

  // See Pools. Only the progress thread calls the last two.
  void mark(std::uint64_t checkpoint);
  std::vector<CallCount> skip_to(std::uint64_t checkpoint);
  void save_with(Saver& saver) { pools_.save_with(saver); }
  std::vector<Excerpt> take_cut(std::uint64_t number);
  void on_share(const ShareTicket& ticket, const Share& share);

  /// Returns `use()`, which runs under the lock. Then the workers see what has changed.
  template <class Use>
  auto locked(Use use) {
    const Lock lock(*this);
    return use();
  }
  /// Makes the progress thread act on what a worker has changed.
  void poke() {
    context.gate.tell([](protocol::Generation) {});
  }
  // Under the lock.
  void add(Session& session) { sessions_.push_back(&session); }
  void remove(Session& session);

 private:
  class Lock {
   public:
    explicit Lock(PoolDriver& driver) : driver_(driver) { driver.mutex_.lock(); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    PoolDriver& driver_;
  };

  protocol::Feature& feature() override { return *this; }
  void add_stats(Stats& stats) const override;

  const char* name() const override { return pools_.name(); }
  void on_view(const protocol::ViewChange& change) override;
  void on_messages(const protocol::Delivery& delivery) override;
  void on_ending(protocol::Ending ending) override;
  bool ready_for_resize(const View& next) override;
  void advance(Time now) override;
  Time next_deadline() const override { return deadline_; }
  void add_stalls(std::vector<protocol::Stall>& stalls) const override;
  protocol::Clue follow(const protocol::Query& query) const override;
  bool has_state() const override { return true; }
  Slice save() const override;
  void load(const Slice& state) override;

  Pools::Note tracer();

  mutable std::mutex mutex_;
  Pools pools_;
  std::map<ObjectId, std::string> names_;
  std::vector<Session*> sessions_;
  std::uint64_t jobs_run_ = 0;  // by sessions that have ended

  /// Until then a turn of the progress thread takes no lock.
  std::atomic<bool> is_used_ = false;
  Time deadline_ = never;  // the progress thread's own
};

}  // namespace skipring::features::pool
