// MPI's functions that begin communication which a drain cannot capture. The layer only notes what
// is open, so that a drain can refuse.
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

// Parameters and arguments come as lists in parentheses. `C` is empty or _c; `Count` and `Offset`
// are the matching types.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LIST(...) __VA_ARGS__

#define NONBLOCKING(Name, parameters, arguments)                                                  \
  SKIPRING_INTERCEPT MPI_##Name(LIST parameters, MPI_Request* request) {                          \
    return opened(PMPI_##Name(LIST arguments, request), "MPI_" #Name, Open::until_complete, comm, \
                  request);                                                                       \
  }

#ifdef SKIPRING_HAS_MPI4_CALLS
#define PERSISTENT(Name, open, parameters, arguments)                                             \
  SKIPRING_INTERCEPT MPI_##Name(LIST parameters, MPI_Info info, MPI_Request* request) {           \
    return opened(PMPI_##Name(LIST arguments, info, request), "MPI_" #Name, open, comm, request); \
  }
#else
#define PERSISTENT(Name, open, parameters, arguments)
#endif

#define COLLECTIVE(Iname, Name, C, parameters, arguments)                           \
  NONBLOCKING(Iname##C, (LIST parameters, MPI_Comm comm), (LIST arguments, comm))   \
  PERSISTENT(Name##_init##C, Open::while_started, (LIST parameters, MPI_Comm comm), \
             (LIST arguments, comm))

#define EVEN(Iname, Name, C, Count)                                                         \
  COLLECTIVE(Iname, Name, C,                                                                \
             (const void* out, Count m, MPI_Datatype s, void* in, Count n, MPI_Datatype t), \
             (out, m, s, in, n, t))
#define EVEN_ROOTED(Iname, Name, C, Count)                                                     \
  COLLECTIVE(                                                                                  \
      Iname, Name, C,                                                                          \
      (const void* out, Count m, MPI_Datatype s, void* in, Count n, MPI_Datatype t, int root), \
      (out, m, s, in, n, t, root))
#define ALLGATHERV(Iname, Name, C, Count, Offset)                                  \
  COLLECTIVE(Iname, Name, C,                                                       \
             (const void* out, Count m, MPI_Datatype s, void* in, const Count n[], \
              const Offset at[], MPI_Datatype t),                                  \
             (out, m, s, in, n, at, t))
#define ALLTOALLV(Iname, Name, C, Count, Offset, Types)                                 \
  COLLECTIVE(Iname, Name, C,                                                            \
             (const void* out, const Count m[], const Offset from[], Types s, void* in, \
              const Count n[], const Offset at[], Types t),                             \
             (out, m, from, s, in, n, at, t))
#define REDUCTION(Iname, Name, C, Counts)                                                      \
  COLLECTIVE(Iname, Name, C, (const void* out, void* in, Counts n, MPI_Datatype t, MPI_Op op), \
             (out, in, n, t, op))

#define COLLECTIVES(C, Count, Offset)                                                          \
  EVEN(Iallgather, Allgather, C, Count)                                                        \
  EVEN(Ialltoall, Alltoall, C, Count)                                                          \
  EVEN(Ineighbor_allgather, Neighbor_allgather, C, Count)                                      \
  EVEN(Ineighbor_alltoall, Neighbor_alltoall, C, Count)                                        \
  EVEN_ROOTED(Igather, Gather, C, Count)                                                       \
  EVEN_ROOTED(Iscatter, Scatter, C, Count)                                                     \
  ALLGATHERV(Iallgatherv, Allgatherv, C, Count, Offset)                                        \
  ALLGATHERV(Ineighbor_allgatherv, Neighbor_allgatherv, C, Count, Offset)                      \
  ALLTOALLV(Ialltoallv, Alltoallv, C, Count, Offset, MPI_Datatype)                             \
  ALLTOALLV(Ineighbor_alltoallv, Neighbor_alltoallv, C, Count, Offset, MPI_Datatype)           \
  ALLTOALLV(Ialltoallw, Alltoallw, C, Count, Offset, const MPI_Datatype*)                      \
  ALLTOALLV(Ineighbor_alltoallw, Neighbor_alltoallw, C, Count, MPI_Aint, const MPI_Datatype*)  \
  REDUCTION(Iallreduce, Allreduce, C, Count)                                                   \
  REDUCTION(Iscan, Scan, C, Count)                                                             \
  REDUCTION(Iexscan, Exscan, C, Count)                                                         \
  REDUCTION(Ireduce_scatter_block, Reduce_scatter_block, C, Count)                             \
  REDUCTION(Ireduce_scatter, Reduce_scatter, C, const Count*)                                  \
  COLLECTIVE(Ibcast, Bcast, C, (void* data, Count n, MPI_Datatype t, int root),                \
             (data, n, t, root))                                                               \
  COLLECTIVE(Ireduce, Reduce, C,                                                               \
             (const void* out, void* in, Count n, MPI_Datatype t, MPI_Op op, int root),        \
             (out, in, n, t, op, root))                                                        \
  COLLECTIVE(Igatherv, Gatherv, C,                                                             \
             (const void* out, Count m, MPI_Datatype s, void* in, const Count n[],             \
              const Offset at[], MPI_Datatype t, int root),                                    \
             (out, m, s, in, n, at, t, root))                                                  \
  COLLECTIVE(Iscatterv, Scatterv, C,                                                           \
             (const void* out, const Count m[], const Offset from[], MPI_Datatype s, void* in, \
              Count n, MPI_Datatype t, int root),                                              \
             (out, m, from, s, in, n, t, root))

#define FILE_ACCESS(Name, parameters, arguments)                                         \
  SKIPRING_INTERCEPT MPI_File_##Name(MPI_File file, LIST parameters, MPI_Datatype t,     \
                                     MPI_Request* request) {                             \
    return opened(PMPI_File_##Name(file, LIST arguments, t, request), "MPI_File_" #Name, \
                  Open::until_complete, MPI_COMM_WORLD, request);                        \
  }
