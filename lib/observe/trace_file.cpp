#include "observe/trace_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

namespace skipring::observe {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view trailer = "]}\n";
constexpr auto lock_patience = 10s;

// Advisory locks on two bytes, which need not exist.
constexpr off_t writing_byte = 0;   ///< locked for each write
constexpr off_t presence_byte = 1;  ///< shared by all processes that trace here, until they exit

[[noreturn]] void throw_errno(const char* action) {
  throw std::system_error(errno, std::generic_category(), action);
}

bool try_lock_byte(int file, off_t byte, short type) {
  struct flock range = {};
  range.l_type = type;
  range.l_start = byte;
  range.l_len = 1;
  return fcntl(file, F_OFD_SETLK, &range) == 0;
}

class WritingLock {
 public:
  explicit WritingLock(int file) : file_(file) {
    // A blocking lock would wait for ever for a rank that has been stopped.
    const auto deadline = std::chrono::steady_clock::now() + lock_patience;
    while (!try_lock_byte(file, writing_byte, F_WRLCK)) {
      if (errno != EAGAIN && errno != EACCES) throw_errno("cannot lock it");
      if (std::chrono::steady_clock::now() > deadline) {
        throw std::runtime_error("another process keeps it locked");
      }
      std::this_thread::sleep_for(1ms);
    }
  }
  WritingLock(const WritingLock&) = delete;
  WritingLock& operator=(const WritingLock&) = delete;
  ~WritingLock() { try_lock_byte(file_, writing_byte, F_UNLCK); }

 private:
  int file_;
};

struct stat status_of(int file) {
  struct stat status = {};
  if (fstat(file, &status) != 0) throw_errno("cannot examine it");
  return status;
}

/// A lock lasts while a duplicate of its descriptor is open; one for each file is kept to the end.
void stay_present(int file) {
  static std::mutex mutex;
  static std::map<std::pair<dev_t, ino_t>, int> kept;
  if (!try_lock_byte(file, presence_byte, F_RDLCK)) throw_errno("cannot lock it");
  const struct stat status = status_of(file);
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = kept.try_emplace({status.st_dev, status.st_ino});
  if (is_new) entry->second = fcntl(file, F_DUPFD_CLOEXEC, 0);
}

bool write_at(int file, std::size_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written <= 0) return false;
    offset += static_cast<std::size_t>(written);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

bool finish_at(int file, std::size_t offset) {
  return write_at(file, offset, trailer) &&
         ftruncate(file, static_cast<off_t>(offset + trailer.size())) == 0;
}

std::string read_at(int file, std::size_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  const ssize_t count = pread(file, bytes.data(), size, static_cast<off_t>(offset));
  if (count < 0) throw_errno("cannot read it");
  bytes.resize(static_cast<std::size_t>(count));
  return bytes;
}

std::string head_up_to_start() {
  return R"({"otherData":{"format":"skipring-trace","version":)" +
         std::to_string(trace_format_version) + R"(,"start_unix_ns":")";
}

}  // namespace

TraceFile::TraceFile(const std::string& path, std::size_t limit_bytes)
    : file_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666)),
      limit_bytes_(limit_bytes) {
  if (file_.get() < 0) throw_errno("cannot open it");
  if (!S_ISREG(status_of(file_.get()).st_mode)) throw std::runtime_error("it is no regular file");
  const WritingLock lock(file_.get());
  const bool alone = try_lock_byte(file_.get(), presence_byte, F_WRLCK);
  if (alone || !read_start()) begin_afresh();
  stay_present(file_.get());
}

void TraceFile::begin_afresh() {
  start_ = std::chrono::system_clock::now();
  const std::string head = head_up_to_start() + std::to_string(start_.time_since_epoch() / 1ns) +
                           R"("},"displayTimeUnit":"ns","traceEvents":[)" +
                           R"({"ph":"M","name":"process_sort_index","pid":0,"tid":0,"ts":0,)" +
                           R"("args":{"sort_index":0}})" + "\n";
  if (!write_at(file_.get(), 0, head) || !finish_at(file_.get(), head.size())) {
    throw_errno("cannot write it");
  }
}

bool TraceFile::read_start() {
  const std::string expected = head_up_to_start();
  const std::string head = read_at(file_.get(), 0, expected.size() + 32);
  if (!head.starts_with(expected)) return false;
  std::int64_t start_ns = 0;
  std::from_chars(head.data() + expected.size(), head.data() + head.size(), start_ns);
  start_ = std::chrono::system_clock::time_point(std::chrono::nanoseconds(start_ns));
  return true;
}

// A rank that was killed in the middle of a write leaves half a line instead of the trailer.
std::size_t TraceFile::end_of_events() const {
  const auto size = static_cast<std::size_t>(status_of(file_.get()).st_size);
  const std::size_t offset = size - std::min(size, longest_trace_line_bytes + trailer.size());
  std::string tail = read_at(file_.get(), offset, size - offset);
  if (tail.ends_with(std::string("\n").append(trailer))) tail.pop_back();
  const std::size_t newline = tail.rfind('\n');
  if (newline == std::string::npos) throw std::runtime_error("something else has written to it");
  return offset + newline + 1;
}

void TraceFile::append(std::string_view lines) {
  const WritingLock lock(file_.get());
  const std::size_t end = end_of_events();
  const std::size_t room = limit_bytes_ - std::min(limit_bytes_, end + trailer.size());
  const bool fits = lines.size() <= room;
  if (!fits) lines = lines.substr(0, lines.substr(0, room).rfind('\n') + 1);

  if (!write_at(file_.get(), end, lines) || !finish_at(file_.get(), end + lines.size())) {
    const int cause = errno;
    finish_at(file_.get(), end);
    throw std::system_error(cause, std::generic_category(), "cannot write it");
  }
  if (!fits) {
    throw std::runtime_error("it has reached " + std::to_string(limit_bytes_) +
                             " bytes; SKIPRING_TRACE_LIMIT_BYTES sets that limit");
  }
}

}  // namespace skipring::observe
