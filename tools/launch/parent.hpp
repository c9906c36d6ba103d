#pragma once

#include "command_line.hpp"

namespace skipring::launch {

/// Set for the ranks of a job that is started with `--via srun`.
inline constexpr const char* srun_variable = "SKIPRING_LAUNCH_VIA_SRUN";

/// Runs one rank's program as a child, and reports on it. Once the child has said `survive`, its
/// end does not end the job; until then this process ends just as the child does.
int run_parent(const std::string& token, const Words& program);

}  // namespace skipring::launch
