/* An RLO program: C99, one thread, plain MPI_Init, and no header but rootless_ops.h. */
#include "check.h"

/* Without a flag, these names are the program's. */
typedef int PBuf;
PBuf pbuf_serialize(void) { return 0; }
long total_pickup = 100;

static pthread_t main_thread;

typedef struct {
  int verdict; /* on a proposal that starts with "no" */
  int judged, acted;
  char last_action[32];
  RLO_engine_t* echo; /* if set, the action broadcasts on it */
} Voter;

static int judge(const void* data, void* context) {
  Voter* voter = context;
  CHECK(pthread_equal(pthread_self(), main_thread));
  ++voter->judged;
  return strncmp(data, "no", 2) == 0 ? voter->verdict : 1;
}

static int action(const void* data, void* context) {
  Voter* voter = context;
  CHECK(pthread_equal(pthread_self(), main_thread));
  ++voter->acted;
  snprintf(voter->last_action, sizeof voter->last_action, "%s", (const char*)data);
  if (voter->echo != NULL) {
    CHECK(RLO_bcast_gen(voter->echo, RLO_msg_new_bc(voter->echo, "echo", 4), RLO_BCAST) == 0);
    CHECK(RLO_make_progress_all() == 0);
    CHECK(RLO_progress_engine_cleanup(voter->echo) == -1);
  }
  return 0;
}

static RLO_engine_t* new_engine(Voter* voter) {
  RLO_engine_t* engine = RLO_progress_engine_new(
      MPI_COMM_WORLD, RLO_MSG_SIZE_MAX, voter ? judge : NULL, voter, voter ? action : NULL);
  CHECK(engine != NULL);
  return engine;
}

static int propose(RLO_engine_t* engine, const char* text, RLO_ID id) {
  const int early = RLO_submit_proposal(engine, text, strlen(text), id);
  while (RLO_check_proposal_state(engine, -7) == RLO_IN_PROGRESS) continue;
  CHECK(RLO_check_proposal_state(engine, 0) == RLO_COMPLETED);
  CHECK(early == -1 || early == RLO_get_vote_my_proposal(engine));
  return RLO_get_vote_my_proposal(engine);
}

static void expect_decision(RLO_engine_t* engine, RLO_ID id, RLO_Vote vote, const char* text) {
  RLO_user_msg* message = next_message(engine);
  CHECK(message->type == RLO_IAR_DECISION && message->pid == id && message->vote == vote);
  CHECK(message->data_len == strlen(text) && strcmp(message->data, text) == 0);
  RLO_user_msg_recycle(engine, message);
}

static void broadcasts_reach_the_others_in_order_with_a_nul(void) {
  enum { count = 200 };
  RLO_engine_t* engine = new_engine(NULL);
  for (int i = 0; i < count; ++i) {
    char text[32];
    const int length = snprintf(text, sizeof text, "%d %d", rank, i);
    text[length] = '#';
    CHECK(RLO_bcast_gen(engine, RLO_msg_new_bc(engine, text, length), RLO_BCAST) == 0);
  }
  RLO_msg_free(RLO_msg_new_bc(engine, "never sent", 10));

  int* next = calloc((size_t)size, sizeof *next);
  for (int i = 0; i < count * (size - 1); ++i) {
    RLO_user_msg* message = next_message(engine);
    char* rest = NULL;
    const long origin = strtol(message->data, &rest, 10);
    CHECK(message->type == RLO_BCAST && message->data_len == strlen(message->data));
    CHECK(origin != rank && strtol(rest, NULL, 10) == next[origin]++);
    RLO_user_msg_recycle(engine, message);
  }
  free(next);
  RLO_user_msg* none = NULL;
  CHECK(RLO_user_pickup_next(engine, &none) == 0);
  CHECK(RLO_progress_engine_cleanup(engine) == 0);
}

