/* The interface of LBNL's Rootless Operations (RLO), served by Skipring. See docs/rlo.md.
 *
 * One thread makes all calls, and callbacks run only inside them. Linking this library makes plain
 * MPI_Init start MPI with MPI_THREAD_MULTIPLE. A call that fails says why on standard error.
 *
 * These flags choose behaviours of RLO that some programs count on, for the engines that a file
 * compiled with them makes:
 *
 *   -DSKIPRING_RLO_PACED          A pickup makes no progress, and a progress call lets one
 *                                 broadcast through.
 *   -DSKIPRING_RLO_FRAMED         Paced, and data that is picked up starts with its size. That of a
 *                                 decision is a serialized PBuf.
 *   -DSKIPRING_RLO_APPROVED_ONLY  A declined proposal is not picked up, and is RLO_FAILED.
 *
 * With any of them, RLO_submit_proposal never has the result yet, and there is a total_pickup. */
#ifndef SKIPRING_ROOTLESS_OPS_H
#define SKIPRING_ROOTLESS_OPS_H
/* RLO's own guard: with -include, this header wins over a copy of RLO's beside the program. */
#define ROOTLESS_OPS_H_

#if defined(SKIPRING_RLO_PACED) || defined(SKIPRING_RLO_FRAMED) || \
    defined(SKIPRING_RLO_APPROVED_ONLY)
#define SKIPRING_RLO_HAS_FLAG
#endif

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

/* Only RLO_BCAST and RLO_IAR_DECISION arrive as messages. */
enum RLO_COMM_TAGS {
  RLO_BCAST,
  RLO_JOB_DONE,
  RLO_IAR_PROPOSAL,
  RLO_IAR_VOTE,
  RLO_IAR_DECISION,
  RLO_BC_TEARDOWN,
  RLO_IAR_TEARDOWN,
  RLO_P2P,
  RLO_SYS,
  RLO_ANY_TAG
};

typedef enum RLO_Req_stat {
  RLO_COMPLETED, /* approved or declined */
  RLO_IN_PROGRESS,
  RLO_FAILED, /* it could not be submitted, or the engine failed */
  RLO_INVALID /* nothing has been proposed */
} RLO_Req_stat;

typedef int RLO_ID;
typedef int RLO_Vote;
typedef unsigned long RLO_time_stamp;
typedef struct RLO_engine RLO_engine_t;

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
  size_t data_len; /* without that NUL, and without a frame */
  RLO_time_stamp time_stamp; /* of a decision: RLO_get_time_usec() when it was proposed; else 0 */
} RLO_user_msg;

/* Only the library makes one. */
typedef struct RLO_msg {
  RLO_user_msg msg_usr;
  char* data_buf; /* the same as msg_usr.data */
} RLO_msg_t;

#ifdef SKIPRING_RLO_HAS_FLAG
/* The program's own counter. A cleanup adds the messages that were not picked up. */
extern int total_pickup;
#endif

/* Collective. `max_size` bounds what this rank may send; 0 means RLO_MSG_SIZE_MAX. The judge runs
 * on all ranks, and the action on the other ranks for an approval; each may be null. NULL on error.
 */
RLO_engine_t* RLO_progress_engine_new(MPI_Comm comm, size_t max_size, iar_cb_func_t judge,
                                      void* context, iar_cb_func_t action);
/* What the above becomes under the flags. `mode` is a sum of these. */
enum { RLO_MODE_PACED = 1, RLO_MODE_FRAMED = 2, RLO_MODE_APPROVED_ONLY = 4 };
RLO_engine_t* RLO_progress_engine_new_in_mode(MPI_Comm comm, size_t max_size, iar_cb_func_t judge,
                                              void* context, iar_cb_func_t action, int mode);
/* Collective. Makes progress on all engines until this one has nothing in flight. 0, or -1. */
int RLO_progress_engine_cleanup(RLO_engine_t* engine);
/* Runs the callbacks that are due, on all engines. 0, or -1 if an engine has failed. */
int RLO_make_progress_all(void);
/* The same for one engine. `newest` may be null; else it gets the last message that this call made
 * ready for pickup, or NULL. That is only to look at: it is still to be picked up. */
