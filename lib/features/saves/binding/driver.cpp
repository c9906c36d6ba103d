#include "features/saves/binding/driver.hpp"

#include "features/saves/binding/opening.hpp"
#include "threads/exceptions.hpp"

namespace skipring::features::saves {

SaveDriver::SaveDriver(const runtime::Context& context, best::Entries& entries)
    : context_(context), saves_(*this, entries, context.settings.save_interval) {
  if (!context.options.save_directory.empty()) thread_.emplace();
}

void SaveDriver::serve(pool::PoolDriver& pools) {
  pools_ = &pools;
  if (is_on()) pools.save_with(saves_);
}

void SaveDriver::found(const runtime::Founders& founders) {
  if (!is_on()) return;
  outset_ = open_directory(founders, context_.options.save_directory, disk_, context_.observer.log);
  saves_.start(outset_);
}

void SaveDriver::joined(const Outset* outset) {
  if (is_on() != (outset != nullptr)) {
    throw Error(Errc::mismatch,
                "Options::save_directory is set in only some processes: give the same to those "
                "that resize() starts");
  }
  if (!is_on() || disk_) return;
  outset_ = *outset;
  const std::lock_guard lock(mutex_);
  disk_.emplace(outset_.directory);
  on_disk_thread([this](Archive&) { disk_->share(); });
}

void SaveDriver::stop_attending() noexcept {
  if (thread_) thread_->stop();
  if (disk_) disk_->release();
}

void SaveDriver::add_stats(Stats& stats) const {
  stats.saves_made = saves_made_.get();
  stats.saves_failed = saves_failed_.get();
  const std::lock_guard lock(mutex_);
  if (disk_) stats.save_bytes_written = disk_->bytes_written();
}

// The disk's side.

void SaveDriver::on_disk_thread(std::function<void(Archive&)> task) {
  thread_->post([this, task = std::move(task)] {
    try {
      Archive archive(*disk_);
      task(archive);
    } catch (...) {
      fail_on_disk();
    }
  });
}

Error SaveDriver::fail_on_disk() const {
  Error error(Errc::aborted, "rank " + std::to_string(context_.gate.membership.rank()) +
                                 " cannot use the saves in \"" + outset_.directory +
                                 "\": " + threads::current_exception_text());
  context_.gate.fail_with(error);
  return error;
}

void SaveDriver::tell(std::function<void()> news) {
  context_.gate.tell([news = std::move(news)](protocol::Generation) { news(); });
}

void SaveDriver::warn(const std::string& text) const {
  context_.observer.log.write(LogLevel::warn, "saving in \"" + outset_.directory + "\": " + text);
}

void SaveDriver::write(Draft draft) {
  on_disk_thread([this, draft = std::move(draft)](Archive& archive) {
    Receipt receipt;
    try {
      if (differs_) throw std::runtime_error("this job differs from the one that is saved");
      receipt = archive.write(draft);
    } catch (const std::exception& error) {
      receipt.failure = "on rank " + std::to_string(draft.rank) + ", " + error.what();
    }
    tell([this, id = draft.id, receipt = std::move(receipt)] { saves_.written(id, receipt); });
  });
}

void SaveDriver::commit(SaveId id, Manifest manifest, std::optional<std::string> failure) {
  on_disk_thread([this, id, manifest = std::move(manifest),
                  failure = std::move(failure)](Archive& archive) mutable {
    const auto note_damage = [this](const std::string& damage) {
      warn("an earlier save is damaged, and is passed over: " + damage);
    };
    try {
      if (!failure) archive.commit(id, std::move(manifest), outset_.origin, note_damage);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    if (failure) warn("a save has failed, and the last one stays: " + *failure);
    try {
      archive.prune(id, outset_.origin);
    } catch (const std::exception& error) {
      warn(std::string("old files cannot be removed: ") + error.what());
    }
    tell([this, id, succeeded = !failure] { saves_.committed(id, succeeded); });
  });
}

void SaveDriver::fetch(const pool::ShareTicket& ticket, std::vector<JobsFile> files,
                       pool::Share share) {
  on_disk_thread(
      [this, ticket, files = std::move(files), share = std::move(share)](Archive& archive) mutable {
        for (const JobsFile& file : files) archive.add_jobs(*outset_.origin, file, share);
        tell([this, ticket, share = std::move(share)] { pools_->on_share(ticket, share); });
      });
}

// The program's side.

void SaveDriver::differ(const std::string& how) {
  differs_ = true;
  const Error error(Errc::mismatch, "the save in \"" + outset_.directory + "\" " + how +
                                        ": start the job as before, or give another directory");
  // If this rank fails over it, the slower ranks must get the same error.
  context_.gate.set_likely_cause(error);
  throw Error(error);
}

void SaveDriver::declare_best(const std::string& name, const std::string& type) {
  const BestTypes& saved = outset_.manifest.best_types;
  const auto found = std::ranges::find(saved, name, &BestTypes::value_type::first);
  if (found != saved.end() && found->second != type) {
    differ("has the Best \"" + name + "\" as (" + found->second + "), not as (" + type + ")");
  }
  tell([this, name, type] { saves_.declare_best(name, type); });
}

pool::RunLabel SaveDriver::label_run(const std::string& pool, const std::string& types,
                                     std::uint64_t roots) {
  const std::lock_guard lock(mutex_);
  pool::RunLabel label{pool, runs_[pool], types, roots};
  if (const SavedRun* saved = outset_.find(label)) {
    const std::string has = "has the WorkPool \"" + pool + "\" with ";
    if (saved->label.types != types) {
      differ(has + "the types (" + saved->label.types + "), not (" + types + ")");
    }
    if (saved->label.roots != roots) {
      differ(has + "other roots in its run " + std::to_string(label.index + 1));
    }
  }
  ++runs_[pool];
  return label;
}

void SaveDriver::skip_runs(const std::vector<pool::CallCount>& skipped) {
  const std::lock_guard lock(mutex_);
  for (const pool::CallCount& count : skipped) runs_[count.name] += count.calls;
}

bool SaveDriver::writes_global() const {
  const runtime::Membership& membership = context_.gate.membership;
  return membership.rank() == membership.shown().view.members.front();
}

void SaveDriver::stage(std::uint64_t version, Checkpoints::Parts parts) {
  tell([this, version = version + versions_before_, parts = std::move(parts)] {
    saves_.checkpoints().stage(version, parts);
  });
}

void SaveDriver::commit(std::uint64_t version, int owners) {
  has_checkpointed_ = true;
  std::unique_lock lock(mutex_);
  Milestone milestone{version + versions_before_, owners, {runs_.begin(), runs_.end()}};
  lock.unlock();
  tell([this, milestone = std::move(milestone)] { saves_.checkpoints().commit(milestone); });
}

// A program that makes a checkpoint before it loads one has started afresh. A rank that joins
// replays the same calls, and so comes to the same conclusion.
Checkpoints::Parts SaveDriver::load(std::uint64_t version, int ranks,
                                    Checkpoints::Parts in_memory) {
  const std::optional<SavedCheckpoint>& saved = outset_.manifest.checkpoint;
  if (saved && !has_checkpointed_) {
    if (version == 0) in_memory = restore(*saved, ranks);
    versions_before_ = saved->version;
    const std::lock_guard lock(mutex_);
    for (const auto& [pool, count] : saved->runs) runs_[pool] = std::max(runs_[pool], count);
  }
  if (version > 0) {
    // An empty part may also be that of a rank which had none, and must not pass for the saved one.
    stage(version, {in_memory.global, in_memory.local->empty() ? std::nullopt : in_memory.local});
  }
  return in_memory;
}

Checkpoints::Parts SaveDriver::restore(const SavedCheckpoint& saved, int ranks) {
  const int owners = static_cast<int>(saved.locals.size());
  if (owners > 0 && owners != ranks) {
    differ("has a checkpoint with the local parts of " + std::to_string(owners) +
           " ranks, and this job has " + std::to_string(ranks));
  }
  Checkpoints::Parts parts{.local = Slice()};
  try {
    const Archive archive(*disk_);
    const int rank = context_.gate.membership.rank();
    parts.global = archive.read(*outset_.origin, saved.global);
    if (rank < owners) parts.local = archive.read(*outset_.origin, saved.locals[rank]);
  } catch (const std::exception&) {
    throw fail_on_disk();
  }
  tell([this, parts, milestone = Milestone{saved.version, owners, saved.runs}] {
    saves_.checkpoints().stage(milestone.version, parts);
    saves_.checkpoints().restore(milestone);
  });
  return parts;
}

}  // namespace skipring::features::saves
