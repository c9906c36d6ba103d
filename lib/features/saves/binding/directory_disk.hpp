#pragma once

#include <skipring/error.hpp>

#include "features/saves/archive.hpp"
#include "threads/descriptor.hpp"

#include <atomic>
#include <filesystem>

namespace skipring::features::saves {

/// A directory of the file system. Reading and writing are thread-safe.
class DirectoryDisk final : public Disk {
 public:
  explicit DirectoryDisk(std::filesystem::path directory) : directory_(std::move(directory)) {}

  // Every process of a job holds a shared lock, so the directory is taken until the last has ended.
  // These two throw Error.

  /// For the job's first process: makes the directory, and finds it free.
  void claim();
  /// For the others, afterwards.
  void share();
  void release();

  std::uint64_t bytes_written() const { return bytes_written_; }

  std::vector<std::string> list(const std::string& folder) const override;
  Slice read(const std::string& folder, const std::string& file) const override;
  void write(const std::string& folder, const std::string& file, wire::Bytes head,
             wire::Bytes body) override;
  void rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& folder) override;

 private:
  void lock(short kind);
  [[noreturn]] void refuse(Errc code, const std::string& why) const;

  const std::filesystem::path directory_;
  std::optional<threads::Descriptor> lock_;
  std::atomic<std::uint64_t> bytes_written_ = 0;
};

}  // namespace skipring::features::saves
