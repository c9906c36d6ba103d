// What main() and the simulator's modes share.
#pragma once

#include "topology/route_names.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>

namespace skipring::sim {

/// One run's share of the command line. Equal requests give equal runs.
struct Request {
  std::uint64_t seed = 1;
  std::optional<int> ranks{};    ///< none: the mode chooses
  std::optional<Route> route{};  ///< none: the mode chooses
  bool trace = false;            ///< print each event
};

/// Counts of what happened, summed over all runs and printed at the end.
using Totals = std::map<std::string, std::uint64_t>;

/// A run has broken a guarantee. main() adds the command that replays it.
class Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A kind of run. Defining a constant of this type, in any file, adds it to `--mode`.
struct Mode {
  /// Performs one seeded run, and throws if it fails.
  using Run = void (*)(const Request&, Totals&);

  Mode(const char* name, const char* its_help, Run its_run) : help(its_help), run(its_run) {
    all().emplace(name, this);
  }
  static std::map<std::string, const Mode*>& all() {
    static std::map<std::string, const Mode*> by_name;
    return by_name;
  }

  const char* help;
  Run run;
};

}  // namespace skipring::sim
