#pragma once

#include "search.hpp"

#include <chrono>
#include <iosfwd>

namespace tsp {

/// Prints each better tour, the state of the search twice a second, and the result.
class Display {
 public:
  double seconds() const;
  void update(const Progress& progress);
  void finish(const Instance& instance, const Solution& solution, int ranks) const;

 private:
  std::ostream& line() const;

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<Length> shown_length_;
  double next_status_ = 0;
};

}  // namespace tsp
