// MPI's functions that start the library, or make, name or free a communicator. A drain has to
// probe communicators that this rank has not used yet, so it learns of each as it is made.
#include "bookmark/intercept.hpp"
#include "bookmark/layer.hpp"

using namespace skipring::bookmark;

namespace {

/// The name that the core gives its own communicators, before any traffic on them.
constexpr std::string_view own_name = "skipring";

int started(int code) {
  if (code == MPI_SUCCESS) layer().start();
  return code;
}

int created(int code, MPI_Comm parent, const MPI_Comm* comm) {
  Layer& state = layer();
  if (code != MPI_SUCCESS || *comm == MPI_COMM_NULL || !state.running) return code;
  auto members = Members::of(*comm);
  const Lock lock(state.mutex);
  state.comms.add(*comm, std::move(members), parent);
  return code;
}

/// The new communicator may not be asked about until `request` is complete, but its parent may.
int building(int code, const char* call, MPI_Comm parent, const MPI_Comm* comm,
             const MPI_Request* request) {
  Layer& state = layer();
  if (code != MPI_SUCCESS || !state.running) return code;
  auto members = Members::of(parent);
  const Lock lock(state.mutex);
  const auto& made = state.comms.add(*comm, std::move(members), parent);
  made->building = state.operations.add(
      *request, {.kind = Operation::Kind::uncovered, .call = call, .comm = made});
  if (made->building) ++state.open[call];
  return code;
}

/// Forgets a communicator before MPI can use its handle again. If it is pinned and `may_defer` is
/// set, it stays, and the result is false: MPI must not free it yet.
bool forget(const MPI_Comm* handle, bool may_defer) {
  if (handle == nullptr || *handle == MPI_COMM_WORLD || *handle == MPI_COMM_SELF) return true;
  Layer& state = layer();
  Lock lock(state.mutex);
  const auto* found = state.comms.find(*handle);
  if (found == nullptr) return true;
  const std::shared_ptr<Communicator> comm = *found;
  if (!comm->own) state.wait_for_drain(lock);
  if (may_defer && comm->pins != 0) {
    comm->freed = true;
    return false;
  }
  state.write_off(*comm);
  state.comms.remove(*handle);
  return true;
}

}  // namespace

SKIPRING_INTERCEPT(MPI_Init, argc, argv) { return started(PMPI_Init(argc, argv)); }

SKIPRING_INTERCEPT(MPI_Init_thread, argc, argv, required, provided) {
  return started(PMPI_Init_thread(argc, argv, required, provided));
}

SKIPRING_INTERCEPT(MPI_Comm_set_name, handle, name) {
  const int code = PMPI_Comm_set_name(handle, name);
  if (code != MPI_SUCCESS) return code;
  Layer& state = layer();
  Lock lock(state.mutex);
  const auto* comm = state.covered(handle, lock);
  // The predefined two are found again whatever they are called.
  if (comm == nullptr || handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF) return code;
  if (name == own_name) {
    state.write_off(**comm);
    state.comms.make_own(**comm);
  }
  (*comm)->identity.name = name;
  return code;
}

SKIPRING_INTERCEPT(MPI_Comm_free, comm) {
  layer().free_unpinned();
  if (forget(comm, true)) return PMPI_Comm_free(comm);
  *comm = MPI_COMM_NULL;
  return MPI_SUCCESS;
}

SKIPRING_INTERCEPT(MPI_Comm_disconnect, comm) {
  forget(comm, false);
  layer().reap_orphans();
  return PMPI_Comm_disconnect(comm);
}

SKIPRING_INTERCEPT(MPI_Comm_dup, parent, comm) {
  return created(PMPI_Comm_dup(parent, comm), parent, comm);
}

SKIPRING_INTERCEPT(MPI_Comm_dup_with_info, parent, info, comm) {
  return created(PMPI_Comm_dup_with_info(parent, info, comm), parent, comm);
}

