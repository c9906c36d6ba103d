// What a spawned process runs.
#pragma once

#include <string>
#include <vector>

namespace skipring::transport {

/// Set in a process that the library has spawned, as opposed to one that the application has.
inline constexpr const char* spawned_variable = "SKIPRING_LAUNCH_SPAWNED";

/// `command`, or else this process's own, with the program's full path. Throws `invalid_argument`
/// if there is no such program: MPICH would wait for it for ever, and Open MPI would fail the job.
std::vector<std::string> resolve_command(std::vector<std::string> command);

/// A line for `sh -c` that runs `command` in the folder that this process started in, and under a
/// parent if skipring-launch runs the job.
std::string shell_line(const std::vector<std::string>& command);

}  // namespace skipring::transport
