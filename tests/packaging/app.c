#include <skipring/skipring.h>

#include <stdio.h>
#include <stdlib.h>

static void check(skipring_status status) {
  if (status == SKIPRING_OK) return;
  fprintf(stderr, "%s\n", skipring_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  skipring_environment* environment = NULL;
  skipring_service* service = NULL;
  const skipring_options options = skipring_default_options();
  check(skipring_environment_create(&argc, &argv, &environment));
  check(skipring_service_create(MPI_COMM_WORLD, &options, &service));
  check(skipring_broadcast(service, 0, "hello", 5));

  int heard = 0;
  for (;; ++heard) {
    const skipring_message* message = NULL;
    check(skipring_pop_until_quiet(service, 0, &message));
    if (message == NULL) break;
    check(skipring_message_free(message));
  }
  printf("C: heard %d ranks\n", heard);

  check(skipring_service_destroy(service));
  check(skipring_environment_destroy(environment));
  return 0;
}
