/* Handlers, drain, close, broadcasts to all, and gathers. */
#include "check.h"

typedef struct {
  int seen, fail_at;
  const skipring_message* kept;
  const skipring_decision* kept_decision;
} Reader;

static int int_at(const void* data) {
  int value = 0;
  memcpy(&value, data, sizeof value);
  return value;
}

/* Expects the numbers from 0, and keeps number 5. */
static void read_number(const skipring_message* message, void* context) {
  Reader* reader = context;
  CHECK(message->size == sizeof(int) && int_at(message->data) == reader->seen);
  CHECK(message->origin == 0 && message->is_broadcast && message->epoch == 0);
  if (reader->seen == 5) OK(skipring_message_copy(message, &reader->kept));
  if (++reader->seen == reader->fail_at) OK(skipring_callback_fail("enough for now"));
}

static void broadcast_numbers(skipring_service* service, int channel) {
  bool sent = false;
  for (int i = 0; rank == 0 && i < 300; ++i) {
    if (i % 2 == 0) OK(skipring_broadcast_to_all(service, channel, &i, sizeof i));
    if (i % 2 == 1) OK(skipring_try_broadcast_to_all(service, channel, &i, sizeof i, &sent));
  }
  CHECK(sent == (rank == 0));
  settle(service);
}

static void free_number_five(const skipring_message* kept) {
  const skipring_message* copy = NULL;
  OK(skipring_message_copy(kept, &copy));
  OK(skipring_message_free(kept));
  CHECK(int_at(copy->data) == 5 && copy->origin == 0 && copy->is_broadcast);
  OK(skipring_message_free(copy));
}

static void a_handler_gets_its_channel_on_the_origin_too(void) {
  Reader reader = {0};
  const skipring_handler handler = {.channel = 7, .on_message = read_number};
  skipring_tuning tuning = skipring_default_tuning();
  tuning.waiters_drive = 1;
  skipring_options options = skipring_default_options();
  options.context = &reader;
  options.tuning = &tuning;
  options.handlers = &handler;
  options.handler_count = 1;
  skipring_service* service = new_service(&options);
  broadcast_numbers(service, 7);
  CHECK(reader.seen == 300);
  OK(skipring_service_destroy(service));
  free_number_five(reader.kept);
}

static void a_drain_that_fails_leaves_the_rest(void) {
  Reader reader = {.fail_at = 100};
  size_t count = 0;
  skipring_service* service = new_service(NULL);
  broadcast_numbers(service, 0);
  FAILS(skipring_drain(service, 0, read_number, &reader, &count), SKIPRING_OTHER_ERROR, "enough");
  CHECK(count == 100);
  OK(skipring_drain(service, 0, read_number, &reader, &count));
  CHECK(count == 200);
  OK(skipring_drain(service, 0, read_number, &reader, NULL));
  CHECK(reader.seen == 300);
  OK(skipring_service_destroy(service));
  free_number_five(reader.kept);
}

static void keep_decision(const skipring_decision* decision, void* context) {
  OK(skipring_decision_copy(decision, &((Reader*)context)->kept_decision));
}

static void decisions_are_drained_and_inboxes_closed(void) {
  Reader reader = {0};
  size_t count = 0;
  skipring_options options = skipring_default_options();
  options.keep_decisions = true;
  skipring_service* service = new_service(&options);
  if (rank == 0) OK(skipring_submit_proposal(service, "first", 5, NULL, NULL));
  settle(service);
  OK(skipring_drain_decisions(service, keep_decision, &reader, &count));
  CHECK(count == 1);
  OK(skipring_close_decisions(service));
  OK(skipring_close_inbox(service, 3));
  settle(service);

  OK(skipring_submit_proposal(service, "dropped", 7, NULL, NULL));
  broadcast_numbers(service, 3);
  const skipring_message* message = NULL;
  const skipring_decision* decision = NULL;
  OK(skipring_pop(service, 3, SKIPRING_FOREVER, &message));
  OK(skipring_pop_decision(service, SKIPRING_FOREVER, &decision));
  CHECK(message == NULL && decision == NULL);
  OK(skipring_service_destroy(service));

  decision = reader.kept_decision;
  CHECK(decision->outcome == SKIPRING_APPROVED);
  CHECK(holds_text(decision->proposal->data, decision->proposal->size, "first"));
  OK(skipring_decision_free(decision));
}

