/* Skipring for C (C99): any MPI rank, at any time, broadcasts to everyone or asks everyone's
 * consent. Each call has the guarantees of the C++ call of the same name.
 *
 * - Every call returns a status. After an error, skipring_last_error() has the cause, and a handle
 *   that the call would have made is NULL.
 * - A null pointer is SKIPRING_INVALID_ARGUMENT, except for a context, for data of size 0, and
 *   where a comment allows it.
 * - Structs grow only at their end. Those that the caller owns start with their size, so begin with
 *   their skipring_default_...() function. The others come from the library and are read-only.
 * - Received data has no particular alignment and no closing NUL: read it with memcpy. */
#ifndef SKIPRING_SKIPRING_H
#define SKIPRING_SKIPRING_H

#include <skipring/detail/export.h>

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef enum skipring_status {
  SKIPRING_OK = 0,
  SKIPRING_INVALID_ARGUMENT, /* a pointer is null, or a value is out of range */
  SKIPRING_THREAD_LEVEL,     /* MPI is not running with MPI_THREAD_MULTIPLE */
  SKIPRING_TOO_LARGE,        /* a payload is over max_message_bytes */
  SKIPRING_CLOSED,           /* the service is shut down, or this rank has left it */
  SKIPRING_WOULD_DEADLOCK,   /* a callback tried to wait */
  SKIPRING_ABORTED,          /* the service has failed on all ranks */
  SKIPRING_MISMATCH,         /* ranks disagree where they must agree */
  SKIPRING_MPI_FAILURE,      /* MPI returned an error */
  SKIPRING_RANK_LOST,        /* a rank that is needed is gone, or this rank has been excluded */
  SKIPRING_UNSUPPORTED,      /* this MPI, this job or this version of the library cannot do it */
  SKIPRING_OUT_OF_MEMORY,
  SKIPRING_OTHER_ERROR /* from a callback that ran inside the call, or from the system */
} skipring_status;

/* The text of this thread's latest error, or "". It is valid until the thread's next error. */
SKIPRING_API const char* skipring_last_error(void);
/* A short name, such as "too_large". */
SKIPRING_API const char* skipring_status_name(skipring_status status);

/* ---- Handles ---- */

typedef struct skipring_environment skipring_environment;
typedef struct skipring_service skipring_service;
typedef struct skipring_future skipring_future;
typedef struct skipring_hold skipring_hold;
typedef struct skipring_vote skipring_vote;
typedef struct skipring_task skipring_task;
typedef struct skipring_buffer skipring_buffer;
typedef struct skipring_step_agreement skipring_step_agreement;
typedef struct skipring_collectives skipring_collectives;

/* As a timeout: wait without limit. */
#define SKIPRING_FOREVER (-1)
/* As a tuning value: take it from the environment, or else the default. */
#define SKIPRING_UNSET (-1)

/* ---- What the library hands out ---- */

typedef struct skipring_message {
  const void* data;
  size_t size;
  int origin;
  bool is_broadcast;
  uint64_t epoch; /* of the view in which it was sent */
} skipring_message;

/* One member's payload in a skipring_all_gather(). */
typedef struct skipring_part {
  const void* data;
  size_t size;
  int origin;
} skipring_part;

typedef struct skipring_gathered {
  const skipring_part* const* parts; /* in rank order */
  size_t count;
} skipring_gathered;

typedef struct skipring_proposal {
  const void* data;
  size_t size;
  int origin; /* with `number`, the proposal's id */
  uint64_t number;
  const char* key; /* followed by a NUL */
  size_t key_size;
} skipring_proposal;

typedef enum skipring_outcome {
  SKIPRING_APPROVED,
  SKIPRING_REJECTED,
  SKIPRING_TIMED_OUT,
  SKIPRING_FAILED /* a change of view cut it short; it may be submitted again */
} skipring_outcome;

typedef struct skipring_decision {
  const skipring_proposal* proposal;
  skipring_outcome outcome;
  uint64_t sequence; /* if approved: 0, 1, 2 ..., the same on every rank */
  int tally_count;   /* if approved: over the votes that carried a value */
  int64_t tally_min, tally_max, tally_sum;
  int rejected_by;    /* -1 unless rejected */
  const char* reason; /* followed by a NUL */
  size_t reason_size;
} skipring_decision;

