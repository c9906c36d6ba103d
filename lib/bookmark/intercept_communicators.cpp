// MPI's functions that start the library, or make, name or free a communicator. A drain has to
// probe communicators that this rank has not used yet, so it learns of each as it is made.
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

SKIPRING_INTERCEPT MPI_Init(int* argc, char*** argv) { return started(PMPI_Init(argc, argv)); }

SKIPRING_INTERCEPT MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  return started(PMPI_Init_thread(argc, argv, required, provided));
}

SKIPRING_INTERCEPT MPI_Comm_set_name(MPI_Comm handle, const char* name) {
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

SKIPRING_INTERCEPT MPI_Comm_free(MPI_Comm* comm) {
  layer().free_unpinned();
  if (forget(comm, true)) return PMPI_Comm_free(comm);
  *comm = MPI_COMM_NULL;
  return MPI_SUCCESS;
}

SKIPRING_INTERCEPT MPI_Comm_disconnect(MPI_Comm* comm) {
  forget(comm, false);
  layer().reap_orphans();
  return PMPI_Comm_disconnect(comm);
}

SKIPRING_INTERCEPT MPI_Comm_dup(MPI_Comm parent, MPI_Comm* comm) {
  return created(PMPI_Comm_dup(parent, comm), parent, comm);
}

SKIPRING_INTERCEPT MPI_Comm_dup_with_info(MPI_Comm parent, MPI_Info info, MPI_Comm* comm) {
  return created(PMPI_Comm_dup_with_info(parent, info, comm), parent, comm);
}

SKIPRING_INTERCEPT MPI_Comm_idup(MPI_Comm parent, MPI_Comm* comm, MPI_Request* request) {
  return building(PMPI_Comm_idup(parent, comm, request), "MPI_Comm_idup", parent, comm, request);
}

SKIPRING_INTERCEPT MPI_Comm_split(MPI_Comm parent, int color, int key, MPI_Comm* comm) {
  return created(PMPI_Comm_split(parent, color, key, comm), parent, comm);
}

SKIPRING_INTERCEPT MPI_Comm_split_type(MPI_Comm parent, int type, int key, MPI_Info info,
                                       MPI_Comm* comm) {
  return created(PMPI_Comm_split_type(parent, type, key, info, comm), parent, comm);
}

SKIPRING_INTERCEPT MPI_Comm_create(MPI_Comm parent, MPI_Group group, MPI_Comm* comm) {
  return created(PMPI_Comm_create(parent, group, comm), parent, comm);
}

SKIPRING_INTERCEPT MPI_Comm_create_group(MPI_Comm parent, MPI_Group group, int tag,
                                         MPI_Comm* comm) {
  return created(PMPI_Comm_create_group(parent, group, tag, comm), parent, comm);
}

SKIPRING_INTERCEPT MPI_Intercomm_create(MPI_Comm parent, int leader, MPI_Comm bridge,
                                        int remote_leader, int tag, MPI_Comm* comm) {
  return created(PMPI_Intercomm_create(parent, leader, bridge, remote_leader, tag, comm), parent,
                 comm);
}

SKIPRING_INTERCEPT MPI_Intercomm_merge(MPI_Comm parent, int high, MPI_Comm* comm) {
  return created(PMPI_Intercomm_merge(parent, high, comm), parent, comm);
}

SKIPRING_INTERCEPT MPI_Cart_create(MPI_Comm parent, int dimensions, const int sizes[],
                                   const int periodic[], int reorder, MPI_Comm* comm) {
  return created(PMPI_Cart_create(parent, dimensions, sizes, periodic, reorder, comm), parent,
                 comm);
}

SKIPRING_INTERCEPT MPI_Cart_sub(MPI_Comm parent, const int kept[], MPI_Comm* comm) {
  return created(PMPI_Cart_sub(parent, kept, comm), parent, comm);
}

SKIPRING_INTERCEPT MPI_Graph_create(MPI_Comm parent, int nodes, const int index[],
                                    const int edges[], int reorder, MPI_Comm* comm) {
  return created(PMPI_Graph_create(parent, nodes, index, edges, reorder, comm), parent, comm);
}

SKIPRING_INTERCEPT MPI_Dist_graph_create(MPI_Comm parent, int count, const int sources[],
                                         const int degrees[], const int targets[],
                                         const int weights[], MPI_Info info, int reorder,
                                         MPI_Comm* comm) {
  return created(PMPI_Dist_graph_create(parent, count, sources, degrees, targets, weights, info,
                                        reorder, comm),
                 parent, comm);
}

SKIPRING_INTERCEPT MPI_Dist_graph_create_adjacent(MPI_Comm parent, int in_degree,
                                                  const int sources[], const int in_weights[],
                                                  int out_degree, const int targets[],
                                                  const int out_weights[], MPI_Info info,
                                                  int reorder, MPI_Comm* comm) {
  return created(PMPI_Dist_graph_create_adjacent(parent, in_degree, sources, in_weights, out_degree,
                                                 targets, out_weights, info, reorder, comm),
                 parent, comm);
}

SKIPRING_INTERCEPT MPI_Comm_accept(const char* port, MPI_Info info, int root, MPI_Comm parent,
                                   MPI_Comm* comm) {
  return created(PMPI_Comm_accept(port, info, root, parent, comm), parent, comm);
}

SKIPRING_INTERCEPT MPI_Comm_connect(const char* port, MPI_Info info, int root, MPI_Comm parent,
                                    MPI_Comm* comm) {
  return created(PMPI_Comm_connect(port, info, root, parent, comm), parent, comm);
}

#ifdef SKIPRING_HAS_MPI4_CALLS
SKIPRING_INTERCEPT MPI_Comm_idup_with_info(MPI_Comm parent, MPI_Info info, MPI_Comm* comm,
                                           MPI_Request* request) {
  return building(PMPI_Comm_idup_with_info(parent, info, comm, request), "MPI_Comm_idup_with_info",
                  parent, comm, request);
}

SKIPRING_INTERCEPT MPI_Comm_create_from_group(MPI_Group group, const char* tag, MPI_Info info,
                                              MPI_Errhandler handler, MPI_Comm* comm) {
  return created(PMPI_Comm_create_from_group(group, tag, info, handler, comm), MPI_COMM_NULL, comm);
}

SKIPRING_INTERCEPT MPI_Intercomm_create_from_groups(MPI_Group group, int leader,
                                                    MPI_Group remote_group, int remote_leader,
                                                    const char* tag, MPI_Info info,
                                                    MPI_Errhandler handler, MPI_Comm* comm) {
  return created(PMPI_Intercomm_create_from_groups(group, leader, remote_group, remote_leader, tag,
                                                   info, handler, comm),
                 MPI_COMM_NULL, comm);
}
#endif
