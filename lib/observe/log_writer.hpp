#pragma once

#include <skipring/options.hpp>

#include <chrono>
#include <memory>
#include <string>

namespace skipring::observe {

struct LogLine {
  std::chrono::system_clock::time_point time;
  LogLevel level;
  std::string text;
};

/// Gives lines to an spdlog sink, on the calling thread. It is the library's only use of spdlog.
class LogWriter {
 public:
  /// Without a `sink`, lines go to standard error.
  explicit LogWriter(const std::shared_ptr<spdlog::sinks::sink>& sink);
  ~LogWriter();

  void write(const LogLine& line);
  void flush();

 private:
  struct Logger;
  std::unique_ptr<Logger> logger_;
};

}  // namespace skipring::observe
