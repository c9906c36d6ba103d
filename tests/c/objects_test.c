#include "check.h"

#include <skipring/toolkit.h>

#include <math.h>

static void note_score(const skipring_entry* entry, void* latest) {
  *(int64_t*)latest = entry->int64_score;
}

static void test_best(skipring_service* service) {
  skipring_best *whole = NULL, *real = NULL;
  const skipring_entry* entry = NULL;
  int64_t latest = 0, bound = 0;
  double real_bound = 0;
  bool taken = true;
  REFUSED(skipring_best_create_int64(service, NULL, SKIPRING_MINIMIZE, &whole), "name");
  REFUSED(skipring_best_create_int64(service, "whole", (skipring_goal)7, &whole), "goal");
  OK(skipring_best_create_int64(service, "whole", SKIPRING_MAXIMIZE, &whole));
  OK(skipring_best_create_double(service, "real", SKIPRING_MINIMIZE, &real));
  REFUSED(skipring_best_offer_double(whole, 1, NULL, 0, NULL), "other type");
  REFUSED(skipring_best_offer_double(real, NAN, NULL, 0, NULL), "NaN");
  OK(skipring_best_on_improved(whole, note_score, &latest));

  OK(skipring_best_offer_int64(whole, 10 + rank, "tour", 4, NULL));
  OK(skipring_best_offer_int64(whole, 9, NULL, 0, &taken));
  CHECK(!taken);
  OK(skipring_best_offer_double(real, rank - 0.5, NULL, 0, &taken));
  CHECK(taken || rank > 0);
  settle(service);
  OK(skipring_best_bound_int64(whole, &bound));
  OK(skipring_best_bound_double(real, &real_bound));
  CHECK(bound == 9 + size && latest == bound && real_bound == -0.5);
  OK(skipring_best_current(whole, &entry));
  CHECK(entry->int64_score == bound && entry->origin == size - 1);
  CHECK(holds_text(entry->data, entry->size, "tour"));
  OK(skipring_entry_free(entry));
  OK(skipring_best_destroy(whole));
  OK(skipring_best_destroy(real));
}

static void test_stop(skipring_service* service) {
  skipring_stop *stop = NULL, *twin = NULL;
  const skipring_entry* reason = NULL;
  bool requested = false;
  OK(skipring_stop_create(service, "stop", &stop));
  REFUSED(skipring_stop_create(service, "stop", &twin), "\"stop\"");
  OK(skipring_stop_reason(stop, &reason));
  CHECK(reason == NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == size - 1) OK(skipring_stop_request(stop, "done", 4));
  settle(service);
  OK(skipring_stop_requested(stop, &requested));
  OK(skipring_stop_reason(stop, &reason));
  CHECK(requested && reason->origin == size - 1 && holds_text(reason->data, reason->size, "done"));
  OK(skipring_entry_free(reason));
  OK(skipring_stop_destroy(stop));
}

static void check_second(const skipring_message* message, void* context) {
  (void)context;
  CHECK(holds_text(message->data, message->size, "two"));
}

static void test_exchange(skipring_service* service) {
  skipring_exchange* exchange = NULL;
  skipring_exchange_options options = skipring_default_exchange_options();
  options.budget_bytes = 6;
  options.period_ns = 1000000;
  OK(skipring_exchange_create(service, "items", &options, &exchange));
  FAILS(skipring_exchange_share(exchange, "too long", 8, 0), SKIPRING_TOO_LARGE, "\"items\"");
  if (rank == 0) {
    OK(skipring_exchange_share(exchange, "one", 3, 1));
    OK(skipring_exchange_share(exchange, "two", 3, 2));
  } else {
    const skipring_message* message = NULL;
    size_t count = 0;
    OK(skipring_exchange_pop(exchange, SKIPRING_FOREVER, &message));
    CHECK(message->origin == 0 && holds_text(message->data, message->size, "one"));
    OK(skipring_message_free(message));
    while (count == 0) OK(skipring_exchange_drain(exchange, check_second, NULL, &count));
  }
  OK(skipring_exchange_destroy(exchange));
}

void test_objects(void) {
  skipring_service* service = new_service(NULL);
  test_best(service);
  test_stop(service);
  test_exchange(service);
  OK(skipring_service_destroy(service));
}
