#include "glue.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER;
static glue_slot *all_slots, *unused_slots;
static int64_t last_serial;

glue_slot* skipring_glue_take_slot(const glue_slot* owner, glue_destroy destroy, void* object,
                                   int64_t* serial) {
  pthread_mutex_lock(&slots_lock);
  glue_slot* slot = unused_slots;
  if (slot != NULL) {
    unused_slots = slot->next_unused;
  } else {
    slot = calloc(1, sizeof *slot);
    if (slot != NULL) {
      slot->next = all_slots;
      all_slots = slot;
    }
  }
  if (slot != NULL) {
    slot->object = object;
    slot->destroy = destroy;
    slot->owner = owner;
    *serial = ++last_serial;
    __atomic_store_n(&slot->serial, *serial, __ATOMIC_SEQ_CST);
  }
  pthread_mutex_unlock(&slots_lock);
  return slot;
}

/* It takes no lock: a signal handler may be the caller. */
void* skipring_glue_object(const glue_slot* slot, int64_t serial) {
  if (slot == NULL || __atomic_load_n(&slot->serial, __ATOMIC_SEQ_CST) != serial) return NULL;
  return __atomic_load_n(&slot->object, __ATOMIC_SEQ_CST);
}

static skipring_status release_slot(glue_slot* slot) {
  const skipring_status status = slot->object == NULL ? SKIPRING_OK : slot->destroy(slot->object);
  pthread_mutex_lock(&slots_lock);
  __atomic_store_n(&slot->serial, 0, __ATOMIC_SEQ_CST);
  slot->owner = NULL;
  slot->next_unused = unused_slots;
  unused_slots = slot;
  pthread_mutex_unlock(&slots_lock);
  return status;
}

/* The first slot of that owner behind `after`, which may be null. */
static glue_slot* next_owned_slot(const glue_slot* owner, const glue_slot* after) {
  pthread_mutex_lock(&slots_lock);
  glue_slot* slot = after == NULL ? all_slots : after->next;
  while (slot != NULL && slot->owner != owner) slot = slot->next;
  pthread_mutex_unlock(&slots_lock);
  return slot;
}

skipring_status skipring_glue_free(glue_slot* slot, int64_t serial) {
  if (slot == NULL || __atomic_load_n(&slot->serial, __ATOMIC_SEQ_CST) != serial) {
    return SKIPRING_OK;
  }
  if (slot->owner != NULL || slot->object == NULL) return release_slot(slot);

  const skipring_status ending = skipring_shutdown(slot->object);
  if (ending == SKIPRING_WOULD_DEADLOCK) return ending;
  for (glue_slot* owned = next_owned_slot(slot, NULL); owned != NULL;
       owned = next_owned_slot(slot, owned)) {
    release_slot(owned);
  }
  const skipring_status destroying = release_slot(slot);
  return ending == SKIPRING_OK ? destroying : ending;
}
