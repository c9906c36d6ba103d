// The one file that all ranks and services of a job write their events to. It is whole JSON after
// every write, so a job that hangs or is killed leaves a trace too:
//
//   {"otherData":{...},"traceEvents":[{a first event}
//   ,{event}
//   ]}
#pragma once

#include "threads/descriptor.hpp"

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace skipring::observe {

inline constexpr int trace_format_version = 1;
inline constexpr std::size_t longest_trace_line_bytes = 4096;

/// One thread at a time uses it. Errors are std::runtime_error; no call waits without limit.
class TraceFile {
 public:
  /// Starts the file afresh, unless a process that is still running has written to it.
  TraceFile(const std::string& path, std::size_t limit_bytes);

  /// The moment that the file's timestamps count from.
  std::chrono::system_clock::time_point start() const { return start_; }
  /// Adds whole lines of the form `,{event}`. After an error the file is still whole.
  void append(std::string_view lines);

 private:
  void begin_afresh();
  bool read_start();
  std::size_t end_of_events() const;

  threads::Descriptor file_;
  std::size_t limit_bytes_;
  std::chrono::system_clock::time_point start_;
};

}  // namespace skipring::observe