SKIPRING_INTERCEPT(MPI_Comm_idup, parent, comm, request) {
  return building(PMPI_Comm_idup(parent, comm, request), "MPI_Comm_idup", parent, comm, request);
}

SKIPRING_INTERCEPT(MPI_Comm_split, parent, color, key, comm) {
  return created(PMPI_Comm_split(parent, color, key, comm), parent, comm);
}

SKIPRING_INTERCEPT(MPI_Comm_split_type, parent, type, key, info, comm) {
  return created(PMPI_Comm_split_type(parent, type, key, info, comm), parent, comm);
}

SKIPRING_INTERCEPT(MPI_Comm_create, parent, group, comm) {
  return created(PMPI_Comm_create(parent, group, comm), parent, comm);
}

SKIPRING_INTERCEPT(MPI_Comm_create_group, parent, group, tag, comm) {
  return created(PMPI_Comm_create_group(parent, group, tag, comm), parent, comm);
}

SKIPRING_INTERCEPT(MPI_Intercomm_create, parent, leader, bridge, remote_leader, tag, comm) {
  return created(PMPI_Intercomm_create(parent, leader, bridge, remote_leader, tag, comm), parent,
                 comm);
}

SKIPRING_INTERCEPT(MPI_Intercomm_merge, parent, high, comm) {
  return created(PMPI_Intercomm_merge(parent, high, comm), parent, comm);
}

SKIPRING_INTERCEPT(MPI_Cart_create, parent, dimensions, sizes, periodic, reorder, comm) {
  return created(PMPI_Cart_create(parent, dimensions, sizes, periodic, reorder, comm), parent,
                 comm);
}

SKIPRING_INTERCEPT(MPI_Cart_sub, parent, kept, comm) {
  return created(PMPI_Cart_sub(parent, kept, comm), parent, comm);
}

SKIPRING_INTERCEPT(MPI_Graph_create, parent, nodes, index, edges, reorder, comm) {
  return created(PMPI_Graph_create(parent, nodes, index, edges, reorder, comm), parent, comm);
}

SKIPRING_INTERCEPT(MPI_Dist_graph_create, parent, count, sources, degrees, targets, weights, info,
                   reorder, comm) {
  return created(PMPI_Dist_graph_create(parent, count, sources, degrees, targets, weights, info,
                                        reorder, comm),
                 parent, comm);
}

SKIPRING_INTERCEPT(MPI_Dist_graph_create_adjacent, parent, in_degree, sources, in_weights,
                   out_degree, targets, out_weights, info, reorder, comm) {
  return created(PMPI_Dist_graph_create_adjacent(parent, in_degree, sources, in_weights, out_degree,
                                                 targets, out_weights, info, reorder, comm),
                 parent, comm);
}

SKIPRING_INTERCEPT(MPI_Comm_accept, port, info, root, parent, comm) {
  return created(PMPI_Comm_accept(port, info, root, parent, comm), parent, comm);
}

SKIPRING_INTERCEPT(MPI_Comm_connect, port, info, root, parent, comm) {
  return created(PMPI_Comm_connect(port, info, root, parent, comm), parent, comm);
}

#ifdef SKIPRING_HAS_MPI4_CALLS
SKIPRING_INTERCEPT(MPI_Comm_idup_with_info, parent, info, comm, request) {
  return building(PMPI_Comm_idup_with_info(parent, info, comm, request), "MPI_Comm_idup_with_info",
                  parent, comm, request);
}

SKIPRING_INTERCEPT(MPI_Comm_create_from_group, group, tag, info, handler, comm) {
  return created(PMPI_Comm_create_from_group(group, tag, info, handler, comm), MPI_COMM_NULL, comm);
}

SKIPRING_INTERCEPT(MPI_Intercomm_create_from_groups, group, leader, remote_group, remote_leader,
                   tag, info, handler, comm) {
  return created(PMPI_Intercomm_create_from_groups(group, leader, remote_group, remote_leader, tag,
                                                   info, handler, comm),
                 MPI_COMM_NULL, comm);
}
#endif
