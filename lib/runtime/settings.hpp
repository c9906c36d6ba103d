#pragma once

#include <skipring/options.hpp>

#include "protocol/types.hpp"

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace skipring::runtime {

/// Every tuning value, resolved: the option, else the environment variable, else this default.
struct Settings {
  Route route = Route::automatic;
  std::size_t max_message_bytes = std::size_t{4} << 30;
  std::size_t window_bytes = protocol::Config{}.window_bytes;
  std::size_t frame_bytes = protocol::Config{}.frame_bytes;
  std::size_t chunk_bytes = protocol::Config{}.chunk_bytes;
  int pipeline_chunks = static_cast<int>(protocol::Config{}.pipeline_chunks);
  topology::Crossovers crossovers;
  bool spin = false;
  bool waiters_drive = false;
  std::optional<int> progress_core;
  std::chrono::nanoseconds poll_interval = std::chrono::milliseconds(1);
  /// While datagrams from other nodes are known to arrive. A `poll_interval` that is given sets
  /// both.
  std::chrono::nanoseconds poll_interval_with_wake_ups = std::chrono::milliseconds(100);
  bool wake_socket = true;
  std::chrono::nanoseconds stall_timeout = std::chrono::seconds(5);
  std::chrono::nanoseconds failure_timeout = protocol::Config{}.failure_timeout;
  std::chrono::nanoseconds save_interval = std::chrono::seconds(60);
  LogLevel log_level = LogLevel::warn;
  std::string trace_path;
  std::size_t trace_limit_bytes = 256 << 20;

  /// For the log: one line for each SKIPRING_* variable that means nothing.
  std::vector<std::string> warnings;
};

[[noreturn]] void throw_too_large(std::size_t payload_bytes, const Settings& settings);

/// What the protocols need of them.
protocol::Config config_of(const Options& options, const Settings& settings);

/// Throws `invalid_argument`, naming the option or the variable, for any value that cannot work.
Settings resolve_settings(const Options& options);

}  // namespace skipring::runtime
