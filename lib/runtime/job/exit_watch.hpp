// Tells the destructors of static objects whether the process is exiting because it has failed.
#pragma once

namespace skipring::runtime {

/// The status, if this thread is inside exit() and that is a failure; else 0. An exit from a
/// callback always is one, because its service can never finish.
int failing_exit_status();
/// Whether that exit() came from inside MPI, as in MPI_Abort. MPI must not be entered again then.
bool mpi_called_exit();

/// Makes it known to the static objects that exist by now, whichever thread exits.
void watch_exit();
/// Makes it known to all static objects, if the calling thread is the one that exits.
void watch_exit_of_this_thread();

}  // namespace skipring::runtime
