// What an MPI says about itself. No I/O, and no MPI: skipring-launch uses it too.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace skipring::transport {

struct MpiLibrary {
  enum class Vendor { other, mpich, mvapich, cray, open_mpi };
  using Version = std::pair<int, int>;

  /// From the text of MPI_Get_library_version, or of MPICH's program `mpichversion`.
  static MpiLibrary parse(std::string_view text);

  Vendor vendor = Vendor::other;
  std::string name = "this MPI";     ///< such as "MPICH 4.0.2"
  Version version;                   ///< the vendor's own major and minor number
  std::vector<std::string> netmods;  ///< of MPICH's ch4 device; the default comes first
  /// The library that it was built to reach the process manager through, such as "pmi2" or "pmix".
  /// Empty for MPICH's own, which speaks PMI-1 by default, and if the MPI does not say.
  std::string pmi_library;
  bool has_ulfm = false;  ///< Open MPI's fault tolerance, which the text does not tell of

  bool has_ucx() const;
  /// The value of srun's --mpi that fits it.
  std::string srun_plugin() const;
};

}  // namespace skipring::transport
