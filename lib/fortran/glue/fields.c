/* Reads the structs that the library hands out. */
#include "glue.h"

const void* skipring_glue_message(const skipring_message* message, size_t* size, int* origin,
                                  bool* is_broadcast, uint64_t* epoch) {
  *size = message->size;
  *origin = message->origin;
  *is_broadcast = message->is_broadcast;
  *epoch = message->epoch;
  return message->data;
}

const void* skipring_glue_proposal(const skipring_proposal* proposal, size_t* size, int* origin,
                                   uint64_t* number, const char** key, size_t* key_size) {
  *size = proposal->size;
  *origin = proposal->origin;
  *number = proposal->number;
  *key = proposal->key;
  *key_size = proposal->key_size;
  return proposal->data;
}

const void* skipring_glue_entry(const skipring_entry* entry, size_t* size, int* origin,
                                int64_t* integer_score, double* real_score) {
  *size = entry->size;
  *origin = entry->origin;
  *integer_score = entry->int64_score;
  *real_score = entry->double_score;
  return entry->data;
}

const void* skipring_glue_bytes(const skipring_bytes* bytes, size_t* size) {
  *size = bytes->size;
  return bytes->data;
}

const void* skipring_glue_checkpoint(const skipring_checkpoint* checkpoint, size_t* size,
                                     const void** local, size_t* local_size, uint64_t* version) {
  *size = checkpoint->global_size;
  *local = checkpoint->local;
  *local_size = checkpoint->local_size;
  *version = checkpoint->version;
  return checkpoint->global;
}

const skipring_proposal* skipring_glue_decision(const skipring_decision* decision, int* outcome,
                                                uint64_t* sequence, int* tally_count,
                                                int64_t* tally_min, int64_t* tally_max,
                                                int64_t* tally_sum, int* rejected_by,
                                                const char** reason, size_t* reason_size) {
  *outcome = (int)decision->outcome;
  *sequence = decision->sequence;
  *tally_count = decision->tally_count;
  *tally_min = decision->tally_min;
  *tally_max = decision->tally_max;
  *tally_sum = decision->tally_sum;
  *rejected_by = decision->rejected_by;
  *reason = decision->reason;
  *reason_size = decision->reason_size;
  return decision->proposal;
}
