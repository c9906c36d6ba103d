// The library's dealings with skipring-launch. Any thread may call these.
#pragma once

#include <optional>
#include <string>

namespace skipring::transport {

/// Whether this process has a parent from skipring-launch that keeps its death from ending the job.
bool launched_to_survive();
/// Throws `unsupported`, naming the cause, unless this job can outlive the death of a rank.
void require_survival();
/// Readies MPI for the deaths of others, and has MPI_Abort end the job although a death does not.
void prepare_survival();
/// For a process that is done with MPI, and must not call MPI_Finalize.
void leave_without_finalize();
/// A name for this process's node, where the launcher has had to make MPI take each process for a
/// node of its own.
std::optional<std::string> node_hidden_from_mpi();

enum class Standing {
  survive,   ///< from now on the job outlives this process, which must not call MPI_Finalize
  excluded,  ///< the others go on without this process
  left,      ///< a resize has removed this process
  finished,  ///< the service has shut down in agreement with the others
};

/// These two do nothing without the launcher.
void tell_launcher(Standing standing);
void tell_launcher_rank(int rank);

/// While one exists, this process's death ends the job even after `survive`: others would hang.
class Fragility {
 public:
  Fragility();
  Fragility(const Fragility&) = delete;
  Fragility& operator=(const Fragility&) = delete;
  ~Fragility();
};

}  // namespace skipring::transport