typedef struct skipring_view {
  uint64_t epoch;
  const int *members, *joined, *left; /* ranks, in ascending order */
  size_t member_count, joined_count, left_count;
} skipring_view;

/* Free what a call returned; it stays valid after its service is gone. What a callback is shown is
 * not freed, and is valid only until the callback returns. */
SKIPRING_API skipring_status skipring_message_free(const skipring_message* message);
SKIPRING_API skipring_status skipring_decision_free(const skipring_decision* decision);
SKIPRING_API skipring_status skipring_view_free(const skipring_view* view);
SKIPRING_API skipring_status skipring_gathered_free(const skipring_gathered* gathered);
/* Makes a copy to keep and free, also of a message that a callback is shown. */
SKIPRING_API skipring_status skipring_message_copy(const skipring_message* message,
                                                   const skipring_message** copy);
SKIPRING_API skipring_status skipring_decision_copy(const skipring_decision* decision,
                                                    const skipring_decision** copy);

/* ---- Inside callbacks ---- */

/* What a judge returns. Any value but SKIPRING_APPROVE is a veto. */
enum { SKIPRING_REJECT = 0, SKIPRING_APPROVE = 1 };

/* In a judge: the value that an approval adds to the tally, or the reason that a veto gives. */
SKIPRING_API skipring_status skipring_vote_set_value(skipring_vote* vote, int64_t value);
SKIPRING_API skipring_status skipring_vote_set_reason(skipring_vote* vote, const char* reason);
/* In a callback that is given a buffer: adds a copy of the data to it. */
SKIPRING_API skipring_status skipring_buffer_append(skipring_buffer* buffer, const void* data,
                                                    size_t size);
/* Runs and frees what an executor was given. Call it once for each task, on any thread. */
SKIPRING_API skipring_status skipring_task_run(skipring_task* task);
/* Does what an exception does in C++, once the running callback returns: a judge vetoes, and any
 * other callback of a service fails it on every rank. */
SKIPRING_API skipring_status skipring_callback_fail(const char* reason);
/* The service that runs this callback, even before skipring_service_create() has returned. */
SKIPRING_API skipring_status skipring_service_current(skipring_service** service);

/* ---- Options ---- */

typedef enum skipring_route {
  SKIPRING_ROUTE_AUTOMATIC,
  SKIPRING_ROUTE_SKIP_RING,
  SKIPRING_ROUTE_BINOMIAL,
  SKIPRING_ROUTE_DIRECT,
  SKIPRING_ROUTE_NODE_RELAY
} skipring_route;

typedef enum skipring_log_level {
  SKIPRING_LOG_TRACE,
  SKIPRING_LOG_DEBUG,
  SKIPRING_LOG_INFO,
  SKIPRING_LOG_WARN,
  SKIPRING_LOG_ERROR
} skipring_log_level;

/* Each value is SKIPRING_UNSET or at least 0. See docs/tuning.md. */
typedef struct skipring_tuning {
  size_t struct_size;
  int64_t max_message_bytes;
  int64_t window_bytes;
  int64_t frame_bytes;
  int64_t chunk_bytes;
  int64_t pipeline_chunks;
  int64_t direct_max_ranks;
  int64_t relay_min_nodes;
  int64_t spin; /* 0 or 1 */
  int64_t progress_core;
  int64_t poll_interval_ns;
  int64_t stall_timeout_ns;
  int64_t failure_timeout_ns;
  int64_t waiters_drive; /* 0 or 1 */
  int64_t wake_socket;   /* 0 or 1 */
  int64_t save_interval_ns;
} skipring_tuning;

static inline skipring_tuning skipring_default_tuning(void) {
  skipring_tuning tuning;
  memset(&tuning, 0xff, sizeof tuning); /* SKIPRING_UNSET in every field */
  tuning.struct_size = sizeof tuning;
  return tuning;
}

/* How skipring_resize() starts processes when the spares are too few. Both lists end with a null
 * pointer, and are copied. */
