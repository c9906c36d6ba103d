#pragma once

#include "bench.hpp"

#include <variant>

namespace bench {

struct Flags {
  Setup setup;
  std::vector<std::string> names;
  bool list = false;
  bool json = false;
  bool strict = false;
  bool in_job = false;
  std::string from;
  std::string out;
};

/// The flags, or the status to exit with once help or an error has been printed.
std::variant<Flags, int> parse_flags(int argc, char** argv);

}  // namespace bench
