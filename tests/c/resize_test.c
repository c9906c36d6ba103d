/* The last rank is a spare: it joins, gets the state, and hands over before it is removed. */
#include "check.h"

static void save_state(skipring_buffer* state, void* context) {
  (void)context;
  OK(skipring_buffer_append(state, "the ", 4));
  OK(skipring_buffer_append(state, "state", 5));
}

static void load_state(const void* data, size_t data_size, void* context) {
  *(bool*)context = holds_text(data, data_size, "the state");
}

static void announce(const skipring_view* view, void* context) {
  (void)context;
  skipring_service* service = NULL;
  OK(skipring_service_current(&service));
  if (view->epoch == 1) OK(skipring_send(service, rank, 1, "grown", 5));
}

static void hand_over(const skipring_view* next, void* context) {
  (void)context;
  skipring_service* service = NULL;
  OK(skipring_service_current(&service));
  OK(skipring_send(service, next->members[0], 0, "my share", 8));
}

static void expect_message(skipring_service* service, int channel, const char* text) {
  const skipring_message* message = NULL;
  OK(skipring_pop(service, channel, SKIPRING_FOREVER, &message));
  CHECK(message != NULL && holds_text(message->data, message->size, text));
  OK(skipring_message_free(message));
}

static const skipring_view* resize(skipring_service* service, int new_size) {
  skipring_future* future = NULL;
  const skipring_view* view = NULL;
  OK(skipring_resize(service, new_size, &future));
  OK(skipring_future_get_view(future, &view));
  OK(skipring_future_free(future));
  CHECK(view->member_count == (size_t)new_size && view->members[new_size - 1] == new_size - 1);
  return view;
}

void test_resize(void) {
  bool loaded = false;
  skipring_options options = skipring_default_options();
  options.context = &loaded;
  options.spares = 1;
  options.on_view = announce;
  options.save_state = save_state;
  options.load_state = load_state;
  options.hand_over = hand_over;
  skipring_service* service = new_service(&options);
  CHECK(loaded == (rank == size - 1));

  const skipring_view* view = NULL;
  if (rank == 0) {
    view = resize(service, size);
    CHECK(view->joined_count == 1 && view->joined[0] == size - 1 && view->left_count == 0);
    OK(skipring_view_free(view));
  }
  expect_message(service, 1, "grown");
  OK(skipring_get_view(service, &view));
  CHECK(view->epoch == 1 && view->member_count == (size_t)size);
  OK(skipring_view_free(view));

  MPI_Comm comm = MPI_COMM_NULL;
  int ranks = 1;
  OK(skipring_make_comm(service, &comm));
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, comm);
  MPI_Comm_free(&comm);
  CHECK(ranks == size);

  if (rank == 0) {
    view = resize(service, size - 1);
    CHECK(view->left_count == 1 && view->left[0] == size - 1);
    OK(skipring_view_free(view));
    expect_message(service, 0, "my share");
  }
  OK(skipring_service_destroy(service));
}
