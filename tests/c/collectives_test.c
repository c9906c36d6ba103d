#include "check.h"

static void fill(void* context) { *(double*)context = rank + 0.5; }

static void multiply(void* out, const void* a, const void* b, size_t count, void* context) {
  (void)context;
  for (size_t at = 0; at < count * sizeof(int); at += sizeof(int)) {
    int left = 0, right = 0;
    memcpy(&left, (const char*)a + at, sizeof left);
    memcpy(&right, (const char*)b + at, sizeof right);
    left *= right;
    memcpy((char*)out + at, &left, sizeof left);
  }
}

static void serialize(skipring_buffer* global, void* context) {
  OK(skipring_buffer_append(global, context, strlen(context)));
}

static void reductions_and_broadcasts_reach_all(skipring_collectives* all) {
  double sum = -1;
  OK(skipring_allreduce(all, &sum, 1, SKIPRING_DOUBLE, SKIPRING_SUM, fill, &sum));
  CHECK(sum == size * size / 2.0);
  int16_t least[2] = {(int16_t)-rank, (int16_t)rank};
  OK(skipring_allreduce(all, least, 2, SKIPRING_INT16, SKIPRING_MIN, NULL, NULL));
  CHECK(least[0] == 1 - size && least[1] == 0);
  int product[2] = {2, 1};
  OK(skipring_allreduce_with(all, product, 2, sizeof(int), multiply, NULL, NULL));
  CHECK(product[0] == 1 << size && product[1] == 1);

  const skipring_bytes* bytes = NULL;
  OK(skipring_broadcast_from(all, size - 1, rank == size - 1 ? "hello" : NULL, 5, &bytes));
  CHECK(holds_text(bytes->data, bytes->size, "hello"));
  OK(skipring_bytes_free(bytes));
}

static void bad_calls_are_refused(skipring_collectives* all) {
  double value = 0;
  REFUSED(skipring_allreduce(NULL, &value, 1, SKIPRING_DOUBLE, SKIPRING_SUM, NULL, NULL), "NULL");
  REFUSED(skipring_allreduce(all, NULL, 1, SKIPRING_DOUBLE, SKIPRING_SUM, NULL, NULL), "NULL");
  REFUSED(skipring_allreduce(all, &value, 1, (skipring_type)40, SKIPRING_SUM, NULL, NULL), "40");
  REFUSED(skipring_allreduce(all, &value, 1, SKIPRING_DOUBLE, SKIPRING_BIT_OR, NULL, NULL), "bit");
  REFUSED(skipring_allreduce_with(all, &value, 1, 0, multiply, NULL, NULL), "value_size");
  REFUSED(skipring_allreduce_with(all, &value, 1, 8, NULL, NULL, NULL), "combine");
  REFUSED(skipring_lazy_checkpoint(all, NULL, NULL), "serialize");
  if (size == 1) return;
  const skipring_op op = rank == 0 ? SKIPRING_MIN : SKIPRING_MAX;
  CHECK(skipring_allreduce(all, &value, 1, SKIPRING_DOUBLE, op, NULL, NULL) == SKIPRING_MISMATCH);
}

static void checkpoints_count_up_and_load(skipring_collectives* all) {
  static char model[] = "lazy";
  const skipring_checkpoint* loaded = NULL;
  OK(skipring_load_checkpoint(all, &loaded));
  CHECK(loaded->version == 0 && loaded->global_size == 0);
  OK(skipring_checkpoint_free(loaded));

  OK(skipring_save_checkpoint(all, "one", 3));
  OK(skipring_save_checkpoint_with_local(all, "two", 3, &rank, sizeof rank));
  OK(skipring_load_checkpoint(all, &loaded));
  CHECK(loaded->version == 2 && holds_text(loaded->global, loaded->global_size, "two"));
  CHECK(loaded->local_size == sizeof rank && memcmp(loaded->local, &rank, sizeof rank) == 0);
  OK(skipring_checkpoint_free(loaded));

  OK(skipring_lazy_checkpoint(all, serialize, model));
  OK(skipring_load_checkpoint(all, &loaded));
  CHECK(holds_text(loaded->global, loaded->global_size, "lazy"));
  OK(skipring_checkpoint_free(loaded));
  uint64_t version = 0;
  OK(skipring_collectives_version(all, &version));
  CHECK(version == 3);
}

void test_collectives(void) {
  skipring_service* service = new_service(NULL);
  skipring_collectives* all = NULL;
  skipring_collectives_options options = skipring_default_collectives_options();
  options.local_copies = -3;
  REFUSED(skipring_collectives_create(service, &options, &all), "local_copies");
  OK(skipring_collectives_create(service, NULL, &all));

  bad_calls_are_refused(all);
  reductions_and_broadcasts_reach_all(all);
  checkpoints_count_up_and_load(all);
  int ranks = 0;
  OK(skipring_collectives_size(all, &ranks));
  CHECK(ranks == size);

  OK(skipring_collectives_destroy(all));
  OK(skipring_service_destroy(service));
}
