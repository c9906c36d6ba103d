#pragma once

#include "csv.hpp"

#include <cstdint>
#include <optional>

namespace kmeans {

struct Flags {
  std::string file;
  std::size_t clusters = 0;
  std::uint64_t max_iterations = 100;
  int spares = 0;
  std::vector<std::pair<int, std::uint64_t>> kills;  ///< (process, iteration)
  CsvFormat format;
  /// Set after --help or a mistake: the program is to end with this status.
  std::optional<int> exit_status;
};

/// Only a process that `speaks` prints help and errors.
Flags parse_flags(int argc, char** argv, bool speaks);

}  // namespace kmeans
