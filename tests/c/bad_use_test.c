#include "check.h"

static void ignore(const skipring_future* future, void* context) {
  (void)future;
  (void)context;
}

static void a_null_handle_is_an_error(void) {
  int number = 0;
  bool flag = false;
  size_t count = 0;
  MPI_Comm comm = MPI_COMM_NULL;
  skipring_future* future = NULL;
  skipring_hold* hold = NULL;
  skipring_step_agreement* agreement = NULL;
  const skipring_message* message = NULL;
  const skipring_decision* decision = NULL;
  const skipring_view* view = NULL;
  skipring_stats stats = skipring_default_stats();
  const char* words = "must not be NULL";

  REFUSED(skipring_environment_create(NULL, NULL, NULL), words);
  REFUSED(skipring_environment_destroy(NULL), words);
  REFUSED(skipring_service_create(MPI_COMM_WORLD, NULL, NULL), words);
  REFUSED(skipring_shutdown(NULL), words);
  REFUSED(skipring_service_destroy(NULL), words);
  REFUSED(skipring_service_abort(NULL), words);
  REFUSED(skipring_service_current(NULL), words);
  REFUSED(skipring_rank(NULL, &number), words);
  REFUSED(skipring_size(NULL, &number), words);
  REFUSED(skipring_broadcast(NULL, 0, "x", 1), words);
  REFUSED(skipring_send(NULL, 0, 0, "x", 1), words);
  REFUSED(skipring_try_broadcast(NULL, 0, "x", 1, &flag), words);
  REFUSED(skipring_try_send(NULL, 0, 0, "x", 1, &flag), words);
  REFUSED(skipring_flush(NULL, &future), words);
  REFUSED(skipring_pop(NULL, 0, 0, &message), words);
  REFUSED(skipring_pop_bulk(NULL, 0, &message, 1, &count), words);
  REFUSED(skipring_pop_until_quiet(NULL, 0, &message), words);
  REFUSED(skipring_submit_proposal(NULL, "x", 1, NULL, &future), words);
  REFUSED(skipring_pop_decision(NULL, 0, &decision), words);
  REFUSED(skipring_pop_decision_bulk(NULL, &decision, 1, &count), words);
  REFUSED(skipring_pop_decision_until_quiet(NULL, &decision), words);
  REFUSED(skipring_run_callbacks(NULL, &count), words);
  REFUSED(skipring_future_wait(NULL, 0, &flag), words);
  REFUSED(skipring_future_get(NULL), words);
  REFUSED(skipring_future_get_decision(NULL, &decision), words);
  REFUSED(skipring_future_get_view(NULL, &view), words);
  REFUSED(skipring_future_then(NULL, ignore, NULL), words);
  REFUSED(skipring_future_free(NULL), words);
  REFUSED(skipring_hold_acquire(NULL, &hold), words);
  REFUSED(skipring_hold_release(NULL), words);
  REFUSED(skipring_quiesce(NULL, &future), words);
  REFUSED(skipring_get_view(NULL, &view), words);
  REFUSED(skipring_resize(NULL, 1, &future), words);
  REFUSED(skipring_make_comm(NULL, &comm), words);
  REFUSED(skipring_get_stats(NULL, &stats), words);
  REFUSED(skipring_message_free(NULL), words);
  REFUSED(skipring_decision_free(NULL), words);
  REFUSED(skipring_view_free(NULL), words);
  REFUSED(skipring_vote_set_value(NULL, 0), words);
  REFUSED(skipring_vote_set_reason(NULL, "x"), words);
  REFUSED(skipring_buffer_append(NULL, "x", 1), words);
  REFUSED(skipring_task_run(NULL), words);
  REFUSED(skipring_callback_fail(NULL), words);
  REFUSED(skipring_step_agreement_create(NULL, &agreement), words);
  REFUSED(skipring_step_agreement_destroy(NULL), words);
  REFUSED(skipring_step_reached(NULL, 0, &flag), words);
}

