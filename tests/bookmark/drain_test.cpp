// The drain among threads, what it refuses, and what it leaves behind. Needs 2 ranks.
#include "bookmark/traffic.hpp"

#include <malloc.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

namespace traffic {
namespace {

using namespace std::chrono_literals;

TEST_SUITE_BEGIN("pair");

TEST_CASE("a drain releases a thread that is blocked in a synchronous send") {
  std::jthread blocked([] {
    const int value = 8;
    if (sender()) MPI_Ssend(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  });
  if (receiver()) MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  expect_held(1);
  blocked.join();
  test::barrier();
  if (receiver()) CHECK(get(0, 0) == 8);
}

TEST_CASE("a drain counts a finished receive that another thread waits for beside an open one") {
  std::array<int, 2> values{};
  std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  for (int i = 0; receiver() && i < 2; ++i) {
    MPI_Irecv(&values[i], 1, MPI_INT, 0, i, MPI_COMM_WORLD, &requests[i]);
  }
  std::jthread waiting([&] { MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE); });
  test::barrier();
  put(1, 0);
  for (int i = 0; i < 3; ++i) expect_held(0);
  put(2, 1);
  waiting.join();
  if (receiver()) CHECK(values == std::array{1, 2});
}

/// Receives the next int with `tag`, in the way numbered `form`.
int receive_in_turn(int form, int tag, MPI_Comm comm) {
  int value = -1;
  const int source = form % 2 == 0 ? 1 - test::rank() : MPI_ANY_SOURCE;
  MPI_Request request{};
  MPI_Message message{};
  switch (form % 5) {
    case 0:
      MPI_Probe(source, tag, comm, MPI_STATUS_IGNORE);
      [[fallthrough]];
    case 1:
      MPI_Recv(&value, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
      break;
    case 2:
      MPI_Irecv(&value, 1, MPI_INT, source, tag, comm, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      break;
    case 3:
      MPI_Recv_init(&value, 1, MPI_INT, source, tag, comm, &request);
      MPI_Start(&request);
      test::wait(request);
      MPI_Request_free(&request);
      break;
    default:
      MPI_Mprobe(source, tag, comm, &message, MPI_STATUS_IGNORE);
      MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
  }
  return value;
}

TEST_CASE("threads that keep communicating through drains get every message, in order") {
  constexpr int burst = 25;
  const Comm comm;
  std::atomic<bool> stop = false;
  std::atomic<int> wrong = 0;
  std::atomic<int> bursts = 0;
  const auto converse = [&](int tag) {
    const int other = 1 - test::rank();
    for (int first = 0, stopping = 0; stopping == 0; first += burst, ++bursts) {
      for (int i = first; i < first + burst; ++i) MPI_Send(&i, 1, MPI_INT, other, tag, comm);
      for (int i = first; i < first + burst; ++i) wrong += receive_in_turn(i, tag, comm) != i;
      const int mine = stop;
      MPI_Sendrecv(&mine, 1, MPI_INT, other, tag, &stopping, 1, MPI_INT, other, tag, comm,
                   MPI_STATUS_IGNORE);
      stopping |= mine;
    }
  };
  {
    const std::jthread one(converse, 1);
    const std::jthread two(converse, 2);
    for (int drains = 0; test::allreduce(drains < 15 || bursts < 15, MPI_MAX) != 0; ++drains)
      drain();
    stop = true;
  }
  CHECK(wrong == 0);
  expect_held(0);
}

TEST_CASE("what is not covered fails a drain on every rank, and loses nothing") {
  // Open MPI sets up partitioned communication with collectives of its own on MPI_COMM_WORLD.
  const Comm ranks;
  const auto expect_refusal = [&](const char* words) {
    expect_error(Errc::unsupported, words, [&] { bookmark::drain(ranks); });
  };
  const Comm comm;
  put(1, 0);
  MPI_Request request{};
  if (receiver()) MPI_Ibarrier(comm, &request);
  expect_refusal("rank 1 has 1 open from MPI_Ibarrier");
  if (sender()) MPI_Ibarrier(comm, &request);
  test::wait(request);

  int sum = 1;
  MPI_Allreduce_init(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
  expect_held(1);
  MPI_Start(&request);
  expect_refusal("MPI_Allreduce_init");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(sum == 2);
  expect_held(1);
  MPI_Request_free(&request);

  MPI_Comm copy{};
  MPI_Comm_idup(comm, &copy, &request);
  expect_refusal("MPI_Comm_idup");
  test::wait(request);
  MPI_Comm_free(&copy);

  int part = sender() ? 6 : 0;
  if (sender()) MPI_Psend_init(&part, 1, 1, MPI_INT, 1, 0, comm, MPI_INFO_NULL, &request);
  if (receiver()) MPI_Precv_init(&part, 1, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  expect_refusal("MPI_Psend_init");
  if (sender()) MPI_Pready(0, request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(part == 6);
  MPI_Request_free(&request);

  MPI_Win window{};
  void* memory = nullptr;
  MPI_Win_allocate(64, 1, MPI_INFO_NULL, comm, &memory, &window);
  expect_refusal("MPI_Win_allocate");
  MPI_Win_free(&window);

  MPI_File file{};
  const std::string path = "bookmark-test-" + std::to_string(getpid());
  const int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
  REQUIRE(MPI_File_open(MPI_COMM_SELF, path.c_str(), mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
  MPI_File_iwrite_at(file, 0, &sum, 1, MPI_INT, &request);
  expect_refusal("MPI_File_iwrite_at");
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_close(&file);

  expect_held(1);
  if (receiver()) CHECK(get(0, 0) == 1);
}

TEST_CASE("a drain over some ranks refuses if messages have gone to the others") {
  drain();
  CHECK(bookmark::drain(MPI_COMM_SELF).messages == 0);
  test::barrier();
  put(1, 0);
  if (sender()) {
    expect_error(Errc::unsupported, "rank 1, which takes no part",
                 [] { bookmark::drain(MPI_COMM_SELF); });
  }
  expect_held(1);
  if (receiver()) CHECK(get(0, 0) == 1);
  expect_error(Errc::invalid_argument, "MPI_COMM_NULL", [] { bookmark::drain(MPI_COMM_NULL); });
}

TEST_CASE("held messages that go with their communicator are reported once") {
  Comm comm;
  put(1, 0, comm);
  expect_held(1);
  comm.free();
  expect_error(Errc::mismatch, "rank 1 freed a communicator on which 1 held", [] { drain(); });
  expect_held(0);
}

TEST_CASE("traffic that bypasses the layer is an error, not a hang") {
  const auto hasty_drain = [] { bookmark::drain(MPI_COMM_WORLD, {.patience = 1ms}); };
  int value = 0;
  const auto send_unseen = [&] {
    if (sender()) PMPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (receiver()) get(0, 0);
  };
  const auto receive_unseen = [&] {
    put(0, 0);
    if (receiver()) PMPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
  send_unseen();
  expect_error(Errc::mismatch, "rank 1 has received 1 more messages than rank 0", hasty_drain);
  receive_unseen();
  receive_unseen();
  expect_error(Errc::mismatch, "rank 1 still misses 1 messages, first from rank 0", hasty_drain);
  send_unseen();  // evens the counts, for the cases that follow
  expect_held(0);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // they replace malloc
TEST_CASE("memory does not grow with the messages and communicators that have passed") {
  const auto churn = [] {
    static int sink = 0;
    const int self = test::rank();
    for (int i = 0; i < 5000; ++i) {
      MPI_Comm comm{};
      MPI_Comm_dup(MPI_COMM_SELF, &comm);
      std::array<MPI_Request, 2> requests{};
      MPI_Recv_init(&sink, 1, MPI_INT, MPI_ANY_SOURCE, i, comm, &requests[0]);
      MPI_Start(&requests[0]);
      MPI_Issend(&i, 1, MPI_INT, 0, i, comm, &requests[1]);
      MPI_Comm_free(&comm);
      MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
      MPI_Request_free(&requests[0]);

      MPI_Irecv(&sink, 1, MPI_INT, self, i, MPI_COMM_WORLD, &requests[0]);
      MPI_Request_free(&requests[0]);
      MPI_Send(&i, 1, MPI_INT, self, i, MPI_COMM_WORLD);

      MPI_Message message{};
      MPI_Isendrecv(&i, 1, MPI_INT, self, i, nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                    &requests[0]);
      MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
      MPI_Mprobe(self, i, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
      MPI_Mrecv(&sink, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    }
    const auto heap = mallinfo2();
    return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
  };
  const std::int64_t before = churn();
  CHECK(churn() - before < 5000 * 8);
  expect_held(0);
}
#endif

TEST_CASE("restore brings back what save gave, and refuses all damage") {
  const Comm comm;
  put(1, 1), put(2, 2), put(3, 1, comm);
  MPI_Message message{};
  if (receiver()) MPI_Mprobe(0, 1, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
  expect_held(3);
  const std::vector<std::byte> saved = bookmark::save();
  const auto everyones =
      test::allgather({reinterpret_cast<const char*>(saved.data()), saved.size()});
  const auto restore = [](std::span<const std::byte> bytes) {
    return [bytes] { bookmark::restore(bytes); };
  };

  if (receiver()) {
    CHECK(bookmark::restore(saved).messages == 3);  // the very same ones are not doubled
    int value = 0;
    MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    expect_error(Errc::invalid_argument, "already holds 2", restore(saved));
    CHECK((value == 1 && get(0, 2) == 2 && get(0, 1, comm) == 3));

    for (std::size_t i = 0; i < saved.size(); ++i) {
      expect_error(Errc::invalid_argument, "truncated", restore(std::span(saved).first(i)));
      auto damaged = saved;
      damaged[i] ^= std::byte{1} << (i % 8);
      expect_error(Errc::invalid_argument, "corrupt", restore(damaged));
    }
    auto padded = saved;
    padded.emplace_back();
    expect_error(Errc::invalid_argument, "padded", restore(padded));
    expect_error(Errc::mismatch, "saved by rank 0",
                 restore(std::as_bytes(std::span(everyones[0]))));

    MPI_Request early{};
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &early);
    expect_error(Errc::invalid_argument, "already posted", restore(saved));
    MPI_Cancel(&early);
    MPI_Wait(&early, MPI_STATUS_IGNORE);
    CHECK(bookmark::held().messages == 0);
  }

  CHECK(bookmark::restore(saved).bytes == (receiver() ? 3 * sizeof(int) : 0));
  CHECK(bookmark::save() == saved);
  put(4, 1);
  expect_held(4);
  if (receiver()) {
    for (const int value : {1, 2, 4}) CHECK(get(0, MPI_ANY_TAG) == value);
    CHECK(get(0, 1, comm) == 3);
  }
  expect_held(0);
}

TEST_CASE("restored messages wait for a communicator of their name, and a drain says so") {
  std::vector<std::byte> saved;
  {
    const Comm comm("halo");
    put(1, 0, comm);
    expect_held(1);
    saved = bookmark::save();
    if (receiver()) get(0, 0, comm);
  }
  bookmark::restore(saved);
  const Comm unrelated;
  expect_error(Errc::mismatch, "named \"halo\", which this job has not made", [] { drain(); });
  CHECK(bookmark::save() == saved);
  const Comm comm("halo");
  if (receiver()) CHECK(get(0, 0, comm) == 1);
  expect_held(0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace traffic
