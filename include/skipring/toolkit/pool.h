/* WorkPool for C. Include <skipring/toolkit.h>. Jobs are bytes of any size, and a total has a fixed
 * size. Destroy a pool before its Stop and its service. */
#ifndef SKIPRING_TOOLKIT_POOL_H
#define SKIPRING_TOOLKIT_POOL_H

#include <skipring/toolkit/objects.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct skipring_pool skipring_pool;
/* Only the job's thread may use it, and only until the job returns. */
typedef struct skipring_pool_context skipring_pool_context;

typedef struct skipring_job {
  const void* data;
  size_t size;
} skipring_job;

/* The functions run on the threads that run jobs, and may call skipring_callback_fail(). */
typedef struct skipring_pool_options {
  size_t struct_size;
  /* Required. The job's bytes are only lent, and aligned for numbers of up to 8 bytes. */
  void (*work)(const void* job, size_t size, skipring_pool_context* pool, void* context);
  /* Adds `amount` to `total`; associative and commutative. If null, totals are sums of int64_t. */
  void (*combine)(void* total, const void* amount, void* context);
  size_t total_size;
  const void* identity; /* the total of nothing, which is copied; if null, bytes of zero */
  void* context;
  int threads; /* that run jobs on each rank; the caller of skipring_pool_run() is one of them */
  skipring_stop* stop; /* may be null */
} skipring_pool_options;

static inline skipring_pool_options skipring_default_pool_options(void) {
  skipring_pool_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  options.total_size = sizeof(int64_t);
  options.threads = 1;
  return options;
}

/* Does not wait. */
SKIPRING_API skipring_status skipring_pool_create(skipring_service* service, const char* name,
                                                  const skipring_pool_options* options,
                                                  skipring_pool** pool);
SKIPRING_API skipring_status skipring_pool_destroy(skipring_pool* pool);

/* Collective, waits: all ranks pass the same roots. It writes `total_size` bytes to `total`. */
SKIPRING_API skipring_status skipring_pool_run(skipring_pool* pool, const skipring_job* roots,
                                               size_t count, void* total);

/* If one of these two fails, so does the run, since its total would be wrong. */
SKIPRING_API skipring_status skipring_pool_spawn(skipring_pool_context* pool, const void* job,
                                                 size_t size, int64_t priority);
SKIPRING_API skipring_status skipring_pool_add(skipring_pool_context* pool, const void* amount);

#ifdef __cplusplus
}
#endif

#endif
