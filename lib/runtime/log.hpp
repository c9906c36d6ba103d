#pragma once

#include "runtime/settings.hpp"

#include <memory>
#include <string_view>

namespace skipring::runtime {

/// One service's logger. Thread-safe. It is not in spdlog's registry, so the application may shut
/// spdlog down. An application's sink is user code, so it runs on a thread of its own.
class Log {
 public:
  /// Without a `sink`, lines go to standard error.
  Log(int rank, LogLevel level, std::shared_ptr<spdlog::sinks::sink> sink);
  ~Log();

  bool enabled(LogLevel level) const { return level >= level_; }
  /// Writes one line. `text` is never a format, and its control characters are escaped.
  void write(LogLevel level, std::string_view text) const noexcept;
  /// A spare takes a member's number when it joins.
  void set_rank(int rank);
  /// Waits until the sink has every line so far.
  void flush() const noexcept;

 private:
  struct Backend;
  LogLevel level_;
  std::unique_ptr<Backend> backend_;
};

}  // namespace skipring::runtime
