#pragma once

#include "observe/trace_file.hpp"

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace skipring::observe {

/// Carries lines to a trace file on a thread of its own, so that no other waits for the disk. It
/// holds at most twice `backlog_bytes`, and drops lines beyond that. Thread-safe.
class TraceWriter {
 public:
  using Warn = std::function<void(const std::string&)>;

  /// Throws if the file cannot be used. Later trouble goes to `warn`, and ends the trace.
  TraceWriter(const std::string& path, std::size_t limit_bytes, Warn warn,
              std::size_t backlog_bytes = 8 << 20);
  ~TraceWriter() { close(); }

  std::chrono::system_clock::time_point start() const { return file_.start(); }
  bool is_open() const { return open_; }
  void add(std::string_view lines);
  /// Writes what is left. One thread calls it.
  void close();

 private:
  void run();

  TraceFile file_;
  Warn warn_;
  std::size_t backlog_bytes_;
  std::atomic<bool> open_ = true;
  std::mutex mutex_;
  std::condition_variable due_;
  std::string backlog_;
  std::uint64_t dropped_ = 0;
  std::thread thread_;
};

}  // namespace skipring::observe
