// What main() and the simulator's modes share. A mode is one function, listed in main.cpp.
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

void run_protocols(const Request& request, Totals& totals);
void run_collectives(const Request& request, Totals& totals);
void run_resizes(const Request& request, Totals& totals);
void run_faults(const Request& request, Totals& totals);
void run_timed(const Request& request, Totals& totals);
void run_scale(const Request& request, Totals& totals);

}  // namespace skipring::sim
