#pragma once

#include "search.hpp"

#include <skipring/toolkit/best.hpp>
#include <skipring/toolkit/stop.hpp>

#include <mutex>
#include <thread>

namespace tsp {

/// A thread beside the search, which tells the first rank how this one is doing, and looks out for
/// a reason to stop. Thread-safe.
class Monitor {
 public:
  Monitor(skipring::Service& service, const skipring::Best<Length>& best, skipring::Stop& stop,
          const SearchOptions& options);

  /// This rank has expanded a node, and has none with a lower bound.
  void count_node(Length bound);
  void begin_subproblem(Length bound);
  void end_subproblem();

 private:
  static constexpr Length nothing = std::numeric_limits<Length>::max();

  struct Report {
    Length lowest = nothing;  ///< since the report before
    std::uint64_t open = 0;
    std::uint64_t nodes = 0;
  };

  void watch(const std::stop_token& ending);
  void report();
  void show();

  skipring::Service& service_;
  const skipring::Best<Length>& best_;
  skipring::Stop& stop_;
  const SearchOptions& options_;
  std::mutex mutex_;
  Report own_;
  Length current_ = nothing;
  std::map<int, std::array<Report, 2>> reports_;  // the last two of each rank
  std::jthread thread_;
};

}  // namespace tsp
