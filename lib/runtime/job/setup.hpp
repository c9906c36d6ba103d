// The collective part of a service's construction.
#pragma once

#include "observe/trace.hpp"
#include "protocol/roster.hpp"
#include "runtime/binding.hpp"
#include "transport/network.hpp"

#include <skipring/service.hpp>

namespace skipring::runtime {

struct Setup {
  protocol::Config config;
  int process = 0;
  observe::TraceIdentity identity;
  std::shared_ptr<const protocol::Layout> layout;  ///< null in a spawned process
  std::unique_ptr<transport::Network> network;
  /// For a service that cannot outlive a rank, in case another service of this process can.
  std::unique_ptr<transport::Fragility> fragility;
};

/// Whether the service may outlive members, or have processes that are none.
inline bool manages_processes(const Options& options) {
  return options.survive_failures || options.spares > 0;
}

/// Returns a service that is ready to start. If that fails on any rank, or the options differ where
/// they must agree, it throws an Error on every rank. In a process that a resize has spawned, it
/// joins that job instead of `comm`, or exits.
std::shared_ptr<detail::Core> set_up(Service& service, MPI_Comm comm, Options options,
                                     MakeBindings make_bindings);
/// Takes the place of set_up() on a rank that has failed before it had its options.
[[noreturn]] void refuse_set_up(MPI_Comm comm, const std::exception_ptr& cause);

}  // namespace skipring::runtime
