#pragma once

#include "protocol/links.hpp"
#include "protocol/workload.hpp"

namespace skipring::protocol {

/// What the state machines of one process share.
struct Context {
  Context(const Config& settings, Host& actions, int process)
      : config(settings), host(actions), links(config, actions, process) {}

  /// "rank 3", for reports.
  std::string name() const { return "rank " + std::to_string(links.rank()); }

  const Config config;
  Host& host;
  Links links;
  Workload workload;
  /// Segments carry it, so that none can overtake the news that a quiet round has ended.
  std::uint64_t quiet_round = 0;
};

}  // namespace skipring::protocol
