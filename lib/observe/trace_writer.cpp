#include "observe/trace_writer.hpp"

#include "threads/thread.hpp"

#include <utility>

namespace skipring::observe {
namespace {

// What a job that is killed can lose.
constexpr std::chrono::milliseconds trace_write_interval(200);

}  // namespace

TraceWriter::TraceWriter(const std::string& path, std::size_t limit_bytes, Warn warn,
                         std::size_t backlog_bytes)
    : file_(path, limit_bytes),
      warn_(std::move(warn)),
      backlog_bytes_(backlog_bytes),
      thread_(threads::start_thread("skipring-trace", [this] { run(); })) {}

void TraceWriter::add(std::string_view lines) {
  const std::lock_guard lock(mutex_);
  if (!open_) return;
  if (backlog_.size() + lines.size() > backlog_bytes_) {
    ++dropped_;
    return;
  }
  backlog_ += lines;
  if (backlog_.size() >= backlog_bytes_ / 8) due_.notify_one();
}

void TraceWriter::run() {
  std::string lines;
  for (bool last = false; !last; lines.clear()) {
    {
      std::unique_lock lock(mutex_);
      due_.wait_for(lock, trace_write_interval,
                    [this] { return !open_ || backlog_.size() >= backlog_bytes_ / 8; });
      last = !open_;
      lines.swap(backlog_);
    }
    try {
      if (!lines.empty()) file_.append(lines);
    } catch (const std::exception& error) {
      open_ = false;
      warn_(std::string("ends here: ") + error.what());
      return;
    }
  }
}

void TraceWriter::close() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    open_ = false;
  }
  due_.notify_one();
  thread_.join();
  if (dropped_ > 0) {
    warn_("lacks " + std::to_string(dropped_) + " events, which came faster than it was written");
  }
}

}  // namespace skipring::observe
