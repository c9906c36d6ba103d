#include "check.h"

static const skipring_decision* decide(skipring_service* service, const char* text,
                                       const skipring_proposal_options* options) {
  skipring_future* future = NULL;
  const skipring_decision* decision = NULL;
  OK(skipring_submit_proposal(service, text, strlen(text), options, &future));
  OK(skipring_future_get_decision(future, &decision));
  OK(skipring_future_free(future));
  return decision;
}

static void quiesce(skipring_service* service) {
  skipring_future* future = NULL;
  OK(skipring_quiesce(service, &future));
  finish(future);
}

static void messages_arrive_on_their_channels(void) {
  skipring_service* service = new_service(NULL);
  int value = -1;
  OK(skipring_rank(service, &value));
  CHECK(value == rank);
  OK(skipring_size(service, &value));
  CHECK(value == size);

  bool sent = false;
  OK(skipring_broadcast(service, 0, &rank, sizeof rank));
  OK(skipring_try_broadcast(service, 0, &rank, sizeof rank, &sent));
  CHECK(sent);
  OK(skipring_try_send(service, (rank + 1) % size, 1, NULL, 0, &sent));
  CHECK(sent);
  for (int i = 0; i < 100; ++i) OK(skipring_send(service, rank, 2, &i, sizeof i));
  skipring_future* flushed = NULL;
  OK(skipring_flush(service, &flushed));
  finish(flushed);

  const skipring_message* batch[128];
  size_t count = 0, more = 0;
  OK(skipring_pop_bulk(service, 2, batch, 70, &count));
  OK(skipring_pop_bulk(service, 2, batch + count, 58, &more));
  CHECK(count == 70 && more == 30);
  for (int i = 0; i < 100; ++i) {
    CHECK(memcmp(batch[i]->data, &i, sizeof i) == 0);
    OK(skipring_message_free(batch[i]));
  }

  const skipring_message *message = NULL, *kept = NULL;
  OK(skipring_pop(service, 1, SKIPRING_FOREVER, &kept));
  OK(skipring_pop(service, 1, 0, &message));
  CHECK(message == NULL);
  OK(skipring_pop(service, 1, 1000, &message));
  CHECK(message == NULL);

  for (count = 0;; ++count) {
    OK(skipring_pop_until_quiet(service, 0, &message));
    if (message == NULL) break;
    CHECK(message->is_broadcast && message->size == sizeof rank && message->origin != rank);
    CHECK(memcmp(message->data, &message->origin, sizeof rank) == 0);
    OK(skipring_message_free(message));
  }
  CHECK(count == 2 * ((size_t)size - 1));

  OK(skipring_shutdown(service));
  skipring_stats stats = skipring_default_stats();
  OK(skipring_get_stats(service, &stats));
  CHECK(stats.messages_sent == 103 && stats.messages_received == count + 101);
  FAILS(skipring_broadcast(service, 0, "x", 1), SKIPRING_CLOSED, "skipring_broadcast");
  OK(skipring_service_destroy(service));

  CHECK(!kept->is_broadcast && kept->size == 0 && kept->origin == (rank + size - 1) % size);
  OK(skipring_message_free(kept));
}

typedef struct {
  int owner, approvals, continuations;
} Ledger;

static int judge(const skipring_proposal* proposal, skipring_vote* vote, void* context) {
  const Ledger* ledger = context;
  if (holds_text(proposal->data, proposal->size, "minus one")) return -1;
  if (holds_text(proposal->data, proposal->size, "fail")) {
    OK(skipring_callback_fail("the judge gave up"));
  } else if (strcmp(proposal->key, "prize") == 0 && ledger->owner >= 0) {
    OK(skipring_vote_set_reason(vote, "taken"));
    return SKIPRING_REJECT;
  }
  OK(skipring_vote_set_value(vote, rank + 1));
  return SKIPRING_APPROVE;
}

static void on_decision(const skipring_decision* decision, void* context) {
  Ledger* ledger = context;
  if (decision->outcome != SKIPRING_APPROVED) return;
  CHECK(decision->sequence == (uint64_t)ledger->approvals++);
  if (strcmp(decision->proposal->key, "prize") == 0) ledger->owner = decision->proposal->origin;
}

