/* A plugin with one service, whose judge is the plugin's own code. */
#include <skipring/skipring.h>

#include <stdlib.h>

static skipring_service* service;

static int judge(const skipring_proposal* proposal, skipring_vote* vote, void* context) {
  (void)proposal, (void)vote, (void)context;
  return 1;
}

/* Leaves the service with much to do. */
int plugin_start(void) {
  skipring_options options = skipring_default_options();
  options.judge = judge;
  skipring_status status = skipring_service_create(MPI_COMM_WORLD, &options, &service);
  for (int i = 0; i < 500 && status == SKIPRING_OK; ++i) {
    status = skipring_submit_proposal(service, "x", 1, NULL, NULL);
  }
  return status == SKIPRING_OK;
}

int plugin_stop(void) { return skipring_service_destroy(service) == SKIPRING_OK; }

static void stop_or_fail(void) {
  if (!plugin_stop()) _Exit(1);
}

/* As the destructor of a static service would. */
int plugin_stop_at_exit(void) { return atexit(stop_or_fail) == 0; }

int plugin_is_closed(void) {
  return skipring_submit_proposal(service, "x", 1, NULL, NULL) == SKIPRING_CLOSED;
}
