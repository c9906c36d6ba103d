#pragma once

#include <optional>
#include <ostream>
#include <string>

namespace sat {

struct Flags {
  std::string path;
  int longest_shared_clause = 0;
  std::optional<double> time_limit_seconds;
  bool prints_model = true;
  /// Set if the program is to end at once, after --help or a mistake.
  std::optional<int> exit_status;
};

Flags parse_flags(int argc, char** argv, int longest_shared_clause, std::ostream& out,
                  std::ostream& errors);

}  // namespace sat
