#include <rootless_ops.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  RLO_engine_t* engine = RLO_progress_engine_new(MPI_COMM_WORLD, 0, NULL, NULL, NULL);
  if (engine == NULL) return 1;
  if (RLO_get_my_rank() == 0) {
    RLO_bcast_gen(engine, RLO_msg_new_bc(engine, "hello", 5), RLO_BCAST);
  } else {
    RLO_user_msg* message = NULL;
    while (!RLO_user_pickup_next(engine, &message)) RLO_make_progress_all();
    printf("RLO: heard %s\n", message->data);
    RLO_user_msg_recycle(engine, message);
  }
  RLO_progress_engine_cleanup(engine);
  return MPI_Finalize();
}