static void continuation(const skipring_future* future, void* context) {
  const skipring_decision* decision = NULL;
  OK(skipring_future_get_decision(future, &decision));
  CHECK(decision->proposal->key_size == 3 && memcmp(decision->proposal->key, "a\0b", 4) == 0);
  OK(skipring_decision_free(decision));

  skipring_service* service = NULL;
  OK(skipring_service_current(&service));
  FAILS(skipring_service_destroy(service), SKIPRING_WOULD_DEADLOCK, "callback");
  ++((Ledger*)context)->continuations;
}

static void proposals_are_judged_and_decided(int callback_threads) {
  Ledger ledger = {.owner = -1};
  skipring_options options = skipring_default_options();
  options.context = &ledger;
  options.judge = judge;
  options.on_decision = on_decision;
  options.keep_decisions = true;
  options.callback_threads = callback_threads;
  options.route = SKIPRING_ROUTE_SKIP_RING;
  skipring_service* service = new_service(&options);

  skipring_proposal_options keyed = skipring_default_proposal_options();
  keyed.key = "prize";
  const skipring_decision* claim = decide(service, "mine", &keyed);

  const skipring_decision* decision = decide(service, "minus one", NULL);
  CHECK(decision->outcome == SKIPRING_REJECTED && decision->rejected_by >= 0);
  CHECK(decision->proposal->number == claim->proposal->number + 1);
  OK(skipring_decision_free(decision));
  decision = decide(service, "fail", NULL);
  CHECK(strcmp(decision->reason, "the judge gave up") == 0);
  OK(skipring_decision_free(decision));

  skipring_future* future = NULL;
  keyed.key = "a\0b";
  keyed.key_size = 3;
  OK(skipring_submit_proposal(service, NULL, 0, &keyed, &future));
  OK(skipring_future_then(future, continuation, &ledger));
  OK(skipring_future_free(future));
  quiesce(service);

  const skipring_decision* pair[2] = {NULL, NULL};
  size_t count = 0;
  OK(skipring_pop_decision_bulk(service, pair, 2, &count));
  CHECK(count == 2);
  for (int i = 0; i < 2; ++i) OK(skipring_decision_free(pair[i]));
  OK(skipring_pop_decision(service, 0, &decision));
  for (; decision != NULL; ++count) {
    OK(skipring_decision_free(decision));
    OK(skipring_pop_decision_until_quiet(service, &decision));
  }
  CHECK(count == 4 * (size_t)size);
  OK(skipring_service_destroy(service));

  CHECK(ledger.approvals == 1 + size && ledger.continuations == 1);
  CHECK(holds_text(claim->proposal->data, claim->proposal->size, "mine"));
  if (ledger.owner == rank) {
    CHECK(claim->outcome == SKIPRING_APPROVED && claim->tally_count == size);
    CHECK(claim->tally_min == 1 && claim->tally_max == size);
    CHECK(claim->tally_sum == size * (size + 1) / 2);
  } else {
    CHECK(claim->outcome == SKIPRING_REJECTED);
    CHECK(holds_text(claim->reason, claim->reason_size, "taken"));
  }
  OK(skipring_decision_free(claim));
}

static void a_proposal_that_is_not_judged_times_out(void) {
  Ledger ledger = {.owner = -1};
  skipring_options options = skipring_default_options();
  options.context = &ledger;
  options.judge = judge;
  options.callback_threads = 0;
  skipring_service* service = new_service(&options);

  skipring_proposal_options limited = skipring_default_proposal_options();
  limited.timeout_ns = 1000000;
  skipring_future* future = NULL;
  OK(skipring_submit_proposal(service, "x", 1, &limited, &future));
  skipring_stats stats = skipring_default_stats();
  while (stats.decisions < (uint64_t)size) OK(skipring_get_stats(service, &stats));
  const skipring_decision* decision = NULL;
  OK(skipring_future_get_decision(future, &decision));
  CHECK(decision->outcome == SKIPRING_TIMED_OUT);
  OK(skipring_decision_free(decision));
  OK(skipring_future_free(future));

  size_t ran = 0;
  OK(skipring_submit_proposal(service, "y", 1, NULL, NULL));
  while (ran == 0) OK(skipring_run_callbacks(service, &ran));
  OK(skipring_service_destroy(service));
}

