// MPI's functions that begin a send, a receive or a probe.
#include "bookmark/intercept.hpp"
#include "bookmark/transfer.hpp"

using namespace skipring::bookmark;

// `C` is empty or _c.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SEND_MODE(Blocking, Nonblocking, C)                                                   \
  SKIPRING_INTERCEPT(MPI_##Blocking##C, data, count, type, rank, tag, comm) {                 \
    return send(rank, comm,                                                                   \
                [&] { return PMPI_##Blocking##C(data, count, type, rank, tag, comm); });      \
  }                                                                                           \
  SKIPRING_INTERCEPT(MPI_##Nonblocking##C, data, count, type, rank, tag, comm, request) {     \
    return send_nonblocking(rank, comm, request, [&] {                                        \
      return PMPI_##Nonblocking##C(data, count, type, rank, tag, comm, request);              \
    });                                                                                       \
  }                                                                                           \
  SKIPRING_INTERCEPT(MPI_##Blocking##_init##C, data, count, type, rank, tag, comm, request) { \
    const int code = PMPI_##Blocking##_init##C(data, count, type, rank, tag, comm, request);  \
    if (code == MPI_SUCCESS) track_persistent_send(*request, rank, comm);                     \
    return code;                                                                              \
  }

#define RECEIVES(C)                                                                            \
  SKIPRING_INTERCEPT(MPI_Recv##C, data, count, type, source, tag, comm, status) {              \
    return receive({data, count, type}, {source, tag}, comm, status, [&](MPI_Status* result) { \
      return PMPI_Recv##C(data, count, type, source, tag, comm, result);                       \
    });                                                                                        \
  }                                                                                            \
  SKIPRING_INTERCEPT(MPI_Irecv##C, data, count, type, source, tag, comm, request) {            \
    return receive_nonblocking({data, count, type}, {source, tag}, comm, request, [&] {        \
      return PMPI_Irecv##C(data, count, type, source, tag, comm, request);                     \
    });                                                                                        \
  }                                                                                            \
  SKIPRING_INTERCEPT(MPI_Recv_init##C, data, count, type, source, tag, comm, request) {        \
    const int code = PMPI_Recv_init##C(data, count, type, source, tag, comm, request);         \
    if (code != MPI_SUCCESS) return code;                                                      \
    track_persistent_receive(*request, {data, count, type}, {source, tag}, comm);              \
    return code;                                                                               \
  }                                                                                            \
  SKIPRING_INTERCEPT(MPI_Mrecv##C, data, count, type, message, status) {                       \
    if (!is_token(message)) return PMPI_Mrecv##C(data, count, type, message, status);          \
    return receive_matched({data, count, type}, message, nullptr, status);                     \
  }                                                                                            \
  SKIPRING_INTERCEPT(MPI_Imrecv##C, data, count, type, message, request) {                     \
    if (!is_token(message)) return PMPI_Imrecv##C(data, count, type, message, request);        \
    if (request == nullptr) return report(MPI_COMM_WORLD, MPI_ERR_ARG);                        \
    return receive_matched({data, count, type}, message, request, nullptr);                    \
  }

#define EXCHANGES(C)                                                                            \
  SKIPRING_INTERCEPT(MPI_Sendrecv##C, out, out_count, out_type, rank, out_tag, in, in_count,    \
                     in_type, source, in_tag, comm, status) {                                   \
    const auto call = [&](MPI_Status* result) {                                                 \
      return PMPI_Sendrecv##C(out, out_count, out_type, rank, out_tag, in, in_count, in_type,   \
                              source, in_tag, comm, result);                                    \
    };                                                                                          \
    return exchange({out, out_count, out_type}, rank, out_tag, {in, in_count, in_type},         \
                    {source, in_tag}, comm, status, call);                                      \
  }                                                                                             \
  SKIPRING_INTERCEPT(MPI_Sendrecv_replace##C, data, count, type, rank, out_tag, source, in_tag, \
                     comm, status) {                                                            \
    const auto call = [&](MPI_Status* result) {                                                 \
      return PMPI_Sendrecv_replace##C(data, count, type, rank, out_tag, source, in_tag, comm,   \
                                      result);                                                  \
    };                                                                                          \
    return exchange({data, count, type}, rank, out_tag, {data, count, type}, {source, in_tag},  \
                    comm, status, call);                                                        \
  }

