/* Best, Stop and Exchange for C. Include <skipring/toolkit.h>. No call that makes one waits;
 * objects of one name on different ranks form one, also with those of C++. Destroy them before the
 * service. */
#ifndef SKIPRING_TOOLKIT_OBJECTS_H
#define SKIPRING_TOOLKIT_OBJECTS_H

#include <skipring/skipring.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct skipring_best skipring_best;
typedef struct skipring_stop skipring_stop;
typedef struct skipring_exchange skipring_exchange;

/* A Best's entry, or a Stop's reason. */
typedef struct skipring_entry {
  const void* data; /* the witness */
  size_t size;
  int origin;
  int64_t int64_score; /* of these two, the one of the object's type counts */
  double double_score;
} skipring_entry;

SKIPRING_API skipring_status skipring_entry_free(const skipring_entry* entry);

/* ---- Best ---- */

typedef enum skipring_goal { SKIPRING_MINIMIZE, SKIPRING_MAXIMIZE } skipring_goal;

/* A call for the other type than the object was made with is SKIPRING_INVALID_ARGUMENT. */
SKIPRING_API skipring_status skipring_best_create_int64(skipring_service* service, const char* name,
                                                        skipring_goal goal, skipring_best** best);
SKIPRING_API skipring_status skipring_best_create_double(skipring_service* service,
                                                         const char* name, skipring_goal goal,
                                                         skipring_best** best);
SKIPRING_API skipring_status skipring_best_destroy(skipring_best* best);

/* `taken`, which may be null, tells whether it has become this rank's entry. */
SKIPRING_API skipring_status skipring_best_offer_int64(skipring_best* best, int64_t score,
                                                       const void* witness, size_t size,
                                                       bool* taken);
SKIPRING_API skipring_status skipring_best_offer_double(skipring_best* best, double score,
                                                        const void* witness, size_t size,
                                                        bool* taken);
SKIPRING_API skipring_status skipring_best_bound_int64(const skipring_best* best, int64_t* bound);
SKIPRING_API skipring_status skipring_best_bound_double(const skipring_best* best, double* bound);
/* `*entry` is null if there is none; else the caller frees it. */
SKIPRING_API skipring_status skipring_best_current(const skipring_best* best,
                                                   const skipring_entry** entry);
/* The entry is only lent to the callback. A null function removes it. */
SKIPRING_API skipring_status skipring_best_on_improved(
    skipring_best* best, void (*on_improved)(const skipring_entry* entry, void* context),
    void* context);

/* ---- Stop ---- */

SKIPRING_API skipring_status skipring_stop_create(skipring_service* service, const char* name,
                                                  skipring_stop** stop);
SKIPRING_API skipring_status skipring_stop_destroy(skipring_stop* stop);
SKIPRING_API skipring_status skipring_stop_request(skipring_stop* stop, const void* reason,
                                                   size_t size);
SKIPRING_API skipring_status skipring_stop_requested(const skipring_stop* stop, bool* requested);
/* `*reason` is null if there is none; else the caller frees it. */
SKIPRING_API skipring_status skipring_stop_reason(const skipring_stop* stop,
                                                  const skipring_entry** reason);

/* ---- Exchange ---- */

typedef struct skipring_exchange_options {
  size_t struct_size;
  size_t budget_bytes;
  int64_t period_ns;
} skipring_exchange_options;

static inline skipring_exchange_options skipring_default_exchange_options(void) {
  skipring_exchange_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  options.budget_bytes = 64 << 10;
  options.period_ns = 100000000;
  return options;
}

/* `options` may be null. */
SKIPRING_API skipring_status skipring_exchange_create(skipring_service* service, const char* name,
                                                      const skipring_exchange_options* options,
                                                      skipring_exchange** exchange);
SKIPRING_API skipring_status skipring_exchange_destroy(skipring_exchange* exchange);
SKIPRING_API skipring_status skipring_exchange_share(skipring_exchange* exchange, const void* data,
                                                     size_t size, uint32_t cost);
/* Like skipring_pop() and skipring_drain(). */
SKIPRING_API skipring_status skipring_exchange_pop(skipring_exchange* exchange, int64_t timeout_ns,
                                                   const skipring_message** message);
SKIPRING_API skipring_status skipring_exchange_drain(skipring_exchange* exchange,
                                                     void (*visit)(const skipring_message* message,
                                                                   void* context),
                                                     void* context, size_t* count);

#ifdef __cplusplus
}
#endif

#endif
