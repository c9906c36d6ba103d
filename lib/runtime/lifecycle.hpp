// What belongs to the process as a whole: the services that are alive, and how MPI ends.
// All of it is thread-safe.
#pragma once

#include <skipring/service.hpp>

#include "transport/network.hpp"

namespace skipring::runtime {

/// MPI_Finalize shuts down the services that are still registered, and a fork's child lets them be.
void register_service(detail::Core& core);
void unregister_service(detail::Core& core);
/// For a service that is destroyed without being shut down.
void keep_for_ever(std::shared_ptr<detail::Core> core);

/// Spares, survival and resizing decide how the process ends, so they need an Environment and
/// serve one service. Throws `unsupported` unless `core`, or a new service, may be that one.
void check_may_manage_processes(const detail::Core* core);
void manage_processes(const detail::Core& core);
/// From now on the job outlives this process, and MPI is never finalized.
void begin_surviving();
/// The job goes on without this process, or has lost its majority: there is nothing to abort.
void note_excluded();

/// Keeps the network of a rank that has left open until the others close theirs.
void linger(std::unique_ptr<transport::Network> network);

/// Logs the reason, and ends the job; in the child of a fork, only that process.
[[noreturn]] void abort_because(std::string_view reason, int status = EXIT_FAILURE);
/// Ends a process that never became a member, with status 0.
[[noreturn]] void exit_unneeded();

bool has_environment();
void environment_began(bool started_mpi);
/// Shuts down what is left and ends MPI, or aborts the job.
void environment_ends(bool started_mpi, bool unwinding) noexcept;

}  // namespace skipring::runtime
