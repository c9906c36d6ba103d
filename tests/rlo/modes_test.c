/* A program that counts on RLO's frames and pace, and on hearing only of approvals. */
#define SKIPRING_RLO_FRAMED
#define SKIPRING_RLO_APPROVED_ONLY
#include "check.h"

typedef struct {
  int judged, acted;
} Voter;

static size_t size_at(const void* bytes) {
  size_t value = 0;
  memcpy(&value, bytes, sizeof value);
  return value;
}

static void check_frame(const char* frame, RLO_ID id, RLO_Vote vote, const char* text) {
  PBuf* pbuf = NULL;
  CHECK(size_at(frame) == size_at(frame + sizeof(size_t)));
  CHECK(pbuf_deserialize(frame + sizeof(size_t), &pbuf) == (int)strlen(text));
  CHECK(pbuf->pid == id && pbuf->vote == vote && strcmp(pbuf->data, text) == 0);
  pbuf_free(pbuf);
}

/* The last rank declines "no". */
static int judge(const void* data, void* context) {
  ++((Voter*)context)->judged;
  return rank != size - 1 || strcmp(data, "no") != 0;
}

static int action(const void* frame, void* context) {
  ++((Voter*)context)->acted;
  check_frame(frame, 2, 1, "yes");
  return 0;
}

static int propose(RLO_engine_t* engine, const char* text, RLO_ID id) {
  CHECK(RLO_submit_proposal(engine, text, strlen(text), id) == -1);
  int state = RLO_IN_PROGRESS;
  while (state == RLO_IN_PROGRESS) state = RLO_check_my_proposal_state(engine, id);
  return state;
}

static void a_pbuf_has_rlos_layout(void) {
  const struct {
    size_t total;
    int pid, vote;
    unsigned long time_stamp;
    size_t data_len;
    char data[8];
  } expected = {sizeof expected, 7, 1, 99, 8, "1234567"};
  void* buffer = NULL;
  size_t length = 0;
  CHECK(pbuf_serialize(7, 1, 99, 8, "1234567", &buffer, &length) == 0);
  CHECK(length == sizeof expected && memcmp(buffer, (const char*)&expected, length) == 0);

  PBuf own, *filled = &own;
  CHECK(pbuf_deserialize(buffer, &filled) == 8 && filled == &own && own.time_stamp == 99);
  PBuf* local = pbuf_new_local(7, 1, 99, 8, own.data);
  pbuf_debug(local, buffer);
  pbuf_free(local);
  free(own.data);

  void* const given = buffer;
  CHECK(pbuf_serialize(8, 0, 0, 0, NULL, &buffer, &length) == 0 && buffer == given);
  PBuf* empty = NULL;
  CHECK(pbuf_deserialize(buffer, &empty) == 0 && empty->pid == 8 && empty->data == NULL);
  pbuf_free(empty);

  const int rank_pid_vote[] = {3, 4, 1};
  CHECK(pbuf_vote_serialize(3, 4, 1, &buffer, &length) == 0 && size_at(buffer) == length - 1);
  CHECK(memcmp((char*)buffer + sizeof(size_t), rank_pid_vote, sizeof rank_pid_vote) == 0);
  free(buffer);

  PBuf* none = NULL;
  CHECK(pbuf_deserialize("this text is long enough, but it is no PBuf", &none) == -1 && !none);
  CHECK(pbuf_deserialize(NULL, &none) == -1);
  CHECK(pbuf_serialize(0, 0, 0, 1, "x", NULL, &length) == -1);
}

static void each_progress_call_lets_one_framed_broadcast_through(void) {
  RLO_engine_t* engine = RLO_progress_engine_new(MPI_COMM_WORLD, 0, NULL, NULL, NULL);
  RLO_bcast_gen(engine, RLO_msg_new_bc(engine, "hello", 5), RLO_BCAST);
  await_all_broadcasts(engine);
  RLO_user_msg* message = NULL;
  for (int i = 1; i < size; ++i) {
    CHECK(RLO_user_pickup_next(engine, &message) == 0);
    RLO_make_progress();
    CHECK(RLO_user_pickup_next(engine, &message) == 1);
    CHECK(message->data_len == 5 && size_at(message->data) == 5);
    CHECK(strcmp(message->data + sizeof(size_t), "hello") == 0);
    RLO_user_msg_recycle(engine, message);
  }
  RLO_progress_engine_cleanup(engine);
}