#define FILE_ACCESSES(verb, Data, C, Count)                                     \
  FILE_ACCESS(verb##C, (Data data, Count n), (data, n))                         \
  FILE_ACCESS(verb##_all##C, (Data data, Count n), (data, n))                   \
  FILE_ACCESS(verb##_shared##C, (Data data, Count n), (data, n))                \
  FILE_ACCESS(verb##_at##C, (MPI_Offset at, Data data, Count n), (at, data, n)) \
  FILE_ACCESS(verb##_at_all##C, (MPI_Offset at, Data data, Count n), (at, data, n))

#define WINDOW(Name, parameters, arguments)                                                 \
  SKIPRING_INTERCEPT MPI_Win_##Name(LIST parameters, MPI_Win* window) {                     \
    return opened(PMPI_Win_##Name(LIST arguments, window), "MPI_Win_" #Name, comm, window); \
  }
#define WINDOWS(C, Offset)                                                                    \
  WINDOW(create##C, (void* base, MPI_Aint size, Offset unit, MPI_Info info, MPI_Comm comm),   \
         (base, size, unit, info, comm))                                                      \
  WINDOW(allocate##C, (MPI_Aint size, Offset unit, MPI_Info info, MPI_Comm comm, void* base), \
         (size, unit, info, comm, base))                                                      \
  WINDOW(allocate_shared##C,                                                                  \
         (MPI_Aint size, Offset unit, MPI_Info info, MPI_Comm comm, void* base),              \
         (size, unit, info, comm, base))

#define UNCOVERED(C, Count, Offset)            \
  COLLECTIVES(C, Count, Offset)                \
  FILE_ACCESSES(iread, void*, C, Count)        \
  FILE_ACCESSES(iwrite, const void*, C, Count) \
  WINDOWS(C, Offset)
// NOLINTEND(bugprone-macro-parentheses)

UNCOVERED(, int, int)
#if MPI_VERSION >= 4
UNCOVERED(_c, MPI_Count, MPI_Aint)
#endif

NONBLOCKING(Ibarrier, (MPI_Comm comm), (comm))
PERSISTENT(Barrier_init, Open::while_started, (MPI_Comm comm), (comm))
WINDOW(create_dynamic, (MPI_Info info, MPI_Comm comm), (info, comm))

// A partitioned send may complete before its receive has started, so inactive is not enough.
PERSISTENT(Psend_init, Open::until_freed,
           (const void* data, int parts, MPI_Count n, MPI_Datatype t, int rank, int tag,
            MPI_Comm comm),
           (data, parts, n, t, rank, tag, comm))
PERSISTENT(Precv_init, Open::until_freed,
           (void* data, int parts, MPI_Count n, MPI_Datatype t, int rank, int tag, MPI_Comm comm),
           (data, parts, n, t, rank, tag, comm))

SKIPRING_INTERCEPT MPI_Win_free(MPI_Win* window) {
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
