/* Usage: PROGRAM FUNCTION [LIBRARY]
 * Runs a function of calls.F90. With LIBRARY, MPI starts first and that is loaded then.
 * The FUNCTION "refused" expects that the layer refuses to work from then on. */
#include <skipring/bookmark.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef LINKED
/* Keeps the linker from dropping their libraries. */
void use_mpi_f08(void), use_mpi(void), mpif_h(void);
void (*const linked[])(void) = {use_mpi_f08, use_mpi, mpif_h};
#endif

void expect(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "EXPECT failed at line %d\n", line);
  exit(1);
}

int drain(void) {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  expect(size == 2, __LINE__);
  skipring_bookmark_held held;
  const skipring_status status = skipring_bookmark_drain_comm(MPI_COMM_WORLD, &held);
  if (status == SKIPRING_OK) return (int)held.messages;
  fprintf(stderr, "%s\n", skipring_last_error());
  expect(status == SKIPRING_UNSUPPORTED, __LINE__);
  return -1;
}

static void expect_refusal_of(const char* library) {
  void* saved = NULL;
  size_t size = 0;
  expect(drain() == 0 && skipring_bookmark_save(&saved, &size) == SKIPRING_OK, __LINE__);
  expect(dlopen(library, RTLD_NOW) != NULL, __LINE__);
  expect(drain() == -1, __LINE__);
  expect(skipring_bookmark_restore(saved, size, NULL) == SKIPRING_UNSUPPORTED, __LINE__);
  free(saved);
}

int main(int argc, char** argv) {
  if (argc > 2) MPI_Init(NULL, NULL);
  if (strcmp(argv[1], "refused") == 0) {
    expect_refusal_of(argv[2]);
    return MPI_Finalize();
  }
  void* const address = dlsym(dlopen(argc > 2 ? argv[2] : NULL, RTLD_NOW), argv[1]);
  expect(address != NULL, __LINE__);
  void (*function)(void);
  memcpy(&function, &address, sizeof function);
  function();
  int finalized = 0;
  MPI_Finalized(&finalized);
  expect(finalized, __LINE__);
  return 0;
}
