// The saves in one directory. Each is a folder, which the members fill under a provisional name,
// and which the first member then renames.
//
// Invariant: a folder with a final name has been complete, and needs no other.
#pragma once

#include "features/saves/format.hpp"

#include <functional>

namespace skipring::features::saves {

/// The folders of one directory. Failures are std::system_error. A change is durable on return.
class Disk {
 public:
  virtual ~Disk() = default;

  /// What is in a folder, or in the directory if that is "".
  virtual std::vector<std::string> list(const std::string& folder) const = 0;
  virtual Slice read(const std::string& folder, const std::string& file) const = 0;
  /// Makes the folder if need be.
  virtual void write(const std::string& folder, const std::string& file, wire::Bytes head,
                     wire::Bytes body) = 0;
  virtual void rename(const std::string& from, const std::string& to) = 0;
  virtual void remove(const std::string& folder) = 0;
};

/// What one member has to write.
struct Draft {
  SaveId id;
  int rank = 0;
  std::optional<Slice> global{}, local{};
  std::vector<pool::Excerpt> excerpts{};
};

/// The file of one account, and what is needed to tell which of its loans count.
struct WrittenJobs {
  pool::RunLabel label;
  File file;
  int process = 0;
  std::vector<std::pair<pool::Version, int>> loans{};  ///< with their thieves
  std::vector<pool::LoanId> borrowed{};
  SKIPRING_FIELDS(label, file, process, loans, borrowed)
};

/// What some members have written.
struct Receipt {
  std::optional<std::string> failure{};
  std::optional<File> global{};
  std::vector<std::pair<int, File>> locals{};
  std::vector<WrittenJobs> jobs{};
  SKIPRING_FIELDS(failure, global, locals, jobs)
};

/// A file of a save is missing, unreadable or not as it was written.
class Damaged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Keeps no state, so it is as thread-safe as its Disk. Reading throws Damaged or OtherVersion.
class Archive {
 public:
  using Warn = std::function<void(const std::string&)>;

  explicit Archive(Disk& disk) : disk_(disk) {}

  static std::string folder_of(SaveId id);
  /// The newest first.
  std::vector<SaveId> saves() const;
  /// Greater than that of any folder.
  std::uint64_t next_job() const;

  Manifest manifest(SaveId id) const;
  Slice read(SaveId id, const File& file) const;
  /// Reads one in `readers` of the save's files.
  void check(SaveId id, const Manifest& manifest, int reader, int readers) const;
  void add_jobs(SaveId id, const JobsFile& file, pool::Share& share) const;

  Receipt write(const Draft& draft);
  /// Completes a save whose other files are written. What it lacks is copied from the job's earlier
  /// saves, or from `origin`, which the job started from.
  void commit(SaveId id, Manifest manifest, std::optional<SaveId> origin, const Warn& warn);
  /// Of the folders up to `id`, leaves the job's two newest saves and `origin`. Until the job has
  /// one, it leaves all saves.
  void prune(SaveId id, std::optional<SaveId> origin);

 private:
  std::vector<SaveId> lineage(SaveId last, std::optional<SaveId> origin) const;
  File put(SaveId id, std::string name, wire::Bytes body);
  void carry_over(SaveId from, SaveId to, Manifest& manifest);

  Disk& disk_;
};

}  // namespace skipring::features::saves
