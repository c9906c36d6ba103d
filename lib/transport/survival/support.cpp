#include "transport/survival/support.hpp"

namespace skipring::transport {
namespace {

// Over MPICH's shared memory, a process that dies in mid-message stalls or crashes its peers.
void choose_tcp(const MpiLibrary& mpi, bool on_one_host, Way& way) {
  const bool is_old = mpi.version < MpiLibrary::Version{4, 1};
  way.variables.push_back({"UCX_TLS", "tcp,self"});
  way.variables.push_back({"MPIR_CVAR_CH4_NETMOD", "ucx"});
  // When a send fails, UCX forgets that it awaits the answer to a put. If the dead peer's answer is
  // still in the socket, an assertion in uct_tcp_ep_handle_put_ack() then ends the survivor.
  way.variables.push_back({"UCX_TCP_PUT_ENABLE", "n"});
  // All but the old builds for UCX alone have shared memory of their own.
  if (!is_old || mpi.netmods.size() > 1) way.variables.push_back({"MPIR_CVAR_NOLOCAL", "1"});
  // The newer ones may come with UCX 1.20, which cannot connect through the loopback device.
  if (is_old && on_one_host) way.variables.push_back({"UCX_NET_DEVICES", "lo", false});
}

}  // namespace

std::optional<std::string> obstacle_to_survival(const MpiLibrary& mpi, std::string netmod) {
  using Vendor = MpiLibrary::Vendor;
  using Version = MpiLibrary::Version;
  const std::string remedy = "; use Open MPI 5, or MPICH 4.0 to 5.0 built with UCX";
  if (mpi.vendor == Vendor::open_mpi) {
    if (mpi.has_ulfm) return std::nullopt;
    return mpi.name + " was built without fault tolerance (ULFM)" + remedy;
  }
  if (mpi.vendor != Vendor::mpich || mpi.version < Version{4, 0} || mpi.version > Version{5, 0}) {
    return "the ranks of " + mpi.name + " are not known to outlive a death" + remedy;
  }
  if (!mpi.has_ucx()) {
    return mpi.name + " was built without UCX, and its ranks hang once one has died" + remedy;
  }
  if (netmod.empty()) netmod = mpi.netmods.front();
  if (netmod != "ucx" && netmod != "UCX") {
    return mpi.name + " runs on the netmod '" + netmod +
           "', where ranks hang once one has died; pass -genv MPIR_CVAR_CH4_NETMOD ucx";
  }
  return std::nullopt;
}

Way way_to_survive(const MpiLibrary& mpi, const Circumstances& circumstances) {
  Way way;
  if (circumstances.under_srun) {
    // Of these, the user's own flags can change the plugin, the variables and the input.
    way.flags = {"--no-kill",        "--kill-on-bad-exit=0", "--wait=0",
                 "--disable-status", "--export=ALL",         "--input=0"};
    if (mpi.vendor != MpiLibrary::Vendor::other) way.flags.push_back("--mpi=" + mpi.srun_plugin());
  } else if (mpi.has_ulfm) {
    way.flags = {"--with-ft", "ulfm"};
    // Each neighbour that is lost keeps a few of these for good: see Throttle.
    way.variables.push_back({"OMPI_MCA_btl_sm_free_list_max", "2048", false});
  }
  if (!mpi.has_ucx()) return way;
  if (mpi.version >= MpiLibrary::Version{4, 1}) {
    way.variables.push_back({"UCX_UNIFIED_MODE", "y", false});  // spawning needs short addresses
  }
  if (circumstances.despite_obstacles || !obstacle_to_survival(mpi, "ucx")) {
    choose_tcp(mpi, circumstances.on_one_host, way);
  }
  return way;
}

}  // namespace skipring::transport
