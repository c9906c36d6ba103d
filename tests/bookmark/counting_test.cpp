// The counts stay right in the unusual ways that a message can begin and end. Needs 2 ranks.
#include "bookmark/traffic.hpp"

#include <array>

namespace traffic {
namespace {

TEST_SUITE_BEGIN("pair");

TEST_CASE("a cancelled receive takes no message, unless it already has one") {
  int value = -1;
  const auto cancel = [&](MPI_Request& request) {
    MPI_Status status;
    int cancelled = 0;
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled != 0;
  };
  MPI_Request request{};
  MPI_Request left_open = MPI_REQUEST_NULL;
  if (receiver()) {
    MPI_Irecv(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    CHECK(cancel(request));
    MPI_Irecv(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
    MPI_Irecv(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &left_open);
    MPI_Cancel(&left_open);
  }
  test::barrier();
  put(7, 1);
  expect_held(1);
  MPI_Wait(&left_open, MPI_STATUS_IGNORE);
  if (receiver()) {
    MPI_Irecv(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    CHECK(!cancel(request));
    CHECK(value == 7);
  }
  expect_held(0);
}

TEST_CASE("a send that is being cancelled is held exactly if the cancellation fails") {
  const int value = 5;
  MPI_Request request = MPI_REQUEST_NULL;
  if (sender()) {
    MPI_Issend(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
  }
  const bookmark::Held held = drain();
  MPI_Status status;
  MPI_Wait(&request, &status);
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(test::allreduce(cancelled + static_cast<int>(held.messages)) == 1);
  if (held.messages == 1) CHECK(get(0, 0) == value);
  expect_held(0);
}

TEST_CASE("freed requests still count") {
  const std::vector<int> data = counting(many);
  std::vector<int> got(many);
  int small = 0;
  MPI_Request request{};
  if (receiver()) {
    MPI_Irecv(got.data(), many, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    CHECK(request == MPI_REQUEST_NULL);
    MPI_Recv_init(&small, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    MPI_Request_free(&request);
  }
  test::barrier();
  if (sender()) {
    MPI_Issend(data.data(), many, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
  }
  put(1, 1), put(2, 1);
  expect_held(1);
  if (receiver()) {
    CHECK((got == data && small == 1));
    MPI_Recv_init(&small, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    MPI_Start(&request);
    MPI_Request_free(&request);
    CHECK(small == 2);
  }
  expect_held(0);
}

TEST_CASE("MPI_PROC_NULL is no peer, and a rank is its own") {
  int value = test::rank();
  MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  std::array<MPI_Request, 4> requests{};
  MPI_Isend(&value, 1, MPI_INT, test::rank(), 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Issend(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
  MPI_Isend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Irecv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[3]);
  CHECK(drain().messages == 2);
  MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
  MPI_Status status;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                       &status);
  expect_status(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  MPI_Message message{};
  MPI_Mprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message, &status);
  CHECK(message == MPI_MESSAGE_NO_PROC);
  MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
  CHECK(get(test::rank(), 0) == value);
  CHECK(get(0, 0, MPI_COMM_SELF) == value);
  expect_held(0);
}

TEST_CASE("the receive of an exchange takes a held message, and its send is counted") {
  using Exchange = std::function<void(int& value, MPI_Status& status)>;
  int out = 0;
  MPI_Request request{};
  const std::vector<Exchange> exchanges{
      [&](int& value, MPI_Status& status) {
        MPI_Sendrecv(&(out = value), 1, MPI_INT, 0, 2, &value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD,
                     &status);
      },
      [&](int& value, MPI_Status& status) {
        MPI_Sendrecv_replace(&value, 1, MPI_INT, 0, 2, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &status);
      },
      [&](int& value, MPI_Status& status) {
        MPI_Isendrecv(&(out = value), 1, MPI_INT, 0, 2, &value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD,
                      &request);
        MPI_Wait(&request, &status);
      },
      [&](int& value, MPI_Status& status) {
        MPI_Isendrecv_replace(&value, 1, MPI_INT, 0, 2, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, &status);
      },
#if MPI_VERSION >= 4
      [&](int& value, MPI_Status& status) {
        MPI_Send_c(&value, 1, MPI_INT, 0, 2, MPI_COMM_WORLD);
        MPI_Recv_c(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &status);
      },
#endif
  };
  for (const Exchange& exchange : exchanges) {
    for (const bool held : {true, false}) {
      put(10, 1);
      if (held) expect_held(1);
      if (receiver()) {
        int value = 20;
        MPI_Status status;
        exchange(value, status);
        CHECK(value == 10);
        expect_status(status, 0, 1, 1);
      }
      CHECK(drain().messages == (sender() ? 1 : 0));
      if (sender()) CHECK(get(1, 2) == 20);
    }
  }
}

TEST_CASE("ranks are those of the message's communicator") {
  MPI_Comm reversed{};
  MPI_Comm alone{};
  MPI_Comm between{};
  MPI_Comm_split(MPI_COMM_WORLD, 0, -test::rank(), &reversed);
  MPI_Comm_split(MPI_COMM_WORLD, test::rank(), 0, &alone);
  MPI_Intercomm_create(alone, 0, MPI_COMM_WORLD, 1 - test::rank(), 0, &between);
  int value = 3;
  if (sender()) MPI_Send(&value, 1, MPI_INT, 0, 0, reversed);
  if (sender()) MPI_Send(&value, 1, MPI_INT, 0, 0, between);
  expect_held(2);
  if (receiver()) {
    MPI_Status status;
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, reversed, &status);
    expect_status(status, 1, 0, 1);
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, between, &status);
    expect_status(status, 0, 0, 1);
  }
  expect_error(Errc::invalid_argument, "intercommunicator", [&] { bookmark::drain(between); });
  for (MPI_Comm* comm : {&reversed, &alone, &between}) MPI_Comm_free(comm);
  expect_held(0);
}

TEST_CASE("messages outlive their communicator, as they do in MPI") {
  Comm comm;
  std::array<int, 2> values{};
  std::array<MPI_Request, 2> requests{};
  if (receiver()) {
    MPI_Irecv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[0]);
    MPI_Recv_init(&values[1], 1, MPI_INT, 0, 0, comm, &requests[1]);
  }
  put(1, 0, comm), put(2, 0, comm);
  comm.free();
  expect_held(1);
  const Comm successor;
  int found = 1;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, successor, &found, MPI_STATUS_IGNORE);
  CHECK(found == 0);
  if (receiver()) {
    MPI_Start(&requests[1]);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    CHECK(values == std::array{1, 2});
    MPI_Request_free(&requests[1]);
  }
  expect_held(0);
}

TEST_SUITE_END();

TEST_CASE("a message of more than 2 GiB is held" * doctest::test_suite("huge")) {
  constexpr int block_bytes = 1 << 20;
  constexpr int blocks = 2049;
  // The sender repeats one block, so only the receiver needs the memory.
  MPI_Datatype repeated{};
  MPI_Datatype block{};
  MPI_Type_vector(blocks, block_bytes, 0, MPI_BYTE, &repeated);
  MPI_Type_contiguous(block_bytes, MPI_BYTE, &block);
  MPI_Type_commit(&repeated);
  MPI_Type_commit(&block);
  const std::vector<int> data = counting(block_bytes / sizeof(int));
  MPI_Request request = MPI_REQUEST_NULL;
  if (sender()) MPI_Isend(data.data(), 1, repeated, 1, 0, MPI_COMM_WORLD, &request);
  const std::size_t bytes = std::size_t{blocks} * block_bytes;
  CHECK(drain().bytes == (receiver() ? bytes : 0));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (receiver()) {
    std::vector<int> got(bytes / sizeof(int));
    MPI_Status status;
    MPI_Recv(got.data(), blocks, block, 0, 0, MPI_COMM_WORLD, &status);
    expect_status(status, 0, 0, static_cast<int>(got.size()));
    CHECK(std::equal(data.rbegin(), data.rend(), got.rbegin()));
  }
  MPI_Type_free(&repeated);
  MPI_Type_free(&block);
}

}  // namespace
}  // namespace traffic
