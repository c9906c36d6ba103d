// MPI's functions that begin communication which a drain cannot capture. The layer only notes what
// is open, so that a drain can refuse.
#include "bookmark/intercept.hpp"
#include "bookmark/layer.hpp"

using namespace skipring::bookmark;

namespace {

enum class Open { until_complete, while_started, until_freed };

/// `comm` is MPI_COMM_WORLD for calls that have none.
int opened(int code, const char* call, Open open, MPI_Comm comm, const MPI_Request* request) {
  if (code != MPI_SUCCESS) return code;
  Layer& state = layer();
  Lock lock(state.mutex);
  if (state.covered(comm, lock) == nullptr) return code;
  Operation operation{.kind = Operation::Kind::uncovered,
                      .persistent = open != Open::until_complete,
                      .active = open == Open::until_complete,
                      .open_until_freed = open == Open::until_freed,
                      .call = call};
  const bool is_open = operation.is_open();
  if (state.operations.add(*request, std::move(operation)) && is_open) ++state.open[call];
  return code;
}

int opened(int code, const char* call, MPI_Comm comm, const MPI_Win* window) {
  if (code != MPI_SUCCESS) return code;
  Layer& state = layer();
  Lock lock(state.mutex);
  if (state.covered(comm, lock) == nullptr) return code;
  state.windows.emplace(*window, call);
  ++state.open[call];
  return code;
}

}  // namespace

// The arguments after the name are the function's first parameters. `C` is empty or _c.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define NONBLOCKING(Name, ...)                                                                 \
  SKIPRING_INTERCEPT(MPI_##Name, __VA_ARGS__, request) {                                       \
    return opened(PMPI_##Name(__VA_ARGS__, request), "MPI_" #Name, Open::until_complete, comm, \
                  request);                                                                    \
  }

#ifdef SKIPRING_HAS_MPI4_CALLS
#define PERSISTENT(Name, open, ...)                                                            \
  SKIPRING_INTERCEPT(MPI_##Name, __VA_ARGS__, info, request) {                                 \
    return opened(PMPI_##Name(__VA_ARGS__, info, request), "MPI_" #Name, open, comm, request); \
  }
#else
#define PERSISTENT(Name, open, ...)
#endif

#define COLLECTIVE(Iname, Name, C, ...)    \
  NONBLOCKING(Iname##C, __VA_ARGS__, comm) \
  PERSISTENT(Name##_init##C, Open::while_started, __VA_ARGS__, comm)

#define COLLECTIVES(C)                                                                  \
  COLLECTIVE(Iallgather, Allgather, C, out, m, s, in, n, t)                             \
  COLLECTIVE(Ialltoall, Alltoall, C, out, m, s, in, n, t)                               \
  COLLECTIVE(Ineighbor_allgather, Neighbor_allgather, C, out, m, s, in, n, t)           \
  COLLECTIVE(Ineighbor_alltoall, Neighbor_alltoall, C, out, m, s, in, n, t)             \
  COLLECTIVE(Igather, Gather, C, out, m, s, in, n, t, root)                             \
  COLLECTIVE(Iscatter, Scatter, C, out, m, s, in, n, t, root)                           \
  COLLECTIVE(Iallgatherv, Allgatherv, C, out, m, s, in, n, at, t)                       \
  COLLECTIVE(Ineighbor_allgatherv, Neighbor_allgatherv, C, out, m, s, in, n, at, t)     \
  COLLECTIVE(Ialltoallv, Alltoallv, C, out, m, from, s, in, n, at, t)                   \
  COLLECTIVE(Ineighbor_alltoallv, Neighbor_alltoallv, C, out, m, from, s, in, n, at, t) \
  COLLECTIVE(Ialltoallw, Alltoallw, C, out, m, from, s, in, n, at, t)                   \
  COLLECTIVE(Ineighbor_alltoallw, Neighbor_alltoallw, C, out, m, from, s, in, n, at, t) \
  COLLECTIVE(Iallreduce, Allreduce, C, out, in, n, t, op)                               \
  COLLECTIVE(Iscan, Scan, C, out, in, n, t, op)                                         \
  COLLECTIVE(Iexscan, Exscan, C, out, in, n, t, op)                                     \
  COLLECTIVE(Ireduce_scatter_block, Reduce_scatter_block, C, out, in, n, t, op)         \
  COLLECTIVE(Ireduce_scatter, Reduce_scatter, C, out, in, n, t, op)                     \
  COLLECTIVE(Ibcast, Bcast, C, data, n, t, root)                                        \
  COLLECTIVE(Ireduce, Reduce, C, out, in, n, t, op, root)                               \
  COLLECTIVE(Igatherv, Gatherv, C, out, m, s, in, n, at, t, root)                       \
  COLLECTIVE(Iscatterv, Scatterv, C, out, m, from, s, in, n, t, root)

#define FILE_ACCESS(Name, ...)                                                                     \
  SKIPRING_INTERCEPT(MPI_File_##Name, __VA_ARGS__, request) {                                      \
    return opened(PMPI_File_##Name(__VA_ARGS__, request), "MPI_File_" #Name, Open::until_complete, \
                  MPI_COMM_WORLD, request);                                                        \
  }
#define FILE_ACCESSES(verb, C)                    \
  FILE_ACCESS(verb##C, file, data, n, t)          \
  FILE_ACCESS(verb##_all##C, file, data, n, t)    \
  FILE_ACCESS(verb##_shared##C, file, data, n, t) \
  FILE_ACCESS(verb##_at##C, file, at, data, n, t) \
  FILE_ACCESS(verb##_at_all##C, file, at, data, n, t)

#define WINDOW(Name, ...)                                                                \
  SKIPRING_INTERCEPT(MPI_Win_##Name, __VA_ARGS__, window) {                              \
    return opened(PMPI_Win_##Name(__VA_ARGS__, window), "MPI_Win_" #Name, comm, window); \
  }

#define UNCOVERED(C)                                \
  COLLECTIVES(C)                                    \
  FILE_ACCESSES(iread, C)                           \
  FILE_ACCESSES(iwrite, C)                          \
  WINDOW(create##C, base, size, unit, info, comm)   \
  WINDOW(allocate##C, size, unit, info, comm, base) \
  WINDOW(allocate_shared##C, size, unit, info, comm, base)
// NOLINTEND(bugprone-macro-parentheses)

UNCOVERED()
#if MPI_VERSION >= 4
UNCOVERED(_c)
#endif

NONBLOCKING(Ibarrier, comm)
PERSISTENT(Barrier_init, Open::while_started, comm)
WINDOW(create_dynamic, info, comm)

// A partitioned send may complete before its receive has started, so inactive is not enough.
PERSISTENT(Psend_init, Open::until_freed, data, parts, n, t, rank, tag, comm)
PERSISTENT(Precv_init, Open::until_freed, data, parts, n, t, rank, tag, comm)

SKIPRING_INTERCEPT(MPI_Win_free, window) {
  if (window == nullptr) return PMPI_Win_free(window);
  Layer& state = layer();
  Lock lock(state.mutex);
  auto node = state.windows.extract(*window);
  lock.unlock();
  const int code = PMPI_Win_free(window);
  if (!node) return code;
  lock.lock();
  if (code == MPI_SUCCESS) {
    --state.open[node.mapped()];
  } else {
    state.windows.insert(std::move(node));
  }
  return code;
}
