/* What the RLO test programs share. */
#pragma once

#include <rootless_ops.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static int rank, size;

static void check(bool holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "[%d] line %d: failed: %s\n", rank, line, condition);
  _Exit(1);
}

static void learn_rank_and_size(void) {
  rank = RLO_get_my_rank();
  size = RLO_get_world_size();
  const char* expected_size = getenv("TEST_WORLD_SIZE");
  CHECK(expected_size == NULL || size == strtol(expected_size, NULL, 10));
}

static RLO_user_msg* next_message(RLO_engine_t* engine) {
  RLO_user_msg* message = NULL;
  while (!RLO_user_pickup_next(engine, &message)) RLO_make_progress_all();
  return message;
}

/* Collective. Afterwards, all that any rank has broadcast has arrived. */
static void await_all_broadcasts(RLO_engine_t* engine) {
  int arrived = 0;
  while (arrived == 0) arrived = RLO_msg_test_isends(engine, NULL);
  CHECK(arrived == 1);
  MPI_Barrier(MPI_COMM_WORLD);
}
