// After a drain, MPI behaves as if there had been none. Needs 2 ranks.
#include "bookmark/traffic.hpp"

#include <array>

namespace traffic {
namespace {

TEST_SUITE_BEGIN("pair");

TEST_CASE("a drain holds what was sent in every mode, and lets each send complete") {
  std::vector<char> room(3 * (many * sizeof(int) + MPI_BSEND_OVERHEAD));
  MPI_Buffer_attach(room.data(), static_cast<int>(room.size()));
  const std::vector<int> data = counting(many);
  std::array<MPI_Request, 6> sends;
  sends.fill(MPI_REQUEST_NULL);
  if (sender()) {
    MPI_Isend(data.data(), many, MPI_INT, 1, 0, MPI_COMM_WORLD, &sends[0]);
    MPI_Issend(data.data(), many, MPI_INT, 1, 1, MPI_COMM_WORLD, &sends[1]);
    MPI_Ibsend(data.data(), many, MPI_INT, 1, 2, MPI_COMM_WORLD, &sends[2]);
    MPI_Send_init(data.data(), many, MPI_INT, 1, 3, MPI_COMM_WORLD, &sends[3]);
    MPI_Ssend_init(data.data(), many, MPI_INT, 1, 4, MPI_COMM_WORLD, &sends[4]);
    MPI_Bsend_init(data.data(), many, MPI_INT, 1, 5, MPI_COMM_WORLD, &sends[5]);
    MPI_Startall(3, &sends[3]);
    MPI_Bsend(data.data(), many, MPI_INT, 1, 6, MPI_COMM_WORLD);
    MPI_Send(nullptr, 0, MPI_INT, 1, 7, MPI_COMM_WORLD);
  }
  const auto expected = receiver() ? bookmark::Held{8, 7 * sizeof(int) * many} : bookmark::Held{};
  CHECK(drain() == expected);
  MPI_Waitall(6, sends.data(), MPI_STATUSES_IGNORE);
  void* detached = nullptr;
  int detached_bytes = 0;
  MPI_Buffer_detach(&detached, &detached_bytes);
  CHECK(drain() == expected);  // and nothing has been received so far

  for (int tag = 0; receiver() && tag < 8; ++tag) {
    std::vector<int> got(many);
    MPI_Status status;
    MPI_Recv(got.data(), many, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    expect_status(status, 0, tag, tag < 7 ? many : 0);
    CHECK((tag == 7 || got == data));
  }
  for (int i = 3; sender() && i < 6; ++i) MPI_Request_free(&sends[i]);
  expect_held(0);
}

TEST_CASE("posted receives complete into their own buffers") {
  std::vector<int> got(many);
  std::array<int, 3> small{};
  std::array<MPI_Request, 4> requests;
  requests.fill(MPI_REQUEST_NULL);
  if (receiver()) {
    MPI_Irecv(got.data(), many, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[0]);
    for (int i = 0; i < 3; ++i)
      MPI_Irecv(&small[i], 1, MPI_INT, 0, 2 + i, MPI_COMM_WORLD, &requests[1 + i]);
  }
  test::barrier();
  const std::vector<int> data = counting(many);
  if (sender()) {
    MPI_Irsend(data.data(), many, MPI_INT, 1, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Rsend(&data[2], 1, MPI_INT, 1, 2, MPI_COMM_WORLD);
    MPI_Rsend_init(&data[3], 1, MPI_INT, 1, 3, MPI_COMM_WORLD, &requests[1]);
    MPI_Start(&requests[1]);
  }
  expect_held(0);
  if (receiver()) CHECK((got == data && small == std::array{2, 3, 0}));
  expect_held(0);
  put(4, 4);  // for the receive that has stayed open through both drains
  std::array<MPI_Status, 4> statuses;
  MPI_Waitall(4, requests.data(), statuses.data());
  if (receiver()) expect_status(statuses[0], 0, 1, many);
  if (receiver()) CHECK(small[2] == 4);
  if (sender()) MPI_Request_free(&requests[1]);
  expect_held(0);
}

TEST_CASE("held messages come first, in order, and only to patterns that match") {
  const Comm other;
  put(10, 1), put(20, 2), put(11, 1), put(99, 1, other);
  expect_held(4);
  put(21, 2);
  expect_held(5);
  put(12, 1), put(30, 3);
  if (receiver()) {
    CHECK(get(0, 3) == 30);
    CHECK(get(MPI_ANY_SOURCE, 2) == 20);
    int found = 1;
    MPI_Iprobe(1, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(found == 0);
    for (const int value : {10, 11, 21, 12}) CHECK(get(0, MPI_ANY_TAG) == value);
    CHECK(get(0, 1, other) == 99);
  }
  expect_held(0);
}

/// Completes one request in the way numbered `form`, beside a null one.
int complete(int form, MPI_Request& request, MPI_Status& status) {
  std::array<MPI_Request, 2> both{MPI_REQUEST_NULL, request};
  std::array<MPI_Status, 2> statuses{};
  std::array<int, 2> indices{1, 1};
  int done = 0;
  int code = MPI_SUCCESS;
  while (done == 0 && code == MPI_SUCCESS) {
    done = 1;
    if (form == 0) code = MPI_Wait(&both[1], &statuses[0]);
    if (form == 1) code = MPI_Test(&both[1], &done, &statuses[0]);
    if (form == 2) code = MPI_Waitany(2, both.data(), &indices[0], &statuses[0]);
    if (form == 3) code = MPI_Testany(2, both.data(), &indices[0], &done, &statuses[0]);
    if (form == 4) code = MPI_Waitsome(2, both.data(), &done, indices.data(), statuses.data());
    if (form == 5) code = MPI_Testsome(2, both.data(), &done, indices.data(), statuses.data());
    if (form == 6) code = MPI_Waitall(2, both.data(), statuses.data());
    if (form == 7) code = MPI_Testall(2, both.data(), &done, statuses.data());
  }
  CHECK((done == 1 && indices[0] == 1));
  request = both[1];
  status = statuses[form >= 6 ? 1 : 0];
  if (form < 4 || code == MPI_SUCCESS) return code;
  CHECK(error_class(code) == MPI_ERR_IN_STATUS);
  return status.MPI_ERROR;
}
constexpr int forms = 8;

TEST_CASE("every form of wait and test works on held and on fresh messages") {
  int value = -1;
  MPI_Request persistent = MPI_REQUEST_NULL;
  MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &persistent);
  const MPI_Request original = persistent;
  for (const bool held : {true, false, true}) {
    for (int i = 0; i < 2 * forms; ++i) put(100 + i, i);
    if (held) expect_held(2 * forms);
    for (int i = 0; receiver() && i < 2 * forms; ++i) {
      MPI_Request request = persistent;
      if (i < forms) {
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
      } else {
        MPI_Start(&request);
      }
      MPI_Status status;
      if (held) {
        int done = 0;
        MPI_Request_get_status(request, &done, &status);
        CHECK(done != 0);
        expect_status(status, 0, i, 1);
      }
      CHECK(complete(i % forms, request, status) == MPI_SUCCESS);
      expect_status(status, 0, i, 1);
      CHECK(value == 100 + i);
      CHECK(request == (i < forms ? MPI_REQUEST_NULL : original));
    }
    expect_held(0);
  }
  MPI_Request_free(&persistent);
}

TEST_CASE("a failed test of all leaves a served receive to be completed later") {
  put(1, 1);
  expect_held(1);
  std::array<int, 2> values{};
  std::array<MPI_Request, 2> requests{};
  if (receiver()) {
    MPI_Recv_init(&values[0], 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Start(&requests[0]);
    MPI_Irecv(&values[1], 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &requests[1]);
    const auto before = requests;
    int done = 1;
    MPI_Testall(2, requests.data(), &done, MPI_STATUSES_IGNORE);
    CHECK((done == 0 && requests == before));
  }
  expect_held(0);
  put(2, 2);
  if (receiver()) {
    std::array<MPI_Status, 2> statuses;
#if MPI_VERSION >= 5
    for (int done = 0; done == 0;)
      MPI_Request_get_status_all(2, requests.data(), &done, statuses.data());
    expect_status(statuses[0], 0, 1, 1);
#endif
    MPI_Waitall(2, requests.data(), statuses.data());
    for (const int i : {0, 1}) expect_status(statuses[i], 0, i + 1, 1);
    CHECK(values == std::array{1, 2});
    MPI_Request_free(&requests[0]);
  }
  expect_held(0);
}

int handler_calls = 0;
void count_call(MPI_Comm*, int*, ...) { ++handler_calls; }

TEST_CASE("a held message that is too long is a truncation error of its communicator") {
  const Comm comm;
  MPI_Errhandler handler{};
  MPI_Comm_create_errhandler(count_call, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
  const std::vector<int> data = counting(4, 1);
  for (int i = 0; sender() && i < forms + 2; ++i) MPI_Send(data.data(), 4, MPI_INT, 1, i, comm);
  expect_held(forms + 2);
  for (int i = 0; receiver() && i < forms + 2; ++i) {
    std::array<int, 4> got{};
    MPI_Status status;
    int code = MPI_SUCCESS;
    if (i < forms) {
      MPI_Request request{};
      CHECK(MPI_Irecv(got.data(), 2, MPI_INT, 0, i, comm, &request) == MPI_SUCCESS);
      code = complete(i, request, status);
    } else if (i == forms) {
      code = MPI_Recv(got.data(), 2, MPI_INT, 0, i, comm, &status);
    } else {
      MPI_Message message{};
      MPI_Mprobe(0, i, comm, &message, &status);
      code = MPI_Mrecv(got.data(), 2, MPI_INT, &message, &status);
    }
    CHECK(error_class(code) == MPI_ERR_TRUNCATE);
    CHECK((status.MPI_SOURCE == 0 && status.MPI_TAG == i));
    CHECK(got == std::array{1, 2, 0, 0});
    CHECK(handler_calls == i + 1);
  }
  expect_held(0);
}

TEST_CASE("messages that MPI itself truncates are counted, and refused calls are not") {
  const Comm comm;
  // MPICH raises the errors of MPI_Request_get_status on one of these, by its version.
  const std::array<MPI_Comm, 2> predefined{MPI_COMM_WORLD, MPI_COMM_SELF};
  for (MPI_Comm each : predefined) MPI_Comm_set_errhandler(each, MPI_ERRORS_RETURN);
  std::vector<int> data = counting(4);
  MPI_Request request{};
  if (receiver()) MPI_Irecv(data.data(), 2, MPI_INT, MPI_ANY_SOURCE, 2, comm, &request);
  test::barrier();
  if (sender()) {
    for (const int tag : {1, 2, 3}) MPI_Send(data.data(), 4, MPI_INT, 1, tag, comm);
    CHECK(MPI_Send(data.data(), -1, MPI_INT, 1, 0, comm) != MPI_SUCCESS);
    CHECK(MPI_Isend(data.data(), 1, MPI_INT, 1, -7, comm, &request) != MPI_SUCCESS);
    CHECK(MPI_Send(data.data(), 1, MPI_INT, 77, 0, comm) != MPI_SUCCESS);
    CHECK(MPI_Sendrecv(data.data(), 1, MPI_INT, 1, 0, &data[1], -1, MPI_INT, 1, 0, comm,
                       MPI_STATUS_IGNORE) != MPI_SUCCESS);
  } else {
    CHECK(MPI_Recv(data.data(), -1, MPI_INT, 0, 1, comm, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    const int code = MPI_Recv(data.data(), 2, MPI_INT, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE);
    CHECK(error_class(code) == MPI_ERR_TRUNCATE);
  }
  expect_held(1);
  if (receiver()) {
    CHECK(error_class(MPI_Wait(&request, MPI_STATUS_IGNORE)) == MPI_ERR_TRUNCATE);
    CHECK(MPI_Recv(data.data(), -1, MPI_INT, 0, 3, comm, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    CHECK(MPI_Sendrecv_replace(data.data(), 4, MPI_INT, 0, -7, 0, 3, comm, MPI_STATUS_IGNORE) !=
          MPI_SUCCESS);
    CHECK(MPI_Recv(nullptr, 4, MPI_INT, 0, 3, comm, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    CHECK(MPI_Recv(data.data(), 4, MPI_INT, 0, 3, comm, MPI_STATUS_IGNORE) == MPI_SUCCESS);
  }
  expect_held(0);
  for (MPI_Comm each : predefined) MPI_Comm_set_errhandler(each, MPI_ERRORS_ARE_FATAL);
}

TEST_CASE("derived datatypes may differ between the ends, be filled in part, and be freed early") {
  MPI_Datatype every_other{};
  MPI_Datatype every_third{};
  MPI_Type_vector(5, 1, 2, MPI_INT, &every_other);
  MPI_Type_vector(3, 1, 3, MPI_INT, &every_third);
  MPI_Type_commit(&every_other);
  MPI_Type_commit(&every_third);
  const std::vector<int> data = counting(10, 1);
  for (int i = 0; sender() && i < 2; ++i)
    MPI_Send(data.data(), 1, every_other, 1, 0, MPI_COMM_WORLD);
  CHECK(drain().bytes == (receiver() ? 10 * sizeof(int) : 0));

  const std::vector<int> expected{1, 0, 0, 3, 0, 0, 5, 7, 0, 0, 9, 0, 0, 0};
  std::vector<int> got(expected.size());
  MPI_Request request{};
  MPI_Recv_init(got.data(), 2, every_third, 0, 0, MPI_COMM_WORLD, &request);
  if (receiver()) {
    std::array<MPI_Status, 2> statuses;
    MPI_Probe(0, 0, MPI_COMM_WORLD, &statuses[0]);
    MPI_Recv(got.data(), 2, every_third, 0, 0, MPI_COMM_WORLD, &statuses[1]);
    CHECK(got == expected);
    for (const MPI_Status& status : statuses) {
      int count = 0;
      MPI_Get_count(&status, every_third, &count);
      CHECK(count == MPI_UNDEFINED);
      MPI_Get_elements(&status, every_third, &count);
      CHECK(count == 5);
      MPI_Get_count(&status, every_other, &count);
      CHECK(count == 1);
    }
  }
  MPI_Type_free(&every_other);
  MPI_Type_free(&every_third);
  if (receiver()) {
    std::fill(got.begin(), got.end(), 0);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(got == expected);
  }
  MPI_Request_free(&request);
  expect_held(0);
}

TEST_CASE("probes see held messages, and a matched probe sets its message aside") {
  put(1, 5), put(2, 5), put(3, 6);
  expect_held(3);
  if (receiver()) {
    MPI_Status status;
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, &found, &status);
    CHECK(found != 0);
    expect_status(status, 0, 6, 1);
    MPI_Message message{};
    MPI_Improbe(0, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &message, &status);
    expect_status(status, 0, 5, 1);
    CHECK(get(0, 5) == 2);
    int value = 0;
    MPI_Request request{};
    MPI_Imrecv(&value, 1, MPI_INT, &message, &request);
    MPI_Wait(&request, &status);
    expect_status(status, 0, 5, 1);
    CHECK((value == 1 && message == MPI_MESSAGE_NULL));
    CHECK(get(0, 6) == 3);
  }
  expect_held(0);
}

TEST_CASE("a drain fetches a message that was matched and not yet received") {
  const std::vector<int> data = counting(many);
  std::array<std::vector<int>, 2> got{std::vector<int>(many), std::vector<int>(many)};
  std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  std::array<MPI_Message, 2> messages{};
  for (const int i : {0, 1}) {
    if (sender()) MPI_Issend(data.data(), many, MPI_INT, 1, i, MPI_COMM_WORLD, &requests[i]);
    if (receiver()) MPI_Mprobe(0, i, MPI_COMM_WORLD, &messages[i], MPI_STATUS_IGNORE);
  }
  if (receiver()) MPI_Imrecv(got[1].data(), many, MPI_INT, &messages[1], &requests[1]);
  expect_held(1);
  if (receiver()) CHECK(got[1] == data);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  expect_held(1);
  if (receiver()) {
    MPI_Status status;
    MPI_Mrecv(got[0].data(), many, MPI_INT, &messages[0], &status);
    expect_status(status, 0, 0, many);
    CHECK(got[0] == data);
  }
  expect_held(0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace traffic
