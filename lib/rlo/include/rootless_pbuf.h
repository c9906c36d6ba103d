/* RLO's PBuf: a proposal with its id. rootless_ops.h includes this under -DSKIPRING_RLO_FRAMED. */
#ifndef SKIPRING_ROOTLESS_PBUF_H
#define SKIPRING_ROOTLESS_PBUF_H

#include "rootless_ops.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct Proposal_buf {
  RLO_ID pid;
  RLO_Vote vote;
  RLO_time_stamp time_stamp;
  size_t data_len;
  char* data;
} PBuf;

/* Points at `data`, which stays the caller's. */
PBuf* pbuf_new_local(RLO_ID pid, RLO_Vote vote, RLO_time_stamp time_stamp, size_t size, void* data);
/* Writes the whole length as a size_t, the first four fields, and the data, to `*buffer`. If that
 * is NULL, it gets memory for the caller to free(). 0, or -1. */
int pbuf_serialize(RLO_ID pid, RLO_Vote vote, RLO_time_stamp time_stamp, size_t size,
                   const void* data, void** buffer, size_t* length);
/* The same without data, with `rank` before the fields and a zero byte after them. */
int pbuf_vote_serialize(int rank, RLO_ID pid, RLO_Vote vote, void** buffer, size_t* length);
/* Reads what pbuf_serialize() wrote, and returns the data's size, or -1. If `*pbuf` is NULL, it
 * gets a new PBuf that holds a copy of the data. Else it is filled, and the caller frees its
 * `data`. */
int pbuf_deserialize(const void* buffer, PBuf** pbuf);
void pbuf_free(PBuf* pbuf);
/* Says so if `buffer` is `pbuf` serialized, and aborts if it is not. */
void pbuf_debug(PBuf* pbuf, const void* buffer);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
