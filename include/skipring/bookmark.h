/* The bookmark layer for C. Each call has the guarantees of the one in bookmark.hpp, and reports
 * errors like those of skipring.h. Every `held` may be NULL. */
#ifndef SKIPRING_BOOKMARK_H
#define SKIPRING_BOOKMARK_H

#include <skipring/skipring.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct skipring_bookmark_held {
  size_t messages;
  size_t bytes;
} skipring_bookmark_held;

/* Collective over the service's members, or over `ranks`. Both wait. */
SKIPRING_API skipring_status skipring_bookmark_drain(skipring_service* service,
                                                     skipring_bookmark_held* held);
SKIPRING_API skipring_status skipring_bookmark_drain_comm(MPI_Comm ranks,
                                                          skipring_bookmark_held* held);

/* The caller releases `*data` with free(). */
SKIPRING_API skipring_status skipring_bookmark_save(void** data, size_t* size);
SKIPRING_API skipring_status skipring_bookmark_restore(const void* data, size_t size,
                                                       skipring_bookmark_held* held);

#ifdef __cplusplus
}
#endif

#endif
