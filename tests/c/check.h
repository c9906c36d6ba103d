/* What the tests of the C interface share. A failed check ends the process, and so the job. */
#ifndef SKIPRING_TESTS_C_CHECK_H
#define SKIPRING_TESTS_C_CHECK_H

#include <skipring/skipring.h>

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == SKIPRING_OK)
/* The call returns `status`, and the last error mentions `words`. */
#define FAILS(call, status, words) \
  CHECK((call) == (status) && strstr(skipring_last_error(), words) != NULL)
#define REFUSED(call, words) FAILS(call, SKIPRING_INVALID_ARGUMENT, words)

static inline void check(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: failed: %s (last error: %s)\n", file, line, condition,
          skipring_last_error());
  _Exit(70);
}

static inline bool holds_text(const void* data, size_t size, const char* text) {
  return size == strlen(text) && memcmp(data, text, size) == 0;
}

static inline skipring_service* new_service(const skipring_options* options) {
  skipring_service* service = NULL;
  OK(skipring_service_create(MPI_COMM_WORLD, options, &service));
  return service;
}

/* Waits for the future, and frees it. */
static inline void finish(skipring_future* future) {
  OK(skipring_future_get(future));
  OK(skipring_future_free(future));
}

static inline void settle(skipring_service* service) {
  skipring_future* future = NULL;
  OK(skipring_quiesce(service, &future));
  finish(future);
}

extern int rank, size;

void test_service(void);
void test_bad_use(void);
void test_delivery(void);
void test_step_agreement(void);
void test_collectives(void);
void test_objects(void);
void test_pool(void);
void test_resize(void);

#endif
