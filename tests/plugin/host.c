/* A program that is linked to MPI alone. Its arguments are steps, which it takes in order. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                      \
  do {                                                                         \
    if (!(condition)) {                                                        \
      fprintf(stderr, "EXPECT failed at line %d: %s\n", __LINE__, #condition); \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)

typedef int (*Function)(void);

static Function function_in(void* library, const char* name) {
  void* const address = dlsym(library, name);
  EXPECT(address != NULL);
  Function function;
  memcpy(&function, &address, sizeof function);
  return function;
}

static void* load(const char* path) {
  void* const library = dlopen(path, RTLD_NOW);
  if (library == NULL) fprintf(stderr, "%s\n", dlerror());
  EXPECT(library != NULL);
  return library;
}

/* The newest attribute is deleted first. MPICH's locks are off by then, so no service may run. */
static int expect_closed(MPI_Comm comm, int key, void* plugin, void* unused) {
  (void)comm, (void)key, (void)plugin, (void)unused;
#ifdef MPICH_VERSION
  EXPECT(function_in(plugin, "plugin_is_closed")());
#endif
  return MPI_SUCCESS;
}

static void finalize(void) { MPI_Finalize(); }

int main(int argc, char** argv) {
  int level = 0;
  int size = 0;
  int key = MPI_KEYVAL_INVALID;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* const expected_size = getenv("TEST_WORLD_SIZE");
  EXPECT(expected_size != NULL && size == atoi(expected_size));

  const char* path = NULL;
  void* plugin = NULL;
  int finalizes_at_exit = 0;
  for (char** step = argv + 1; *step != NULL; ++step) {
    if (strcmp(*step, "start") == 0) {
      path = *++step;
      plugin = load(path);
      EXPECT(function_in(plugin, "plugin_start")());
    } else if (strcmp(*step, "watch") == 0) {
      MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, expect_closed, &key, NULL);
      MPI_Comm_set_attr(MPI_COMM_SELF, key, plugin);
      MPI_Comm_free_keyval(&key);
    } else if (strcmp(*step, "stop") == 0) {
      EXPECT(function_in(plugin, "plugin_stop")());
    } else if (strcmp(*step, "stop-at-exit") == 0) {
      EXPECT(function_in(plugin, "plugin_stop_at_exit")());
    } else if (strcmp(*step, "finalize-at-exit") == 0) {
      finalizes_at_exit = atexit(finalize) == 0;
    } else if (strcmp(*step, "unload") == 0) {
      EXPECT(dlclose(plugin) == 0);
    } else if (strcmp(*step, "expect-gone") == 0) {
      EXPECT(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == NULL);
    } else if (strcmp(*step, "expect-kept") == 0) {
      EXPECT(dlopen(path, RTLD_NOW | RTLD_NOLOAD) != NULL && dlclose(plugin) == 0);
    } else if (strcmp(*step, "finalize") == 0) {
      EXPECT(MPI_Finalize() == MPI_SUCCESS);
    } else if (strcmp(*step, "finalize-as-a-tool") == 0) {
      EXPECT(PMPI_Finalize() == MPI_SUCCESS);
    } else if (strcmp(*step, "finalize-by-name") == 0) {
      EXPECT(function_in(load(NULL), "MPI_Finalize")() == MPI_SUCCESS);
    } else {
      EXPECT(strcmp(*step, "finalize-in") == 0);
      EXPECT(function_in(load(*++step), "finalize")());
    }
  }
  int finalized = 0;
  MPI_Finalized(&finalized);
  EXPECT(finalized || finalizes_at_exit);
  return 0;
}
