/* What the Fortran modules cannot do with the C interface alone: convert MPI's handles, and fill or
 * read its structs, whose layout only a C compiler knows. c_functions.f90 declares the same. */
#ifndef SKIPRING_FORTRAN_GLUE_H
#define SKIPRING_FORTRAN_GLUE_H

#include <skipring/toolkit.h>

/* ---- slots.c ---- */

typedef skipring_status (*glue_destroy)(void* object);
typedef void (*glue_procedure)(void);

/* Owns one object of the C interface. Slots are reused and never freed, so a Fortran variable may
 * be copied, or outlive its object: it counts only while it has the slot's serial number. */
typedef struct glue_slot {
  int64_t serial; /* 0 while the slot is unused */
  void* object;
  glue_destroy destroy;
  const struct glue_slot* owner;     /* the service's slot; null in that slot itself */
  glue_procedure judge, on_decision; /* a service's, in Fortran */
  struct glue_slot *next, *next_unused;
} glue_slot;

/* Null if memory has run out. */
glue_slot* skipring_glue_take_slot(const glue_slot* owner, glue_destroy destroy, void* object,
                                   int64_t* serial);
/* Null once the object is freed. */
void* skipring_glue_object(const glue_slot* slot, int64_t serial);
/* A service is shut down first, and takes along what it owns. */
skipring_status skipring_glue_free(glue_slot* slot, int64_t serial);

/* ---- calls.c ---- */

skipring_status skipring_glue_start(glue_slot* slot, int comm, glue_procedure judge,
                                    glue_procedure on_decision, const int* callback_threads,
                                    bool survive_failures, const int* spares,
                                    const char* save_directory, int64_t save_interval_ns);
skipring_status skipring_glue_make_comm(skipring_service* service, int* comm);
skipring_status skipring_glue_submit(skipring_service* service, const void* data, size_t size,
                                     const char* key, size_t key_size, int64_t timeout_ns,
                                     skipring_future** future);
skipring_status skipring_glue_collectives(skipring_service* service, const int* local_copies,
                                          const int* result_copies,
                                          skipring_collectives** collectives);
skipring_status skipring_glue_allreduce(skipring_collectives* collectives, void* data, size_t count,
                                        bool is_integer, size_t value_size, int op);

/* In proposals.f90. They call the program's procedure. */
bool skipring_glue_ask_judge(glue_procedure judge, const skipring_proposal* proposal,
                             skipring_vote* vote);
void skipring_glue_tell_decision(glue_procedure on_decision, const skipring_decision* decision);

/* ---- fields.c. The first five return the item's data, and give its size. ---- */

const void* skipring_glue_message(const skipring_message* message, size_t* size, int* origin,
                                  bool* is_broadcast, uint64_t* epoch);
const void* skipring_glue_proposal(const skipring_proposal* proposal, size_t* size, int* origin,
                                   uint64_t* number, const char** key, size_t* key_size);
const void* skipring_glue_entry(const skipring_entry* entry, size_t* size, int* origin,
                                int64_t* integer_score, double* real_score);
const void* skipring_glue_bytes(const skipring_bytes* bytes, size_t* size);
const void* skipring_glue_checkpoint(const skipring_checkpoint* checkpoint, size_t* size,
                                     const void** local, size_t* local_size, uint64_t* version);
const skipring_proposal* skipring_glue_decision(const skipring_decision* decision, int* outcome,
                                                uint64_t* sequence, int* tally_count,
                                                int64_t* tally_min, int64_t* tally_max,
                                                int64_t* tally_sum, int* rejected_by,
                                                const char** reason, size_t* reason_size);

#endif
