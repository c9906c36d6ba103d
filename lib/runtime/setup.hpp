// The collective part of a service's construction.
#pragma once

#include "protocol/roster.hpp"
#include "runtime/settings.hpp"
#include "runtime/trace.hpp"
#include "transport/network.hpp"

namespace skipring::runtime {

struct Setup {
  Settings settings;
  protocol::Config config;
  int process = 0;
  TraceIdentity identity;
  std::shared_ptr<const protocol::Layout> layout;  ///< null in a spawned process
  std::unique_ptr<transport::Network> network;
  /// For a service that cannot outlive a rank, in case another service of this process can.
  std::unique_ptr<transport::Fragility> fragility;
};

/// Whether the service may outlive members, or have processes that are none.
inline bool manages_processes(const Options& options) {
  return options.survive_failures || options.spares > 0;
}

/// If the options are bad on any rank, or differ where they must agree, it throws on every rank.
/// In a process that a resize has spawned, it joins that job instead of `comm`, or exits.
Setup set_up(MPI_Comm comm, const Options& options);

}  // namespace skipring::runtime