typedef struct skipring_spawn_options {
  size_t struct_size;
  int group_size;             /* how many processes start, and can exit, together */
  bool parallel;              /* false: one rank starts the groups one after another */
  const char* const* command; /* the program and its arguments; null: this process's own */
  const char* const* hosts;   /* each "name" or "name:size"; null: MPI chooses */
} skipring_spawn_options;

static inline skipring_spawn_options skipring_default_spawn_options(void) {
  skipring_spawn_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  options.group_size = 1;
  options.parallel = true;
  return options;
}

/* Gets a channel's messages instead of its inbox: one at a time, in order, and never beside on_view
 * or the state callbacks. This struct never grows. */
typedef struct skipring_handler {
  int channel;
  void (*on_message)(const skipring_message* message, void* context);
} skipring_handler;

/* Any pointer in it may be null. Callbacks may start before skipring_service_create() returns and
 * run until skipring_service_destroy() does, so `context` must outlive the service. */
typedef struct skipring_options {
  size_t struct_size;
  void* context; /* the last argument of each callback */
  int (*judge)(const skipring_proposal* proposal, skipring_vote* vote, void* context);
  void (*on_decision)(const skipring_decision* decision, void* context);
  bool keep_decisions;  /* also queue each one for skipring_pop_decision() */
  int callback_threads; /* 0: on the application's own thread */
  void (*executor)(skipring_task* task, void* context);
  skipring_route route;
  size_t inbox_limit_bytes;
  bool survive_failures;
  int spares;
  void (*on_view)(const skipring_view* view, void* context);
  void (*save_state)(skipring_buffer* state, void* context);
  void (*load_state)(const void* data, size_t size, void* context);
  void (*hand_over)(const skipring_view* next, void* context);
  /* Gets the log instead of standard error, one line at a time, on a thread of its own. */
  void (*log)(skipring_log_level level, const char* line, void* context);
  const skipring_tuning* tuning;
  const skipring_spawn_options* spawn;
  const skipring_handler* handlers; /* at most one for each channel; copied */
  size_t handler_count;
  const char* save_directory; /* see docs/saving.md; copied */
} skipring_options;

static inline skipring_options skipring_default_options(void) {
  skipring_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  options.callback_threads = 1;
  options.inbox_limit_bytes = 256 << 20;
  return options;
}

typedef struct skipring_proposal_options {
  size_t struct_size;
  const char* key;    /* null: none */
  size_t key_size;    /* 0: the key ends at its NUL */
  int64_t timeout_ns; /* or SKIPRING_FOREVER */
} skipring_proposal_options;

static inline skipring_proposal_options skipring_default_proposal_options(void) {
  skipring_proposal_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  options.timeout_ns = SKIPRING_FOREVER;
  return options;
}

/* ---- Start and end ---- */

/* Starts MPI with MPI_THREAD_MULTIPLE; `argc` and `argv` may both be null. A program may do that
 * itself instead, unless it uses survive_failures, spares or skipring_resize(). */
SKIPRING_API skipring_status skipring_environment_create(int* argc, char*** argv,
                                                         skipring_environment** environment);
/* Finalizes MPI, if the environment started it. */
SKIPRING_API skipring_status skipring_environment_destroy(skipring_environment* environment);

/* Collective, waits. Null `options` are the defaults. Calls on a service are thread-safe. */
SKIPRING_API skipring_status skipring_service_create(MPI_Comm comm, const skipring_options* options,
                                                     skipring_service** service);
/* Collective, waits until nothing is in flight. Inboxes stay readable. */
SKIPRING_API skipring_status skipring_shutdown(skipring_service* service);
/* Shuts down and frees the service, even if it returns the error that the service ended with. From
 * one of the service's callbacks it is SKIPRING_WOULD_DEADLOCK, and frees nothing. */
SKIPRING_API skipring_status skipring_service_destroy(skipring_service* service);
/* Fails the service on every rank, and frees it here: for a rank that cannot go on. */
SKIPRING_API skipring_status skipring_service_abort(skipring_service* service);
/* Prints `reason`, which may be null, and ends every process of the job. Any thread may call it, in
 * a callback too. A status outside 1 to 255 becomes 1. */
SKIPRING_API __attribute__((noreturn)) void skipring_abort_job(const char* reason, int status);