static void a_refused_call_does_nothing(void) {
  skipring_service* service = new_service(NULL);
  skipring_service* current = service;
  skipring_future* future = NULL;
  const skipring_message* message = NULL;
  const skipring_decision* decision = NULL;

  REFUSED(skipring_service_current(&current), "callback");
  CHECK(current == NULL);
  REFUSED(skipring_callback_fail("x"), "not inside a callback");
  REFUSED(skipring_rank(service, NULL), "rank");
  REFUSED(skipring_broadcast(service, 0, NULL, 5), "size is 5");
  REFUSED(skipring_broadcast(service, 256, "x", 1), "256");
  FAILS(skipring_broadcast(service, 0, "x", (size_t)-1), SKIPRING_TOO_LARGE, "negative");
  REFUSED(skipring_send(service, 77, 0, "x", 1), "77");
  REFUSED(skipring_try_broadcast(service, 0, "x", 1, NULL), "sent");
  REFUSED(skipring_quiesce(service, NULL), "future");
  REFUSED(skipring_pop(service, 0, -2, &message), "timeout_ns is -2");
  REFUSED(skipring_pop_decision(service, 0, &decision), "keep_decisions");
  REFUSED(skipring_resize(service, 0, &future), "0");

  OK(skipring_send(service, rank, 0, "kept", 4));
  OK(skipring_quiesce(service, &future));
  REFUSED(skipring_future_get_decision(future, &decision), "skipring_submit_proposal");
  REFUSED(skipring_future_then(future, NULL, NULL), "function");
  finish(future);
  REFUSED(skipring_pop(service, 0, 0, NULL), "message");
  OK(skipring_pop(service, 0, 0, &message));
  CHECK(message != NULL && holds_text(message->data, message->size, "kept"));
  OK(skipring_message_free(message));
  OK(skipring_pop(service, 0, 0, &message));
  CHECK(message == NULL);
  OK(skipring_service_destroy(service));
}

static void bad_options_are_named(void) {
  skipring_service* service = NULL;
  skipring_options options = {0};
  REFUSED(skipring_service_create(MPI_COMM_WORLD, &options, &service), "skipring_default_options");
  options.struct_size = sizeof options + 8;
  FAILS(skipring_service_create(MPI_COMM_WORLD, &options, &service), SKIPRING_UNSUPPORTED, "new");

  options = skipring_default_options();
  options.route = (skipring_route)99;
  REFUSED(skipring_service_create(MPI_COMM_WORLD, &options, &service), "route is 99");

  skipring_tuning tuning = skipring_default_tuning();
  tuning.pipeline_chunks = INT64_C(1) << 32;
  options = skipring_default_options();
  options.tuning = &tuning;
  REFUSED(skipring_service_create(MPI_COMM_WORLD, &options, &service), "pipeline_chunks");

  const char* const hosts[] = {"good:2", "bad:many", NULL};
  skipring_spawn_options spawn = skipring_default_spawn_options();
  spawn.hosts = hosts;
  options = skipring_default_options();
  options.spawn = &spawn;
  REFUSED(skipring_service_create(MPI_COMM_WORLD, &options, &service), "bad:many");
  REFUSED(skipring_service_create(MPI_COMM_NULL, NULL, &service), "skipring_service_create");
  CHECK(service == NULL);
}

static void structs_of_an_older_header_still_work(void) {
  skipring_options options = skipring_default_options();
  options.struct_size = offsetof(skipring_options, executor);
  options.spares = -5; /* past the end, so it must not be read */
  skipring_service* service = new_service(&options);

  skipring_stats stats;
  memset(&stats, 0xff, sizeof stats);
  stats.struct_size = offsetof(skipring_stats, bytes_sent);
  OK(skipring_get_stats(service, &stats));
  CHECK(stats.messages_sent == 0 && stats.bytes_sent == UINT64_MAX);
  OK(skipring_service_destroy(service));
}

void test_bad_use(void) {
  a_null_handle_is_an_error();
  a_refused_call_does_nothing();
  bad_options_are_named();
  structs_of_an_older_header_still_work();
  CHECK(strcmp(skipring_status_name(SKIPRING_OK), "ok") == 0);
  CHECK(strcmp(skipring_status_name(SKIPRING_RANK_LOST), "rank_lost") == 0);
}