static void only_a_verdict_of_1_approves(int verdict) {
  Voter voter = {.verdict = rank == size - 1 ? verdict : 1};
  const int approved = verdict == 1;
  RLO_engine_t* engine = new_engine(&voter);
  CHECK(RLO_check_proposal_state(engine, 0) == RLO_INVALID);
  if (rank == 0) {
    CHECK(propose(engine, "now?", 4711) == approved);
  } else {
    expect_decision(engine, 4711, approved, "now?");
  }
  RLO_progress_engine_cleanup(engine);
  CHECK(voter.acted == (approved && rank != 0));
  if (voter.acted) CHECK(strcmp(voter.last_action, "now?") == 0);
}

static void ranks_propose_at_once_under_the_same_id(void) {
  Voter voter = {0};
  RLO_engine_t* engine = new_engine(&voter);
  CHECK(propose(engine, "mine", 1) == 1);
  for (int i = 1; i < size; ++i) expect_decision(engine, 1, 1, "mine");
  RLO_progress_engine_cleanup(engine);
  CHECK(voter.judged == size && voter.acted == size - 1);
}

static void callbacks_wait_for_a_call(void) {
  if (size == 1) return;
  Voter voter = {0};
  RLO_engine_t* engine = new_engine(&voter);
  if (rank == 0) CHECK(RLO_submit_proposal(engine, "x", 1, 9) == -1);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) CHECK(RLO_check_proposal_state(engine, 9) == RLO_IN_PROGRESS);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank != 0) CHECK(voter.judged == 0);
  RLO_progress_engine_cleanup(engine);
  CHECK(voter.judged == 1);
}

static void cleanup_of_one_engine_serves_the_others(void) {
  Voter voter = {0};
  RLO_engine_t* first = new_engine(NULL);
  RLO_engine_t* second = new_engine(&voter);
  CHECK(RLO_get_engine_id(second) == RLO_get_engine_id(first) + 1);
  CHECK(RLO_get_my_comm(first) != RLO_get_my_comm(second));
  voter.echo = second;
  if (rank == 0) {
    CHECK(propose(second, "go", 3) == 1);
    for (int i = 1; i < size; ++i) RLO_user_msg_recycle(second, next_message(second));
  }
  CHECK(RLO_progress_engine_cleanup(first) == 0);
  CHECK(RLO_progress_engine_cleanup(second) == 0);
}

static void the_communicator_outlives_the_engine_and_is_used_again(void) {
  RLO_engine_t* engine = new_engine(NULL);
  MPI_Comm comm = RLO_get_my_comm(engine);
  RLO_progress_engine_cleanup(engine);
  CHECK(RLO_get_my_comm(engine) == comm);
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, comm);
  CHECK(ranks == size);

  engine = new_engine(NULL);
  CHECK(RLO_get_my_comm(engine) == comm);
  RLO_progress_engine_cleanup(engine);
  MPI_Comm_free(&comm);

  engine = new_engine(NULL);
  CHECK(MPI_Barrier(RLO_get_my_comm(engine)) == MPI_SUCCESS);
  RLO_progress_engine_cleanup(engine);
}

static void a_blank_message_is_filled_and_seen_before_its_pickup(void) {
  RLO_engine_t* engine = RLO_progress_engine_new(MPI_COMM_WORLD, 16, NULL, NULL, NULL);
  if (rank == 0) {
    RLO_msg_t* blank = RLO_msg_new_generic(engine);
    memcpy(blank->data_buf, "filled", sizeof "filled");
    CHECK(RLO_bcast_gen(engine, blank, RLO_BCAST) == 0);
  }
  await_all_broadcasts(engine);
  RLO_msg_t* newest = NULL;
  CHECK(RLO_make_progress_gen(engine, &newest) == 0 && (newest != NULL) == (rank != 0));
  if (rank != 0) {
    RLO_user_msg* message = next_message(engine);
    CHECK(message == RLO_user_msg_new(newest));
    CHECK(message->data_len == 16 && strcmp(message->data, "filled") == 0);
    RLO_user_msg_recycle(engine, message);
  }
  CHECK(RLO_make_progress_gen(engine, &newest) == 0 && newest == NULL);
  RLO_progress_engine_cleanup(engine);
}

