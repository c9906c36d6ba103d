#include "check.h"

int rank, size;

int main(int argc, char** argv) {
  skipring_service* service = NULL;
  FAILS(skipring_service_create(MPI_COMM_WORLD, NULL, &service), SKIPRING_THREAD_LEVEL, "MPI");

  skipring_environment* environment = NULL;
  REFUSED(skipring_environment_create(&argc, NULL, &environment), "argv");
  OK(skipring_environment_create(&argc, &argv, &environment));
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* expected_size = getenv("TEST_WORLD_SIZE");
  CHECK(expected_size == NULL || size == strtol(expected_size, NULL, 10));

  if (argc > 1 && strcmp(argv[1], "resize") == 0) {
    test_resize();
  } else {
    test_service();
    test_bad_use();
    test_delivery();
    test_step_agreement();
    test_collectives();
    test_objects();
    test_pool();
  }

  OK(skipring_environment_destroy(environment));
  if (rank == 0) puts("all passed");
  return 0;
}