int RLO_make_progress_gen(RLO_engine_t* engine, RLO_msg_t** newest);
/* This process's rank in the engine's communicator, or -1. */
int RLO_get_eng_rank(RLO_engine_t* engine);
/* 1, 2, 3 ... in this process's order of creation. */
int RLO_get_engine_id(RLO_engine_t* engine);
/* A duplicate of the engine's communicator for the program's own use, still valid after cleanup. */
MPI_Comm RLO_get_my_comm(RLO_engine_t* engine);

/* Copies the data. NULL on error. */
RLO_msg_t* RLO_msg_new_bc(RLO_engine_t* engine, const void* data, int size);
/* A message of the engine's largest size, all zeros, to fill through `data_buf`. NULL on error. */
RLO_msg_t* RLO_msg_new_generic(RLO_engine_t* engine);
/* The message's `msg_usr`; not a copy. */
RLO_user_msg* RLO_user_msg_new(RLO_msg_t* message);
/* Sends to every other rank. `tag` is RLO_BCAST. Frees the message, even on error. 0, or -1. */
int RLO_bcast_gen(RLO_engine_t* engine, RLO_msg_t* message, enum RLO_COMM_TAGS tag);
/* 1 once all that this rank has broadcast on the engine has arrived, 0 before, -1 on error. It does
 * not look at `message`, which sending has freed. */
int RLO_msg_test_isends(RLO_engine_t* engine, RLO_msg_t* message);
/* Frees a message that was not sent. */
int RLO_msg_free(RLO_msg_t* message);

/* 1 with another rank's next broadcast or decision, or 0 if there is none. Does not wait. */
int RLO_user_pickup_next(RLO_engine_t* engine, RLO_user_msg** message);
/* Frees a message that was picked up, also after cleanup. 1, or 0 if it is null. */
int RLO_user_msg_recycle(RLO_engine_t* engine, RLO_user_msg* message);

/* Makes progress, and returns what the next call would. With a flag it is -1 even if the result is
 * in, or 0 if the proposal could not be submitted. */
int RLO_submit_proposal(RLO_engine_t* engine, const void* data, size_t size, RLO_ID id);
/* Makes progress, and gives this rank's latest proposal's result: -1 while it is open, 1 if
 * approved, and 0 if declined or RLO_FAILED. */
int RLO_get_vote_my_proposal(RLO_engine_t* engine);
/* Makes progress, and gives the RLO_Req_stat of this rank's latest proposal. `id` is ignored. */
int RLO_check_proposal_state(RLO_engine_t* engine, RLO_ID id);

/* In MPI_COMM_WORLD. */
int RLO_get_my_rank(void);
int RLO_get_world_size(void);
/* The wall clock, in microseconds since 1970. */
unsigned long RLO_get_time_usec(void);
/* The local time, as in "9:5:30". `text` has room for 9 bytes. */
void RLO_get_time_str(char* text);

/* What later versions of RLO call two of the above. */
int RLO_make_progress(void);
int RLO_check_my_proposal_state(RLO_engine_t* engine, RLO_ID id);

#pragma GCC visibility pop

#ifdef SKIPRING_RLO_HAS_FLAG
static inline RLO_engine_t* RLO_progress_engine_new_as_compiled(MPI_Comm comm, size_t max_size,
                                                                iar_cb_func_t judge, void* context,
                                                                iar_cb_func_t action) {
  int mode = 0;
#ifdef SKIPRING_RLO_PACED
  mode |= RLO_MODE_PACED;
#endif
#ifdef SKIPRING_RLO_FRAMED
  mode |= RLO_MODE_PACED | RLO_MODE_FRAMED;
#endif
#ifdef SKIPRING_RLO_APPROVED_ONLY
  mode |= RLO_MODE_APPROVED_ONLY;
#endif
  return RLO_progress_engine_new_in_mode(comm, max_size, judge, context, action, mode);
}
#define RLO_progress_engine_new RLO_progress_engine_new_as_compiled
#endif

#ifdef __cplusplus
}
#endif

/* Only with frames, so that a program which needs them does not compile without. */
#ifdef SKIPRING_RLO_FRAMED
#include "rootless_pbuf.h"
#endif

#endif
