#pragma once

#include <skipring/options.hpp>

#include <memory>
#include <string_view>

namespace skipring::observe {

/// One service's logger. Thread-safe. An application's sink or function is user code, so it runs
/// on a thread of its own.
class Log {
 public:
  using Function = decltype(Options::on_log);

  /// With neither a `sink` nor a `function`, lines go to standard error.
  Log(int rank, LogLevel level, const std::shared_ptr<spdlog::sinks::sink>& sink,
      Function function = {});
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

}  // namespace skipring::observe
