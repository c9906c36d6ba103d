#pragma once

#include "features/pool/binding/driver.hpp"
#include "features/saves/binding/directory_disk.hpp"
#include "features/saves/binding/disk_thread.hpp"
#include "features/saves/saves.hpp"

namespace skipring::features::saves {

/// Joins Saves to the disk, and to the program's objects. The program's threads call the public
/// functions, only if is_on(). Those that compare with what is saved throw `mismatch`, and then
/// this job saves no more: it would spoil the saves of the one that it differs from.
class SaveDriver final : public runtime::Binding, Saves::Host {
 public:
  SaveDriver(const runtime::Context& context, best::Entries& entries);
  /// While the bindings are made. The pools come after this one.
  void serve(pool::PoolDriver& pools);

  bool is_on() const { return thread_.has_value(); }

  void declare_best(const std::string& name, const std::string& type);
  /// For the next run of that pool.
  pool::RunLabel label_run(const std::string& pool, const std::string& types, std::uint64_t roots);
  /// After load(), on a rank that has joined: the runs that the others made before that checkpoint.
  void skip_runs(const std::vector<pool::CallCount>& skipped);

  // For the one thread that is in a call of Collectives. `version` and `ranks` are what the
  // participant counts, which knows nothing of earlier jobs.

  /// What Collectives::version() adds to that.
  std::uint64_t versions_before() const { return versions_before_; }
  /// Whether this rank is the one to write a checkpoint's global part.
  bool writes_global() const;
  void stage(std::uint64_t version, Checkpoints::Parts parts);
  void commit(std::uint64_t version, int owners);
  /// What load_checkpoint() returns, given what the job has in memory.
  Checkpoints::Parts load(std::uint64_t version, int ranks, Checkpoints::Parts in_memory);

 private:
  protocol::Feature& feature() override { return saves_; }
  void found(const runtime::Founders& founders) override;
  void add_stats(Stats& stats) const override;
  void stop_attending() noexcept override;

  void joined(const Outset* outset) override;
  std::vector<pool::Excerpt> cut_pools(std::uint64_t cut) override { return pools_->take_cut(cut); }
  void write(Draft draft) override;
  void commit(SaveId id, Manifest manifest, std::optional<std::string> failure) override;
  void fetch(const pool::ShareTicket& ticket, std::vector<JobsFile> files,
             pool::Share share) override;
  void done(bool succeeded) override { (succeeded ? saves_made_ : saves_failed_).add(); }

  /// If `task` throws, the service fails.
  void on_disk_thread(std::function<void(Archive&)> task);
  void tell(std::function<void()> news);
  void warn(const std::string& text) const;
  /// Inside a catch block: fails the service.
  Error fail_on_disk() const;
  [[noreturn]] void differ(const std::string& how);
  Checkpoints::Parts restore(const SavedCheckpoint& saved, int ranks);

  const runtime::Context context_;
  Saves saves_;
  pool::PoolDriver* pools_ = nullptr;

  // Constant once the service is constructed.
  Outset outset_;
  std::optional<DirectoryDisk> disk_;

  mutable std::mutex mutex_;
  std::map<std::string, std::uint64_t> runs_;  // the next index, by pool
  std::atomic<std::uint64_t> versions_before_ = 0;
  bool has_checkpointed_ = false;
  std::atomic<bool> differs_ = false;
  observe::Counter saves_made_, saves_failed_;

  std::optional<DiskThread> thread_;  // last, as it uses the rest
};

}  // namespace skipring::features::saves
