#pragma once

#include "command_line.hpp"

namespace skipring::launch {

/// Runs one rank's program as a child, and reports on it. Once the child has said `survive`, its
/// end is hidden from mpiexec; until then this process ends just as the child does.
int run_parent(const std::string& token, const Words& program);

}  // namespace skipring::launch