// One request stands for both halves: the send is buffered, so that it is the receive's.
#define NONBLOCKING_EXCHANGES(C)                                                                 \
  SKIPRING_INTERCEPT(MPI_Isendrecv##C, out, out_count, out_type, rank, out_tag, in, in_count,    \
                     in_type, source, in_tag, comm, request) {                                   \
    if (!layer().running) {                                                                      \
      return PMPI_Isendrecv##C(out, out_count, out_type, rank, out_tag, in, in_count, in_type,   \
                               source, in_tag, comm, request);                                   \
    }                                                                                            \
    const int code = send_copy({out, out_count, out_type}, rank, out_tag, comm);                 \
    if (code != MPI_SUCCESS) return code;                                                        \
    return MPI_Irecv##C(in, in_count, in_type, source, in_tag, comm, request);                   \
  }                                                                                              \
  SKIPRING_INTERCEPT(MPI_Isendrecv_replace##C, data, count, type, rank, out_tag, source, in_tag, \
                     comm, request) {                                                            \
    if (!layer().running) {                                                                      \
      return PMPI_Isendrecv_replace##C(data, count, type, rank, out_tag, source, in_tag, comm,   \
                                       request);                                                 \
    }                                                                                            \
    return MPI_Isendrecv##C(data, count, type, rank, out_tag, data, count, type, source, in_tag, \
                            comm, request);                                                      \
  }

#define TRANSFERS(C)          \
  SEND_MODE(Send, Isend, C)   \
  SEND_MODE(Ssend, Issend, C) \
  SEND_MODE(Bsend, Ibsend, C) \
  SEND_MODE(Rsend, Irsend, C) \
  RECEIVES(C)                 \
  EXCHANGES(C)
// NOLINTEND(bugprone-macro-parentheses)

TRANSFERS()
#ifdef SKIPRING_HAS_MPI4_CALLS
NONBLOCKING_EXCHANGES()
#endif
#if MPI_VERSION >= 4
TRANSFERS(_c)
NONBLOCKING_EXCHANGES(_c)
#endif

SKIPRING_INTERCEPT(MPI_Start, request) { return start(request); }

SKIPRING_INTERCEPT(MPI_Startall, count, requests) {
  if (count <= 0 || requests == nullptr) return PMPI_Startall(count, requests);
  for (int i = 0; i < count; ++i) {
    if (const int code = start(&requests[i]); code != MPI_SUCCESS) return code;
  }
  return MPI_SUCCESS;
}

// A null pointer would select another kind of probe, so it goes to MPI, which reports it.

SKIPRING_INTERCEPT(MPI_Probe, source, tag, comm, status) {
  return probe({source, tag}, comm, nullptr, nullptr, status);
}

SKIPRING_INTERCEPT(MPI_Iprobe, source, tag, comm, flag, status) {
  if (flag == nullptr) return PMPI_Iprobe(source, tag, comm, flag, status);
  return probe({source, tag}, comm, flag, nullptr, status);
}

SKIPRING_INTERCEPT(MPI_Mprobe, source, tag, comm, message, status) {
  if (message == nullptr) return PMPI_Mprobe(source, tag, comm, message, status);
  return probe({source, tag}, comm, nullptr, message, status);
}

SKIPRING_INTERCEPT(MPI_Improbe, source, tag, comm, flag, message, status) {
  if (flag == nullptr || message == nullptr) {
    return PMPI_Improbe(source, tag, comm, flag, message, status);
  }
  return probe({source, tag}, comm, flag, message, status);
}

// MPICH's handles are integers, which its macros pass on as they are. Open MPI would look inside a
// token. Its own numbers for Fortran are indices, so a token gets a negative one.
#ifdef OPEN_MPI
extern "C" SKIPRING_API MPI_Fint MPI_Message_c2f(MPI_Message message) {
  if (!is_token(&message)) return PMPI_Message_c2f(message);
  return static_cast<MPI_Fint>(-reinterpret_cast<std::intptr_t>(message));
}

extern "C" SKIPRING_API MPI_Message MPI_Message_f2c(MPI_Fint number) {
  auto* const token = reinterpret_cast<MPI_Message>(-std::intptr_t{number});
  return is_token(&token) ? token : PMPI_Message_f2c(number);
}
#endif
