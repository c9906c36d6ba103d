#include "transport/survival/support.hpp"

namespace skipring::transport {

std::optional<std::string> obstacle_to_survival(const MpiLibrary& mpi, std::string netmod) {
  using Vendor = MpiLibrary::Vendor;
  using Version = MpiLibrary::Version;
  const std::string remedy = "; use MPICH 4.0 to 4.2, built with UCX";
  if (mpi.vendor != Vendor::mpich || mpi.version < Version{4, 0}) {
    return "the ranks of " + mpi.name + " are not known to outlive a death" + remedy;
  }
  if (!mpi.has_ucx()) {
    return mpi.name + " was built without UCX, and its ranks hang once one has died" + remedy;
  }
  // Its UCX netmod writes to the request of a send that has failed, and that request is null.
  if (mpi.version >= Version{4, 3}) {
    return mpi.name + " crashes in a send to a process that has died" + remedy;
  }
  if (netmod.empty()) netmod = mpi.netmods.front();
  if (netmod != "ucx" && netmod != "UCX") {
    return mpi.name + " runs on the netmod '" + netmod +
           "', where ranks hang once one has died; pass -genv MPIR_CVAR_CH4_NETMOD ucx";
  }
  return std::nullopt;
}

}  // namespace skipring::transport
