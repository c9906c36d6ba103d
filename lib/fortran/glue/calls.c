/* The calls that take a struct or a communicator. An absent optional argument is a null pointer. */
#include "glue.h"

static MPI_Comm comm_from_fortran(int handle) {
  int started = 0, ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  /* Open MPI would abort in the conversion. The service's constructor names the cause. */
  if (!started || ended) return MPI_COMM_WORLD;
  MPI_Comm comm = MPI_Comm_f2c(handle);
  return comm ? comm : MPI_COMM_NULL;
}

/* A callback may start, and use the program's variable, before the constructor has returned. */
static const glue_slot* slot_in_callback(void* context) {
  glue_slot* slot = context;
  skipring_service* service = NULL;
  if (__atomic_load_n(&slot->object, __ATOMIC_SEQ_CST) == NULL &&
      skipring_service_current(&service) == SKIPRING_OK) {
    __atomic_store_n(&slot->object, service, __ATOMIC_SEQ_CST);
  }
  return slot;
}

static int ask_judge(const skipring_proposal* proposal, skipring_vote* vote, void* context) {
  const bool approves = skipring_glue_ask_judge(slot_in_callback(context)->judge, proposal, vote);
  return approves ? SKIPRING_APPROVE : SKIPRING_REJECT;
}

static void tell_decision(const skipring_decision* decision, void* context) {
  skipring_glue_tell_decision(slot_in_callback(context)->on_decision, decision);
}

skipring_status skipring_glue_start(glue_slot* slot, int comm, glue_procedure judge,
                                    glue_procedure on_decision, const int* callback_threads,
                                    bool survive_failures, const int* spares,
                                    const char* save_directory, int64_t save_interval_ns) {
  slot->judge = judge;
  slot->on_decision = on_decision;
  skipring_tuning tuning = skipring_default_tuning();
  tuning.save_interval_ns = save_interval_ns;
  skipring_options options = skipring_default_options();
  options.context = slot;
  if (judge != NULL) options.judge = ask_judge;
  if (on_decision != NULL) options.on_decision = tell_decision;
  if (callback_threads != NULL) options.callback_threads = *callback_threads;
  options.survive_failures = survive_failures;
  if (spares != NULL) options.spares = *spares;
  if (*save_directory != '\0') options.save_directory = save_directory;
  options.tuning = &tuning;

  skipring_service* service = NULL;
  const skipring_status status =
      skipring_service_create(comm_from_fortran(comm), &options, &service);
  __atomic_store_n(&slot->object, service, __ATOMIC_SEQ_CST);
  return status;
}

skipring_status skipring_glue_make_comm(skipring_service* service, int* comm) {
  MPI_Comm made = MPI_COMM_NULL;
  const skipring_status status = skipring_make_comm(service, &made);
  if (status == SKIPRING_OK) *comm = MPI_Comm_c2f(made);
  return status;
}

skipring_status skipring_glue_submit(skipring_service* service, const void* data, size_t size,
                                     const char* key, size_t key_size, int64_t timeout_ns,
                                     skipring_future** future) {
  skipring_proposal_options options = skipring_default_proposal_options();
  if (key_size > 0) options.key = key;
  options.key_size = key_size;
  options.timeout_ns = timeout_ns;
  return skipring_submit_proposal(service, data, size, &options, future);
}

skipring_status skipring_glue_collectives(skipring_service* service, const int* local_copies,
                                          const int* result_copies,
                                          skipring_collectives** collectives) {
  skipring_collectives_options options = skipring_default_collectives_options();
  if (local_copies != NULL) options.local_copies = *local_copies;
  if (result_copies != NULL) options.result_copies = *result_copies;
  return skipring_collectives_create(service, &options, collectives);
}

static skipring_type number_type(bool is_integer, size_t value_size) {
  if (!is_integer) return value_size == sizeof(float) ? SKIPRING_FLOAT : SKIPRING_DOUBLE;
  if (value_size == 1) return SKIPRING_INT8;
  if (value_size == 2) return SKIPRING_INT16;
  return value_size == 4 ? SKIPRING_INT32 : SKIPRING_INT64;
}

skipring_status skipring_glue_allreduce(skipring_collectives* collectives, void* data, size_t count,
                                        bool is_integer, size_t value_size, int op) {
  return skipring_allreduce(collectives, data, count, number_type(is_integer, value_size),
                            (skipring_op)op, NULL, NULL);
}
