/* The interface of LBNL's Rootless Operations (RLO), served by Skipring. See docs/rlo.md.
 *
 * One thread makes all calls, and callbacks run only inside them. Linking this library makes plain
 * MPI_Init start MPI with MPI_THREAD_MULTIPLE. A call that fails says why on standard error. */
#ifndef SKIPRING_ROOTLESS_OPS_H
#define SKIPRING_ROOTLESS_OPS_H

#include <mpi.h>

/* RLO programs count on getting these from here. */
#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/types.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define RLO_MSG_SIZE_MAX 32768

/* Proposals and votes never arrive as messages. */
enum RLO_COMM_TAGS { RLO_BCAST = 0, RLO_IAR_PROPOSAL = 2, RLO_IAR_VOTE = 3, RLO_IAR_DECISION = 4 };

typedef enum RLO_Req_stat {
  RLO_COMPLETED, /* approved or declined */
  RLO_IN_PROGRESS,
  RLO_FAILED, /* it could not be submitted, or the engine failed */
  RLO_INVALID /* nothing has been proposed */
} RLO_Req_stat;

typedef int RLO_ID;
typedef int RLO_Vote;
typedef struct RLO_engine RLO_engine_t;
typedef struct RLO_msg RLO_msg_t;

/* A judge approves by returning 1; an action's result is ignored. `data` is aligned for any type,
 * followed by a NUL, and valid until the callback returns. */
typedef int (*iar_cb_func_t)(const void* data, void* context);

/* A context that RLO programs commonly give their judge. The library does not look at it. */
typedef struct ISP {
  void* my_proposal;
} ISP;

typedef struct RLO_user_msg {
  int type;        /* RLO_BCAST or RLO_IAR_DECISION */
  RLO_ID pid;      /* of a decision: the id that its proposer chose; else -1 */
  RLO_Vote vote;   /* of a decision: 1 approved, 0 declined; else -1 */
  char* data;      /* what was broadcast or proposed: aligned for any type, followed by a NUL */
  size_t data_len; /* without that NUL */
} RLO_user_msg;

/* Collective. `max_size` bounds what this rank may send; 0 means RLO_MSG_SIZE_MAX. The judge runs
 * on all ranks, and the action on the other ranks for an approval; each may be null. NULL on error.
 */
RLO_engine_t* RLO_progress_engine_new(MPI_Comm comm, size_t max_size, iar_cb_func_t judge,
                                      void* context, iar_cb_func_t action);
/* Collective. Makes progress on all engines until this one has nothing in flight. 0, or -1. */
int RLO_progress_engine_cleanup(RLO_engine_t* engine);
/* Runs the callbacks that are due, on all engines. 0, or -1 if an engine has failed. */
int RLO_make_progress_all(void);
/* 1, 2, 3 ... in this process's order of creation. */
int RLO_get_engine_id(RLO_engine_t* engine);
/* A duplicate of the engine's communicator for the program's own use, still valid after cleanup. */
MPI_Comm RLO_get_my_comm(RLO_engine_t* engine);

/* Copies the data. NULL on error. */
RLO_msg_t* RLO_msg_new_bc(RLO_engine_t* engine, const void* data, int size);
/* Sends to every other rank. `tag` is RLO_BCAST. Frees the message, even on error. 0, or -1. */
int RLO_bcast_gen(RLO_engine_t* engine, RLO_msg_t* message, enum RLO_COMM_TAGS tag);
/* Frees a message that was not sent. */
int RLO_msg_free(RLO_msg_t* message);

/* 1 with another rank's next broadcast or decision, or 0 if there is none. Does not wait. */
int RLO_user_pickup_next(RLO_engine_t* engine, RLO_user_msg** message);
/* Frees a message that was picked up, also after cleanup. 1, or 0 if it is null. */
int RLO_user_msg_recycle(RLO_engine_t* engine, RLO_user_msg* message);

/* These two make progress, and give this rank's latest proposal's result: -1 while it is open, 1
 * if approved, and 0 if declined or RLO_FAILED. */
int RLO_submit_proposal(RLO_engine_t* engine, const void* data, size_t size, RLO_ID id);
int RLO_get_vote_my_proposal(RLO_engine_t* engine);
/* Makes progress, and gives the RLO_Req_stat of this rank's latest proposal. `id` is ignored. */
int RLO_check_proposal_state(RLO_engine_t* engine, RLO_ID id);

/* In MPI_COMM_WORLD. */
int RLO_get_my_rank(void);
int RLO_get_world_size(void);
/* The wall clock, in microseconds since 1970. */
unsigned long RLO_get_time_usec(void);

/* What later versions of RLO call two of the above. */
int RLO_make_progress(void);
int RLO_check_my_proposal_state(RLO_engine_t* engine, RLO_ID id);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