SKIPRING_API skipring_status skipring_rank(const skipring_service* service, int* rank);
SKIPRING_API skipring_status skipring_size(const skipring_service* service, int* size);

/* ---- Messages. Channels run from 0 to 255. The data is copied. ---- */

/* These two wait while the channel is over its window, except in a callback. */
SKIPRING_API skipring_status skipring_broadcast(skipring_service* service, int channel,
                                                const void* data, size_t size);
SKIPRING_API skipring_status skipring_send(skipring_service* service, int rank, int channel,
                                           const void* data, size_t size);
/* These two set `sent` to false instead of waiting. */
SKIPRING_API skipring_status skipring_try_broadcast(skipring_service* service, int channel,
                                                    const void* data, size_t size, bool* sent);
SKIPRING_API skipring_status skipring_try_send(skipring_service* service, int rank, int channel,
                                               const void* data, size_t size, bool* sent);
/* These two are broadcasts that reach this rank too: C++'s `to_self`. */
SKIPRING_API skipring_status skipring_broadcast_to_all(skipring_service* service, int channel,
                                                       const void* data, size_t size);
SKIPRING_API skipring_status skipring_try_broadcast_to_all(skipring_service* service, int channel,
                                                           const void* data, size_t size,
                                                           bool* sent);
/* Ready once all that this rank has sent so far is in its receivers' inboxes. */
SKIPRING_API skipring_status skipring_flush(skipring_service* service, skipring_future** future);

/* Waits for at most `timeout_ns`: 0, a duration or SKIPRING_FOREVER. `*message` is null if none
 * came in time, if the inbox is closed, or if the service has shut down and none is left. */
SKIPRING_API skipring_status skipring_pop(skipring_service* service, int channel,
                                          int64_t timeout_ns, const skipring_message** message);
/* Takes up to `capacity` messages that are there, each to be freed. Does not wait. */
SKIPRING_API skipring_status skipring_pop_bulk(skipring_service* service, int channel,
                                               const skipring_message** messages, size_t capacity,
                                               size_t* count);
/* Collective. `*message` is null, on all ranks, once they all wait here with nothing in flight. */
SKIPRING_API skipring_status skipring_pop_until_quiet(skipring_service* service, int channel,
                                                      const skipring_message** message);
/* Shows `visit` each message that has arrived: the fastest way to read. Does not wait. If `visit`
 * calls skipring_callback_fail(), this call fails, and the later messages stay in the inbox.
 * `count`, which may be null, gets the number of visits. */
SKIPRING_API skipring_status skipring_drain(skipring_service* service, int channel,
                                            void (*visit)(const skipring_message* message,
                                                          void* context),
                                            void* context, size_t* count);
/* Drops what is in the inbox and all that comes later, so that it slows no sender. */
SKIPRING_API skipring_status skipring_close_inbox(skipring_service* service, int channel);

/* Collective, does not wait. The future holds the data of all members' matching calls. */
SKIPRING_API skipring_status skipring_all_gather(skipring_service* service, const void* data,
                                                 size_t size, skipring_future** future);

/* ---- Proposals ---- */

/* Asks every rank's judge. `options` may be null, and so may `future` if nobody will wait. */
SKIPRING_API skipring_status skipring_submit_proposal(skipring_service* service, const void* data,
                                                      size_t size,
                                                      const skipring_proposal_options* options,
                                                      skipring_future** future);
/* These five need keep_decisions, and work like the calls for messages. */
SKIPRING_API skipring_status skipring_pop_decision(skipring_service* service, int64_t timeout_ns,
                                                   const skipring_decision** decision);
SKIPRING_API skipring_status skipring_pop_decision_bulk(skipring_service* service,
                                                        const skipring_decision** decisions,
                                                        size_t capacity, size_t* count);
SKIPRING_API skipring_status skipring_pop_decision_until_quiet(skipring_service* service,
                                                               const skipring_decision** decision);
SKIPRING_API skipring_status skipring_drain_decisions(
    skipring_service* service, void (*visit)(const skipring_decision* decision, void* context),
    void* context, size_t* count);
SKIPRING_API skipring_status skipring_close_decisions(skipring_service* service);
/* With zero callback threads, runs the callbacks that are due. */
SKIPRING_API skipring_status skipring_run_callbacks(skipring_service* service, size_t* count);