static void a_pickup_runs_no_callback(void) {
  Voter voter = {0};
  RLO_engine_t* engine = RLO_progress_engine_new(MPI_COMM_WORLD, 0, judge, &voter, NULL);
  if (rank == 0) {
    RLO_submit_proposal(engine, "yes", 3, 1);
    RLO_bcast_gen(engine, RLO_msg_new_bc(engine, "", 0), RLO_BCAST);
  }
  await_all_broadcasts(engine);
  RLO_user_msg* message = NULL;
  if (rank != 0) CHECK(RLO_user_pickup_next(engine, &message) == 0 && voter.judged == 0);
  RLO_progress_engine_cleanup(engine);
  CHECK(voter.judged == 1);
}

static void only_the_approval_is_picked_up(void) {
  Voter voter = {0};
  const RLO_time_stamp start = RLO_get_time_usec();
  RLO_engine_t* engine = RLO_progress_engine_new(MPI_COMM_WORLD, 0, judge, &voter, action);
  if (rank == 0) {
    CHECK(propose(engine, "no", 1) == RLO_FAILED && RLO_get_vote_my_proposal(engine) == 0);
    CHECK(propose(engine, "yes", 2) == RLO_COMPLETED);
  } else {
    RLO_user_msg* message = next_message(engine);
    CHECK(message->type == RLO_IAR_DECISION && message->pid == 2 && message->data_len == 3);
    CHECK(start <= message->time_stamp && message->time_stamp <= RLO_get_time_usec());
    check_frame(message->data, 2, 1, "yes");
    RLO_user_msg_recycle(engine, message);
  }
  total_pickup = 0;
  RLO_progress_engine_cleanup(engine);
  CHECK(total_pickup == 0 && voter.acted == (rank != 0));
}

static void frames_alone_show_a_refusal_from_a_rank_without_a_mode(void) {
  Voter voter = {0};
  const int mode = rank == 0 ? 0 : RLO_MODE_PACED | RLO_MODE_FRAMED;
  RLO_engine_t* engine =
      RLO_progress_engine_new_in_mode(MPI_COMM_WORLD, 0, judge, &voter, NULL, mode);
  if (rank == 0) {
    CHECK(propose(engine, "no", 5) == RLO_COMPLETED);
  } else {
    RLO_user_msg* message = next_message(engine);
    CHECK(message->vote == 0);
    check_frame(message->data, 5, 0, "no");
    RLO_user_msg_recycle(engine, message);
  }
  RLO_progress_engine_cleanup(engine);
}

static void cleanup_counts_what_was_not_picked_up(void) {
  RLO_engine_t* engine = RLO_progress_engine_new(MPI_COMM_WORLD, 0, NULL, NULL, NULL);
  RLO_bcast_gen(engine, RLO_msg_new_bc(engine, "x", 1), RLO_BCAST);
  CHECK(propose(engine, "y", rank) == RLO_COMPLETED);
  total_pickup = 100;
  RLO_progress_engine_cleanup(engine);
  CHECK(total_pickup == 100 + 2 * (size - 1));
}

static int judge_once_the_other_has_decided(const void* data, void* other) {
  (void)data;
  while (rank == 0 && RLO_check_proposal_state(other, 0) == RLO_IN_PROGRESS) continue;
  return 1;
}

/* A second engine's judge, which is due, keeps rank 0 inside its submission until the veto is in.
 */
static void a_submission_that_is_declined_at_once_returns(int expected, int mode) {
  Voter voter = {0};
  RLO_engine_t* engine =
      RLO_progress_engine_new_in_mode(MPI_COMM_WORLD, 0, judge, &voter, NULL, mode);
  RLO_engine_t* delay =
      RLO_progress_engine_new(MPI_COMM_WORLD, 0, judge_once_the_other_has_decided, engine, NULL);
  if (rank == 1) {
    RLO_submit_proposal(delay, "", 0, 1);
    RLO_bcast_gen(delay, RLO_msg_new_bc(delay, "", 0), RLO_BCAST);
  }
  await_all_broadcasts(delay);
  if (rank == 0) CHECK(RLO_submit_proposal(engine, "no", 2, 2) == expected);
  RLO_progress_engine_cleanup(delay);
  RLO_progress_engine_cleanup(engine);
}

int main(void) {
  MPI_Init(NULL, NULL);
  learn_rank_and_size();
  a_pbuf_has_rlos_layout();
  each_progress_call_lets_one_framed_broadcast_through();
  a_pickup_runs_no_callback();
  only_the_approval_is_picked_up();
  frames_alone_show_a_refusal_from_a_rank_without_a_mode();
  cleanup_counts_what_was_not_picked_up();
  a_submission_that_is_declined_at_once_returns(0, 0);
  a_submission_that_is_declined_at_once_returns(-1, RLO_MODE_PACED);
  MPI_Finalize();
  if (rank == 0) puts("all passed");
  return 0;
}
