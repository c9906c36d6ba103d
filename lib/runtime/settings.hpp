#pragma once

#include <skipring/options.hpp>

#include "topology/topology.hpp"

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace skipring::runtime {

using skipring::LogLevel;

/// Every tuning value, resolved: the option, else the environment variable, else this default.
struct Settings {
  Route route = Route::automatic;
  std::size_t max_message_bytes = std::size_t{4} << 30;
  std::size_t window_bytes = 2 << 20;
  std::size_t frame_bytes = 64 << 10;
  std::size_t chunk_bytes = 1 << 20;
  int pipeline_chunks = 8;
  topology::Crossovers crossovers;
  bool spin = false;
  std::optional<int> progress_core;
  std::chrono::nanoseconds poll_interval = std::chrono::milliseconds(1);
  std::chrono::nanoseconds stall_timeout = std::chrono::seconds(5);
  std::chrono::nanoseconds failure_timeout = std::chrono::seconds(5);
  LogLevel log_level = LogLevel::warn;
  std::string trace_path;
  std::size_t trace_limit_bytes = 256 << 20;

  /// For the log: one line for each SKIPRING_* variable that means nothing.
  std::vector<std::string> warnings;
};

/// Throws `invalid_argument`, naming the option or the variable, for any value that cannot work.
Settings resolve_settings(const Options& options);

}  // namespace skipring::runtime