/* ---- Futures ---- */

/* Waits for at most `timeout_ns`: 0, a duration or SKIPRING_FOREVER. */
SKIPRING_API skipring_status skipring_future_wait(const skipring_future* future, int64_t timeout_ns,
                                                  bool* ready);
/* These four wait, and return the future's error if it has one. They may be repeated. */
SKIPRING_API skipring_status skipring_future_get(const skipring_future* future);
SKIPRING_API skipring_status skipring_future_get_decision(const skipring_future* future,
                                                          const skipring_decision** decision);
SKIPRING_API skipring_status skipring_future_get_view(const skipring_future* future,
                                                      const skipring_view** view);
SKIPRING_API skipring_status skipring_future_get_gathered(const skipring_future* future,
                                                          const skipring_gathered** gathered);
/* Runs `function` as a callback of the service once the future is ready, even if freed by then. */
SKIPRING_API skipring_status skipring_future_then(const skipring_future* future,
                                                  void (*function)(const skipring_future* ready,
                                                                   void* context),
                                                  void* context);
/* Cancels nothing. */
SKIPRING_API skipring_status skipring_future_free(skipring_future* future);

/* ---- Quiet ---- */

/* Until the hold is released, this rank counts as busy. */
SKIPRING_API skipring_status skipring_hold_acquire(skipring_service* service, skipring_hold** hold);
SKIPRING_API skipring_status skipring_hold_release(skipring_hold* hold);
/* Collective. Ready when all that the ranks began before their calls is over. */
SKIPRING_API skipring_status skipring_quiesce(skipring_service* service, skipring_future** future);

/* ---- Membership ---- */

SKIPRING_API skipring_status skipring_get_view(const skipring_service* service,
                                               const skipring_view** view);
/* Any one rank may call it. The future holds the new view. */
SKIPRING_API skipring_status skipring_resize(skipring_service* service, int size,
                                             skipring_future** future);
/* Collective over the view's members, waits. The caller frees the communicator. */
SKIPRING_API skipring_status skipring_make_comm(skipring_service* service, MPI_Comm* comm);

/* ---- Agreeing on a step; see docs/step-agreement.md ---- */

/* All ranks make their agreements on a service in one order, and free them before the service. */
SKIPRING_API skipring_status skipring_step_agreement_create(skipring_service* service,
                                                            skipring_step_agreement** agreement);
SKIPRING_API skipring_status skipring_step_agreement_destroy(skipring_step_agreement* agreement);
/* Safe on any thread and in a signal handler, and so the one call that sets no last error. */
SKIPRING_API skipring_status skipring_step_request(skipring_step_agreement* agreement);
/* Once a step on every rank. After a request, `reached` is true at the same step on all. */
SKIPRING_API skipring_status skipring_step_reached(skipring_step_agreement* agreement, int64_t step,
                                                   bool* reached);

/* ---- Collectives that outlast the death of ranks; see docs/collectives.md ---- */

typedef enum skipring_type {
  SKIPRING_INT8,
  SKIPRING_INT16,
  SKIPRING_INT32,
  SKIPRING_INT64,
  SKIPRING_UINT8,
  SKIPRING_UINT16,
  SKIPRING_UINT32,
  SKIPRING_UINT64,
  SKIPRING_FLOAT,
  SKIPRING_DOUBLE,
  SKIPRING_LONG_DOUBLE,
  SKIPRING_BOOL
} skipring_type;

typedef enum skipring_op { SKIPRING_SUM, SKIPRING_MIN, SKIPRING_MAX, SKIPRING_BIT_OR } skipring_op;

typedef struct skipring_collectives_options {
  size_t struct_size;
  int local_copies;
  int result_copies; /* SKIPRING_UNSET: all ranks */
} skipring_collectives_options;

static inline skipring_collectives_options skipring_default_collectives_options(void) {
  skipring_collectives_options options;
  options.struct_size = sizeof options;
  options.local_copies = 2;
  options.result_copies = SKIPRING_UNSET;
  return options;
}

typedef struct skipring_bytes {
  const void* data;
  size_t size;
} skipring_bytes;

