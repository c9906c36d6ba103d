#include "features/saves/binding/directory_disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace skipring::features::saves {
namespace {

namespace fs = std::filesystem;

constexpr const char* lock_name = "lock";

template <class Result>
Result or_throw(Result result, const fs::path& path) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), path.string());
  return result;
}

// O_NONBLOCK means nothing to a file, but a pipe in its place must not hang the job.
int open_path(const fs::path& path, int flags) {
  return or_throw(open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666), path);
}

void sync_folder(const fs::path& path) {
  const threads::Descriptor folder(open_path(path, O_RDONLY | O_DIRECTORY));
  // EINVAL: a file system that has nothing to do for it.
  if (fsync(folder.get()) < 0 && errno != EINVAL) or_throw(-1, path);
}

}  // namespace

void DirectoryDisk::refuse(Errc code, const std::string& why) const {
  throw Error(code, "Options::save_directory \"" + directory_.string() + "\" " + why);
}

void DirectoryDisk::claim() {
  try {
    if (fs::create_directories(directory_)) sync_folder(directory_ / "..");
    lock_.emplace(open_path(directory_ / lock_name, O_RDWR | O_CREAT));
  } catch (const std::system_error& error) {
    refuse(Errc::invalid_argument, "cannot be written: " + error.code().message());
  }
  lock(F_WRLCK);
  lock(F_RDLCK);
}

void DirectoryDisk::share() {
  try {
    lock_.emplace(open_path(directory_ / lock_name, O_RDONLY));
  } catch (const std::system_error& error) {
    refuse(Errc::invalid_argument,
           "must be on a file system that all ranks share, but the first rank's lock is not found "
           "here: " +
               error.code().message());
  }
  lock(F_RDLCK);
}

// Closing is not enough: a forked child shares the lock.
void DirectoryDisk::release() {
  struct flock whole{};
  whole.l_type = F_UNLCK;
  if (lock_) fcntl(lock_->get(), F_OFD_SETLK, &whole);
  lock_.reset();
}

// Unlike flock(), this kind of lock changes from exclusive to shared without a gap.
void DirectoryDisk::lock(short kind) {
  struct flock whole{};
  whole.l_type = kind;
  if (fcntl(lock_->get(), F_OFD_SETLK, &whole) == 0) return;
  const int cause = errno;
  if (cause == EAGAIN || cause == EACCES) {
    refuse(Errc::invalid_argument,
           "is in use by another job or service: wait for it to end, or give another directory");
  }
  refuse(Errc::unsupported, "cannot be locked (" + std::generic_category().message(cause) +
                                "): use a file system with locks");
}

std::vector<std::string> DirectoryDisk::list(const std::string& folder) const {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(directory_ / folder)) {
    names.push_back(entry.path().filename());
  }
  return names;
}

Slice DirectoryDisk::read(const std::string& folder, const std::string& file) const {
  const fs::path path = directory_ / folder / file;
  const threads::Descriptor source(open_path(path, O_RDONLY));
  struct stat status{};
  or_throw(fstat(source.get(), &status), path);
  const auto size = static_cast<std::size_t>(status.st_size);
  const wire::Block block(size);
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = ::read(source.get(), block.data() + done, size - done);
    if (count == 0) break;
    if (count > 0 || errno != EINTR) done += static_cast<std::size_t>(or_throw(count, path));
  }
  return block.slice(0, done);
}

void DirectoryDisk::write(const std::string& folder, const std::string& file, wire::Bytes head,
                          wire::Bytes body) {
  fs::create_directory(directory_ / folder);
  const fs::path path = directory_ / folder / file;
  const threads::Descriptor target(open_path(path, O_WRONLY | O_CREAT | O_TRUNC));
  for (wire::Bytes rest : {head, body}) {
    while (!rest.empty()) {
      const ssize_t count = or_throw(::write(target.get(), rest.data(), rest.size()), path);
      rest = rest.subspan(static_cast<std::size_t>(count));
    }
  }
  or_throw(fdatasync(target.get()), path);
  bytes_written_ += head.size() + body.size();
}

void DirectoryDisk::rename(const std::string& from, const std::string& to) {
  sync_folder(directory_ / from);
  fs::rename(directory_ / from, directory_ / to);
  sync_folder(directory_);
}

void DirectoryDisk::remove(const std::string& folder) { fs::remove_all(directory_ / folder); }

}  // namespace skipring::features::saves
