#pragma once

#include "protocol/endings/workload.hpp"
#include "protocol/links.hpp"

namespace skipring::protocol {

/// What the state machines of one process share.
struct Context {
  Context(const Config& settings, Hosts actions, int process)
      : config(settings), hosts(actions), links(config, actions.links, process) {}

  /// "rank 3", for reports.
  std::string name() const { return "rank " + std::to_string(links.rank()); }

  const Config config;
  const Hosts hosts;
  Links links;
  Workload workload;
  /// Segments carry it, so that none can overtake the news that a quiet round has ended.
  std::uint64_t quiet_round = 0;
  /// Of the view entered last. A resize that fails changes the roster's epoch, but not this.
  std::uint64_t view_epoch = 0;
};

}  // namespace skipring::protocol