static void a_hold_keeps_the_service_busy(void) {
  skipring_service* service = new_service(NULL);
  skipring_hold* hold = NULL;
  skipring_future* quiet = NULL;
  bool ready = true;
  OK(skipring_hold_acquire(service, &hold));
  OK(skipring_quiesce(service, &quiet));
  OK(skipring_future_wait(quiet, 5000000, &ready));
  CHECK(!ready);
  OK(skipring_hold_release(hold));
  OK(skipring_future_wait(quiet, SKIPRING_FOREVER, &ready));
  CHECK(ready);
  OK(skipring_future_free(quiet));
  OK(skipring_service_destroy(service));
}

typedef struct {
  int tasks, decisions, warnings, views;
} Counts;

static void run_at_once(skipring_task* task, void* context) {
  __atomic_add_fetch(&((Counts*)context)->tasks, 1, __ATOMIC_SEQ_CST);
  OK(skipring_task_run(task));
}

static void count_decision(const skipring_decision* decision, void* context) {
  ((Counts*)context)->decisions += decision->outcome == SKIPRING_APPROVED;
}

static void count_warning(skipring_log_level level, const char* line, void* context) {
  ((Counts*)context)->warnings += level == SKIPRING_LOG_WARN && strstr(line, "1000") != NULL;
}

static void count_view(const skipring_view* view, void* context) {
  ((Counts*)context)->views += view->epoch == 0 && view->member_count == (size_t)size;
}

static void the_executor_the_log_and_the_tuning_take_effect(void) {
  Counts counts = {0};
  skipring_tuning tuning = skipring_default_tuning();
  tuning.max_message_bytes = 100;
  tuning.progress_core = 1000; /* which is not there, so it is warned of */
  skipring_options options = skipring_default_options();
  options.context = &counts;
  options.executor = run_at_once;
  options.on_decision = count_decision;
  options.on_view = count_view;
  options.log = count_warning;
  options.tuning = &tuning;
  skipring_service* service = new_service(&options);
  const char large[101] = "";
  FAILS(skipring_broadcast(service, 0, large, sizeof large), SKIPRING_TOO_LARGE, "101");
  OK(skipring_decision_free(decide(service, "x", NULL)));
  OK(skipring_service_destroy(service));
  CHECK(counts.tasks > 0 && counts.decisions == size && counts.warnings == 1 && counts.views == 1);
}

static void give_up(const skipring_decision* decision, void* context) {
  (void)context;
  if (rank == decision->proposal->origin) OK(skipring_callback_fail("disk full"));
}

static void a_failure_on_one_rank_reaches_all(void) {
  skipring_options options = skipring_default_options();
  options.on_decision = give_up;
  skipring_service* service = new_service(&options);
  if (rank == 0) OK(skipring_submit_proposal(service, "x", 1, NULL, NULL));
  FAILS(skipring_service_destroy(service), SKIPRING_ABORTED, "disk full");

  service = new_service(NULL);
  if (rank == 0) {
    OK(skipring_service_abort(service));
  } else {
    const skipring_message* message = NULL;
    FAILS(skipring_pop(service, 0, SKIPRING_FOREVER, &message), SKIPRING_ABORTED, "rank 0");
    skipring_service_destroy(service);
  }
}

void test_service(void) {
  messages_arrive_on_their_channels();
  proposals_are_judged_and_decided(1);
  proposals_are_judged_and_decided(0);
  a_proposal_that_is_not_judged_times_out();
  a_hold_keeps_the_service_busy();
  the_executor_the_log_and_the_tuning_take_effect();
  a_failure_on_one_rank_reaches_all();
}

void test_step_agreement(void) {
  skipring_service* service = new_service(NULL);
  skipring_step_agreement* agreement = NULL;
  OK(skipring_step_agreement_create(service, &agreement));
  for (int step = 0; step < 6; ++step) {
    bool reached = false;
    if (step == 3 && rank == size - 1) OK(skipring_step_request(agreement));
    /* The other ranks call once the asking rank's call has returned. */
    if (rank != size - 1) quiesce(service);
    OK(skipring_step_reached(agreement, step, &reached));
    if (rank == size - 1) quiesce(service);
    CHECK(reached == (step == 3));
    quiesce(service);
  }
  REFUSED(skipring_step_reached(agreement, 6, NULL), "reached");
  CHECK(skipring_step_request(NULL) == SKIPRING_INVALID_ARGUMENT);
  OK(skipring_step_agreement_destroy(agreement));
  OK(skipring_service_destroy(service));
}
