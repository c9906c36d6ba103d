// Which MPIs go on after a death, and how each must be started for that. No I/O, and no MPI:
// skipring-launch uses it too.
#pragma once

#include "transport/mpi_library.hpp"

#include <optional>

namespace skipring::transport {

/// Why a death would take this MPI's other ranks with it, if it would. `netmod` is the one that an
/// MPICH runs on; empty, it is the default.
std::optional<std::string> obstacle_to_survival(const MpiLibrary& mpi, std::string netmod);

/// How a job is to be started.
struct Way {
  struct Variable {
    std::string name;
    std::string value;
    bool is_required = true;  ///< else the user's own value stays
  };
  std::vector<Variable> variables;
  std::vector<std::string> flags;  ///< for mpiexec or srun
};

struct Circumstances {
  bool under_srun = false;
  bool on_one_host = false;
  bool despite_obstacles = false;
};

/// An MPI that cannot outlive a death keeps its own transport.
Way way_to_survive(const MpiLibrary& mpi, const Circumstances& circumstances);

}  // namespace skipring::transport
