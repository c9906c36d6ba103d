// S1. MPI's profiling interface shows which threads move the library's frames.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>

#include <cstdlib>

using namespace skipring;
using namespace test;

namespace {

thread_local int mpi_calls_here = 0;
std::atomic<int> mpi_calls_anywhere = 0;

int counted(int result) {
  ++mpi_calls_here;
  ++mpi_calls_anywhere;
  return result;
}

Options driving(bool waiters_drive) { return {.tuning = {.waiters_drive = waiters_drive}}; }

/// Waits in every way that there is, and returns how many MPI calls this thread made meanwhile.
int mpi_calls_while_waiting(Options options) {
  options.tuning.window_bytes = 4096;
  Service service(MPI_COMM_WORLD, options);
  const int before = mpi_calls_here;
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 4; ++i) service.send((rank() + 1) % size(), numbered(i, 20000));
    for (int i = 0; i < 4; ++i) CHECK(number_of(service.inbox().pop().value()) == i);
    service.flush().get();
    CHECK(service.submit_proposal("").get().approved());
    CHECK(std::ssize(service.all_gather("").get()) == size());
    CHECK_FALSE(service.inbox(1).pop_until_quiet());
    service.quiesce().get();
  }
  return mpi_calls_here - before;
}

}  // namespace

extern "C" {
int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return counted(PMPI_Isend(data, count, type, to, tag, comm, request));
}
int MPI_Irecv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return counted(PMPI_Irecv(data, count, type, from, tag, comm, request));
}
int MPI_Improbe(int from, int tag, MPI_Comm comm, int* found, MPI_Message* message,
                MPI_Status* status) {
  return counted(PMPI_Improbe(from, tag, comm, found, message, status));
}
int MPI_Test(MPI_Request* request, int* done, MPI_Status* status) {
  return counted(PMPI_Test(request, done, status));
}
int MPI_Testsome(int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses) {
  return counted(PMPI_Testsome(count, requests, done, indices, statuses));
}
}

TEST_SUITE_BEGIN("driving");

TEST_CASE("S1: by default no thread of the application makes the library's MPI calls" *
          doctest::skip(std::getenv("SKIPRING_WAITERS_DRIVE") != nullptr)) {
  const int before = mpi_calls_anywhere;
  CHECK(mpi_calls_while_waiting({}) == 0);
  CHECK(mpi_calls_while_waiting({.callback_threads = 0}) == 0);
  CHECK(mpi_calls_anywhere - before > 100);
}

TEST_CASE("S1: with waiters_drive a waiting thread makes some") {
  CHECK(allreduce(mpi_calls_while_waiting(driving(true))) > 0);
}

TEST_CASE("S1: a waiter does not drive a service that has not asked for it") {
  Service plain(MPI_COMM_WORLD, driving(false));
  const Service driven(MPI_COMM_WORLD, driving(true));
  const int before = mpi_calls_here;
  let_traffic_pass(plain, 50);
  CHECK(mpi_calls_here == before);
}

TEST_CASE("S1: order is kept while several waiters take turns") {
  constexpr int count = 300;
  Service service(MPI_COMM_WORLD, driving(true));
  on_threads(3, [&](int channel) {
    std::vector<int> next(size());
    for (int i = 0; i < count; i += 2) {
      service.broadcast(numbered(i, i % 50 == 0 ? 100000 : 8), {channel, true});
      for (int to = 0; to < size(); ++to) service.send(to, numbered(i + 1, 8), {channel});
      for (int got = 0; got < 2 * size(); ++got) {
        const Message message = service.inbox(channel).pop().value();
        CHECK(number_of(message) == next[message.origin()]++);
      }
    }
  });
}

TEST_CASE("S1: the work goes on after the waiter has left") {
  Options options = driving(true);
  options.judge = [](const Proposal&) { return true; };
  Service service(MPI_COMM_WORLD, options);
  for (int round = 0; round < 20; ++round) {
    // A rapid exchange, after which a waiter is expected back.
    for (int i = 0; i < round; ++i) service.all_gather("").get();
    if (rank() == 0) {
      for (int from = 1; from < size(); ++from) CHECK(service.inbox().pop()->text() == "I left");
      service.broadcast(pattern(100000, 0), {.channel = 1});
      service.flush().get();
      CHECK(service.submit_proposal("").get().approved());
    } else {
      service.send(0, "I left");
    }
    barrier();
  }
}

TEST_CASE("S1 C1: a waiter that drives runs no callback") {
  Journal threads;
  Options options = driving(true);
  options.on_decision = [&](const Decision&) { threads.add(thread_name()); };
  options.on_message[0] = [&](const Message&) { threads.add(thread_name()); };
  Service service(MPI_COMM_WORLD, options);
  for (int i = 0; i < 20; ++i) {
    service.broadcast("", {.to_self = true});
    service.submit_proposal("").get();
  }
  service.shutdown();
  CHECK(std::ranges::count(threads.lines(), "skipring-call") == 40 * size());
}

TEST_SUITE_END();
