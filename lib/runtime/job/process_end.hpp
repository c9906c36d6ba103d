// How this process ends: through MPI_Finalize, an exit or an abort. All of it is thread-safe.
#pragma once

#include <cstdlib>
#include <string_view>

namespace skipring::runtime {

/// From now on, MPI_Finalize shuts down the services that are left, and a failing exit ends the
/// job.
void watch_process_end();
/// From now on the job outlives this process, and MPI is never finalized.
void begin_surviving();
/// The job goes on without this process, or has lost its majority: there is nothing to abort.
void note_excluded();

/// Logs the reason, and ends the job; in the child of a fork, only that process.
[[noreturn]] void abort_because(std::string_view reason, int status = EXIT_FAILURE);
/// The same, unless the job goes on without this process.
void abort_unless_excluded(std::string_view reason, int status = EXIT_FAILURE);
/// Ends a process that never became a member, with status 0.
[[noreturn]] void exit_unneeded();

bool has_environment();
void environment_began(bool started_mpi);
/// Shuts down what is left and ends MPI, or aborts the job.
void environment_ends(bool started_mpi, bool unwinding) noexcept;
/// The program's MPI_Finalize stands for the end of an Environment that has started MPI.
void adopt_mpi(void (*before_end)());

}  // namespace skipring::runtime
