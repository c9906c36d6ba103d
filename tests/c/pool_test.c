#include "check.h"

#include <skipring/toolkit.h>

#include <ftw.h>

/* A job stands for that many jobs, itself included. One of no bytes misuses the pool. */
static void halve(const void* job, size_t job_size, skipring_pool_context* pool, void* context) {
  (void)context;
  if (job_size == 0) {
    REFUSED(skipring_pool_add(pool, NULL), "NULL");
    return;
  }
  const int64_t jobs = *(const int64_t*)job, one = 1;
  const int64_t halves[] = {jobs / 2, (jobs - 1) / 2};
  if (jobs < 0) OK(skipring_callback_fail("a negative job"));
  OK(skipring_pool_add(pool, &one));
  for (int i = 0; i < 2; ++i) {
    if (halves[i] > 0) OK(skipring_pool_spawn(pool, &halves[i], sizeof halves[i], i));
  }
}

static void weigh(const void* job, size_t job_size, skipring_pool_context* pool, void* context) {
  (void)job;
  const double weight = (double)job_size * *(const double*)context;
  OK(skipring_pool_add(pool, &weight));
}

static void keep_least(void* total, const void* amount, void* context) {
  (void)context;
  if (*(const double*)amount < *(double*)total) *(double*)total = *(const double*)amount;
}

static void test_sums(skipring_service* service) {
  skipring_pool_options options = skipring_default_pool_options();
  skipring_pool* pool = NULL;
  REFUSED(skipring_pool_create(service, "count", &options, &pool), "work");
  options.work = halve;
  options.total_size = 4;
  REFUSED(skipring_pool_create(service, "count", &options, &pool), "total_size is 4");
  options.total_size = sizeof(int64_t);
  options.threads = 2;
  OK(skipring_stop_create(service, "enough", &options.stop));
  OK(skipring_pool_create(service, "count", &options, &pool));

  int64_t jobs = 20000, total = 0;
  const skipring_job root = {&jobs, sizeof jobs}, empty = {NULL, 0};
  REFUSED(skipring_pool_run(pool, NULL, 1, &total), "roots");
  REFUSED(skipring_pool_run(pool, &root, 1, NULL), "total");
  OK(skipring_pool_run(pool, &root, 1, &total));
  CHECK(total == jobs);
  FAILS(skipring_pool_run(pool, &empty, 1, &total), SKIPRING_ABORTED, "NULL");
  jobs = -1;
  FAILS(skipring_pool_run(pool, &root, 1, &total), SKIPRING_ABORTED, "a negative job");
  OK(skipring_stop_request(options.stop, NULL, 0));
  OK(skipring_pool_run(pool, &root, 1, &total));
  CHECK(total == 0);
  OK(skipring_pool_destroy(pool));
  OK(skipring_stop_destroy(options.stop));
}

static void test_own_totals(skipring_service* service) {
  double per_byte = 0.5, total = 0;
  const double heaviest = 1e9;
  skipring_pool_options options = skipring_default_pool_options();
  options.work = weigh;
  options.combine = keep_least;
  options.identity = &heaviest;
  options.context = &per_byte;
  skipring_pool* pool = NULL;
  OK(skipring_pool_create(service, "lightest", &options, &pool));
  const skipring_job roots[] = {{"seven..", 7}, {"two", 3}, {"five.", 5}};
  OK(skipring_pool_run(pool, roots, 3, &total));
  CHECK(total == 1.5);
  OK(skipring_pool_run(pool, NULL, 0, &total));
  CHECK(total == heaviest);
  OK(skipring_pool_destroy(pool));
}

static int remove_entry(const char* path, const struct stat* status, int kind, struct FTW* place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

/* The second start finds the total in the first one's save. */
static void test_saves(void) {
  char directory[] = "/tmp/skipring-c-XXXXXX";
  if (rank == 0) CHECK(mkdtemp(directory) != NULL);
  MPI_Bcast(directory, sizeof directory, MPI_CHAR, 0, MPI_COMM_WORLD);
  skipring_tuning tuning = skipring_default_tuning();
  skipring_options saving = skipring_default_options();
  saving.tuning = &tuning;
  saving.save_directory = directory;
  skipring_service* service = NULL;
  tuning.save_interval_ns = 1;
  REFUSED(skipring_service_create(MPI_COMM_WORLD, &saving, &service), "save_interval is 1ns");
  tuning.save_interval_ns = SKIPRING_UNSET;

  for (int start = 0; start < 2; ++start) {
    service = new_service(&saving);
    skipring_pool_options options = skipring_default_pool_options();
    options.work = halve;
    skipring_pool* pool = NULL;
    OK(skipring_pool_create(service, "count", &options, &pool));
    int64_t jobs = 100, total = 0;
    const skipring_job root = {&jobs, sizeof jobs};
    OK(skipring_pool_run(pool, &root, 1, &total));
    CHECK(total == jobs);
    OK(skipring_pool_destroy(pool));
    OK(skipring_shutdown(service));
    skipring_stats stats = skipring_default_stats();
    OK(skipring_get_stats(service, &stats));
    CHECK(start == 0 ? stats.saves_made > 0 : stats.jobs_run == 0);
    OK(skipring_service_destroy(service));
  }
  if (rank == 0) CHECK(nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0);
}

void test_pool(void) {
  skipring_service* service = new_service(NULL);
  test_sums(service);
  test_own_totals(service);
  OK(skipring_service_destroy(service));
  test_saves();
}
