// Watches the library's MPI calls through the profiling interface.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>

#include <map>

using namespace skipring;
using namespace test;

namespace {

constexpr int watched_chunk_bytes = 32 << 10;

struct Calls {
  std::int64_t sends = 0, receives = 0, cancels = 0, open_requests = 0, communicators = 0;
  int chunks_under_way = 0, most_chunks_under_way = 0;
  const void* first_chunk = nullptr;
};

/// The record of all threads' calls.
class Spy {
 public:
  /// Runs an MPI call that starts a request, and lets `count` see the record.
  template <class Call, class Count>
  int start(MPI_Request* request, Call call, Count count) {
    const std::lock_guard lock(mutex_);
    const int code = call();
    ++calls_.open_requests;
    const int chunks_before = calls_.chunks_under_way;
    count(calls_);
    open_.emplace(*request, calls_.chunks_under_way - chunks_before);
    return code;
  }

  /// Runs an MPI call that may complete some of `requests`.
  template <class Call>
  int test(int count, MPI_Request* requests, Call call) {
    const std::lock_guard lock(mutex_);
    const std::vector<MPI_Request> before(requests, requests + count);
    const int code = call();
    for (int i = 0; i < count; ++i) {
      const auto found = open_.find(before[i]);
      if (requests[i] != MPI_REQUEST_NULL || found == open_.end()) continue;
      --calls_.open_requests;
      calls_.chunks_under_way -= found->second;
      open_.erase(found);
    }
    return code;
  }

  void add(std::int64_t Calls::* field, int amount) {
    const std::lock_guard lock(mutex_);
    calls_.*field += amount;
  }

  /// The record since the last call.
  Calls take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(calls_, {});
  }

 private:
  std::mutex mutex_;
  Calls calls_;
  std::multimap<MPI_Request, int> open_;  // MPI may give all finished sends one handle
} spy;

void count_send(Calls& calls, const void* buffer, int bytes) {
  ++calls.sends;
  if (bytes != watched_chunk_bytes) return;
  if (calls.first_chunk == nullptr) calls.first_chunk = buffer;
  calls.most_chunks_under_way = std::max(calls.most_chunks_under_way, ++calls.chunks_under_way);
}

void count_receive(Calls& calls) { ++calls.receives; }
void count_nothing(Calls&) {}

int count_communicator(int code, int amount) {
  if (code == MPI_SUCCESS) spy.add(&Calls::communicators, amount);
  return code;
}

void check_nothing_is_left() {
  const Calls calls = spy.take();
  CHECK(calls.cancels == 0);
  CHECK(calls.open_requests == 0);
  CHECK(calls.communicators == 0);
  CHECK(allreduce(calls.sends) > 0);
  CHECK(allreduce(calls.sends - calls.receives) == 0);
}

void put_much_in_flight(Service& service) {
  for (int i = 0; i < 300; ++i) {
    service.broadcast(pattern(i % 100 == 0 ? 3 << 20 : 9000, i), {.channel = i % 16});
    service.submit_proposal(pattern(i % 100 == 1 ? 200000 : 10, i));
  }
}

}  // namespace

extern "C" {

int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return spy.start(
      request, [&] { return PMPI_Isend(buffer, count, type, to, tag, comm, request); },
      [&](Calls& calls) { count_send(calls, buffer, count); });
}
int MPI_Issend(const void* buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
               MPI_Request* request) {
  return spy.start(
      request, [&] { return PMPI_Issend(buffer, count, type, to, tag, comm, request); },
      [&](Calls& calls) { count_send(calls, buffer, count); });
}
int MPI_Irecv(void* buffer, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return spy.start(
      request, [&] { return PMPI_Irecv(buffer, count, type, from, tag, comm, request); },
      count_receive);
}
int MPI_Imrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message,
               MPI_Request* request) {
  return spy.start(
      request, [&] { return PMPI_Imrecv(buffer, count, type, message, request); }, count_receive);
}
int MPI_Mrecv(void* buffer, int count, MPI_Datatype type, MPI_Message* message,
              MPI_Status* status) {
  spy.add(&Calls::receives, 1);
  return PMPI_Mrecv(buffer, count, type, message, status);
}
int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  return spy.start(request, [&] { return PMPI_Ibarrier(comm, request); }, count_nothing);
}
int MPI_Iallreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request* request) {
  return spy.start(
      request, [&] { return PMPI_Iallreduce(in, out, count, type, op, comm, request); },
      count_nothing);
}
int MPI_Test(MPI_Request* request, int* done, MPI_Status* status) {
  return spy.test(1, request, [&] { return PMPI_Test(request, done, status); });
}
int MPI_Testsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses) {
  return spy.test(count, requests,
                  [&] { return PMPI_Testsome(count, requests, done, indices, statuses); });
}
int MPI_Cancel(MPI_Request* request) {
  spy.add(&Calls::cancels, 1);
  return PMPI_Cancel(request);
}
int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* made) {
  return count_communicator(PMPI_Comm_dup(comm, made), 1);
}
int MPI_Comm_idup(MPI_Comm comm, MPI_Comm* made, MPI_Request* request) {
  return count_communicator(PMPI_Comm_idup(comm, made, request), 1);
}
int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* made) {
  return count_communicator(PMPI_Comm_split_type(comm, type, key, info, made), 1);
}
int MPI_Comm_free(MPI_Comm* comm) { return count_communicator(PMPI_Comm_free(comm), -1); }

}  // extern "C"

TEST_CASE("E3: shutdown with much in flight cancels nothing and leaves no request") {
  spy.take();
  Service service(MPI_COMM_WORLD, {.route = Route::skip_ring});
  put_much_in_flight(service);
  service.shutdown();
  check_nothing_is_left();
}

TEST_CASE("E4: a failure with much in flight cancels nothing and leaves no request") {
  spy.take();
  CHECK_FAILS(aborted, {
    Service service(MPI_COMM_WORLD, {.on_decision = [me = rank()](const Decision& decision) {
                      if (me == 1 && decision.sequence() == 50) throw std::runtime_error("enough");
                    }});
    put_much_in_flight(service);
    service.shutdown();
  });
  check_nothing_is_left();
}

TEST_CASE("a moved-in buffer is sent from where it is, pipeline_chunks at a time") {
  for (const int depth : {1, 6}) {
    Service service(MPI_COMM_WORLD, {.tuning = {.frame_bytes = 4096,
                                                .chunk_bytes = watched_chunk_bytes,
                                                .pipeline_chunks = depth}});
    auto bytes = pattern(50 * watched_chunk_bytes, 0);
    const void* address = bytes.data();
    spy.take();
    if (rank() == 0) service.send(1, std::move(bytes));
    service.shutdown();
    const Calls calls = spy.take();
    if (rank() != 0) continue;
    CHECK(calls.first_chunk == address);
    CHECK(calls.most_chunks_under_way >= depth);
    // A chunk may be acknowledged before its send is seen to be complete.
    CHECK(calls.most_chunks_under_way <= 2 * depth);
  }
}