typedef struct skipring_checkpoint {
  uint64_t version; /* 0: none yet */
  const void* global;
  size_t global_size;
  const void* local;
  size_t local_size;
} skipring_checkpoint;

/* Sets out[i] to a[i] combined with b[i]. `out` may be `a`, and none of them need be aligned. */
typedef void (*skipring_combine)(void* out, const void* a, const void* b, size_t count,
                                 void* context);

/* These two do not wait. `options` may be null. */
SKIPRING_API skipring_status
skipring_collectives_create(skipring_service* service, const skipring_collectives_options* options,
                            skipring_collectives** collectives);
SKIPRING_API skipring_status skipring_collectives_destroy(skipring_collectives* collectives);
SKIPRING_API skipring_status skipring_collectives_version(const skipring_collectives* collectives,
                                                          uint64_t* version);
SKIPRING_API skipring_status skipring_collectives_size(const skipring_collectives* collectives,
                                                       int* size);

/* The rest are collective and wait: one thread per rank, the same calls in the same order.
 * `prepare`, which may be null, fills `data` unless the call is being replayed. */
SKIPRING_API skipring_status skipring_allreduce(skipring_collectives* collectives, void* data,
                                                size_t count, skipring_type type, skipring_op op,
                                                void (*prepare)(void* context), void* context);
/* `combine` must be associative and commutative. */
SKIPRING_API skipring_status skipring_allreduce_with(skipring_collectives* collectives, void* data,
                                                     size_t count, size_t value_size,
                                                     skipring_combine combine,
                                                     void (*prepare)(void* context), void* context);
/* Gives every rank the root's data. The other ranks' `data` and `size` are ignored. */
SKIPRING_API skipring_status skipring_broadcast_from(skipring_collectives* collectives, int root,
                                                     const void* data, size_t size,
                                                     const skipring_bytes** result);
SKIPRING_API skipring_status skipring_load_checkpoint(skipring_collectives* collectives,
                                                      const skipring_checkpoint** checkpoint);
SKIPRING_API skipring_status skipring_save_checkpoint(skipring_collectives* collectives,
                                                      const void* global, size_t global_size);
SKIPRING_API skipring_status skipring_save_checkpoint_with_local(skipring_collectives* collectives,
                                                                 const void* global,
                                                                 size_t global_size,
                                                                 const void* local,
                                                                 size_t local_size);
/* `serialize` runs only if a rank needs the bytes, inside a later call. */
SKIPRING_API skipring_status skipring_lazy_checkpoint(skipring_collectives* collectives,
                                                      void (*serialize)(skipring_buffer* global,
                                                                        void* context),
                                                      void* context);

SKIPRING_API skipring_status skipring_bytes_free(const skipring_bytes* bytes);
SKIPRING_API skipring_status skipring_checkpoint_free(const skipring_checkpoint* checkpoint);

/* ---- Statistics; see docs/observing.md ---- */

typedef struct skipring_stats {
  size_t struct_size;
  uint64_t messages_sent, bytes_sent, messages_received, bytes_received;
  uint64_t frames_sent, frames_received, wire_bytes_sent, wire_bytes_received;
  uint64_t wire_bytes_from_other_nodes, batches_sent;
  uint64_t proposals_submitted, decisions, approvals;
  uint64_t submissions_queued, callbacks_queued, messages_unread, proposals_open;
  int64_t time_stalled_ns, decision_latency_mean_ns, decision_latency_max_ns;
  uint64_t best_offers, best_improvements, stops_requested;
  uint64_t items_shared, items_received, items_dropped;
  uint64_t remote_calls_made, remote_calls_served, remote_calls_open;
  uint64_t jobs_run, jobs_stolen, jobs_given, jobs_run_again, jobs_held, steal_attempts, steals;
  uint64_t saves_made, saves_failed, save_bytes_written;
} skipring_stats;

static inline skipring_stats skipring_default_stats(void) {
  skipring_stats stats;
  memset(&stats, 0, sizeof stats);
  stats.struct_size = sizeof stats;
  return stats;
}

/* Fills the first `stats->struct_size` bytes. */
SKIPRING_API skipring_status skipring_get_stats(const skipring_service* service,
                                                skipring_stats* stats);

#ifdef __cplusplus
}
#endif

#endif