static void cleanup_leaves_the_programs_total_pickup_alone(void) {
  RLO_engine_t* engine = new_engine(NULL);
  RLO_bcast_gen(engine, RLO_msg_new_bc(engine, "x", 1), RLO_BCAST);
  RLO_progress_engine_cleanup(engine);
  CHECK(total_pickup == 100);
}

static void an_engine_has_its_own_ranks(void) {
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  RLO_engine_t* engine = RLO_progress_engine_new(reversed, 0, NULL, NULL, NULL);
  CHECK(RLO_get_eng_rank(engine) == size - 1 - rank);
  RLO_progress_engine_cleanup(engine);
  MPI_Comm_free(&reversed);
}

static void the_time_of_day_is_three_numbers(void) {
  char text[9];
  RLO_get_time_str(text);
  char* rest = text;
  CHECK(strtol(rest, &rest, 10) < 24 && *rest == ':');
  CHECK(strtol(rest + 1, &rest, 10) < 60 && *rest == ':');
  CHECK(strtol(rest + 1, &rest, 10) <= 60 && *rest == '\0');
}

static void bad_use_is_refused_and_the_engine_goes_on(void) {
  static char large[RLO_MSG_SIZE_MAX + 1];
  CHECK(RLO_progress_engine_new(MPI_COMM_NULL, 8, NULL, NULL, NULL) == NULL);
  RLO_engine_t* engine = new_engine(NULL);
  CHECK(RLO_msg_new_bc(engine, large, sizeof large) == NULL);
  CHECK(RLO_msg_new_bc(engine, large, -1) == NULL);
  CHECK(RLO_msg_new_bc(engine, NULL, 1) == NULL);
  CHECK(RLO_msg_new_bc(NULL, large, 1) == NULL);
  CHECK(RLO_bcast_gen(engine, NULL, RLO_BCAST) == -1);
  CHECK(RLO_bcast_gen(engine, RLO_msg_new_bc(engine, "x", 1), RLO_IAR_VOTE) == -1);
  CHECK(RLO_user_pickup_next(engine, NULL) == 0);
  CHECK(RLO_submit_proposal(engine, large, sizeof large, 0) == 0);
  CHECK(RLO_check_proposal_state(engine, 0) == RLO_FAILED);

  memset(large, 'a', RLO_MSG_SIZE_MAX);
  if (rank == 0) {
    CHECK(propose(engine, large, 2) == 1);
  } else {
    expect_decision(engine, 2, 1, large);
  }
  CHECK(RLO_progress_engine_cleanup(engine) == 0);
  CHECK(RLO_progress_engine_cleanup(engine) == -1);
  CHECK(RLO_check_proposal_state(engine, 0) == RLO_INVALID);
}

int main(int argc, char** argv) {
  /* PMPI_Init stands for a link order in which MPI's own MPI_Init comes first. */
  const bool bypass = argc > 1 && strcmp(argv[1], "bypass") == 0;
  CHECK((bypass ? PMPI_Init : MPI_Init)(&argc, &argv) == MPI_SUCCESS);
  main_thread = pthread_self();
  learn_rank_and_size();
  const unsigned long start = RLO_get_time_usec();

  broadcasts_reach_the_others_in_order_with_a_nul();
  if (!bypass) {
    for (int verdict = -1; verdict <= 2; ++verdict) only_a_verdict_of_1_approves(verdict);
    ranks_propose_at_once_under_the_same_id();
    callbacks_wait_for_a_call();
    cleanup_of_one_engine_serves_the_others();
    the_communicator_outlives_the_engine_and_is_used_again();
    a_blank_message_is_filled_and_seen_before_its_pickup();
    cleanup_leaves_the_programs_total_pickup_alone();
    an_engine_has_its_own_ranks();
    the_time_of_day_is_three_numbers();
    bad_use_is_refused_and_the_engine_goes_on();
  }

  CHECK(RLO_get_time_usec() > start);
  MPI_Finalize();
  if (rank == 0) puts("all passed");
  return 0;
}