static void a_gather_has_every_ranks_part(void) {
  const char* const letters = "abcdefghijklmnop";
  skipring_service* service = new_service(NULL);
  skipring_future* future = NULL;
  const skipring_gathered* gathered = NULL;
  const skipring_view* view = NULL;
  OK(skipring_all_gather(service, rank == 0 ? NULL : letters, (size_t)rank, &future));
  REFUSED(skipring_future_get_view(future, &view), "skipring_resize");
  OK(skipring_future_get_gathered(future, &gathered));
  finish(future);
  OK(skipring_service_destroy(service));
  CHECK(gathered->count == (size_t)size);
  for (int i = 0; i < size; ++i) {
    const skipring_part* part = gathered->parts[i];
    CHECK(part->origin == i && part->size == (size_t)i);
    CHECK(i == 0 || memcmp(part->data, letters, part->size) == 0);
  }
  OK(skipring_gathered_free(gathered));
}

static void bad_handlers_and_arguments_are_refused(void) {
  skipring_service* service = NULL;
  skipring_handler handlers[] = {{1, read_number}, {1, read_number}};
  skipring_options options = skipring_default_options();
  options.handler_count = 2;
  REFUSED(skipring_service_create(MPI_COMM_WORLD, &options, &service), "handlers");
  options.handlers = handlers;
  REFUSED(skipring_service_create(MPI_COMM_WORLD, &options, &service), "channel 1 has two");
  handlers[1].channel = 256;
  REFUSED(skipring_service_create(MPI_COMM_WORLD, &options, &service), "256");
  handlers[1] = (skipring_handler){2, NULL};
  REFUSED(skipring_service_create(MPI_COMM_WORLD, &options, &service), "channel 2");
  skipring_tuning tuning = skipring_default_tuning();
  tuning.waiters_drive = 2;
  options = skipring_default_options();
  options.tuning = &tuning;
  REFUSED(skipring_service_create(MPI_COMM_WORLD, &options, &service), "waiters_drive");

  service = new_service(NULL);
  const skipring_message* message = NULL;
  const skipring_gathered* gathered = NULL;
  skipring_future* future = NULL;
  REFUSED(skipring_drain(service, 0, NULL, NULL, NULL), "visit");
  REFUSED(skipring_drain(service, -1, read_number, NULL, NULL), "channel -1");
  REFUSED(skipring_close_inbox(service, 256), "channel 256");
  REFUSED(skipring_close_decisions(service), "keep_decisions");
  REFUSED(skipring_message_copy(NULL, &message), "message");
  REFUSED(skipring_all_gather(service, "", 0, NULL), "future");
  REFUSED(skipring_gathered_free(NULL), "gathered");
  OK(skipring_flush(service, &future));
  REFUSED(skipring_future_get_gathered(future, &gathered), "skipring_all_gather");
  finish(future);
  OK(skipring_service_destroy(service));
}

/* What lies behind the structs of a program from before these fields must not be read. */
static void shorter_structs_get_the_defaults(void) {
  skipring_tuning tuning = skipring_default_tuning();
  tuning.struct_size = offsetof(skipring_tuning, waiters_drive);
  tuning.waiters_drive = 99;
  skipring_options options = skipring_default_options();
  options.struct_size = offsetof(skipring_options, handlers);
  options.handler_count = 99;
  options.tuning = &tuning;
  OK(skipring_service_destroy(new_service(&options)));
}

void test_delivery(void) {
  a_handler_gets_its_channel_on_the_origin_too();
  a_drain_that_fails_leaves_the_rest();
  decisions_are_drained_and_inboxes_closed();
  a_gather_has_every_ranks_part();
  bad_handlers_and_arguments_are_refused();
  shorter_structs_get_the_defaults();
}
