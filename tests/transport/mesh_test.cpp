#include "transport/mesh.hpp"

#include "support/mpi.hpp"

#include <doctest/doctest.h>

#include <numeric>

namespace {
bool sends_fail = false;
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return sends_fail ? MPI_ERR_OTHER : PMPI_Isend(data, count, type, to, tag, comm, request);
}

namespace skipring::transport {
namespace {

constexpr int head_tag = 0;

struct Senders final : Mesh::Listener {
  void on_frame(int process, wire::Frame) override { heard.push_back(process); }
  void on_link_error(int, const std::string&) override { ++link_errors; }

  std::vector<int> heard;
  int link_errors = 0;
};

wire::Slice empty_frame() {
  wire::Writer head;
  wire::open_frame(head);
  return wire::seal_frame(head, 0);
}

TEST_CASE("a frame whose sender died before announcing it hides no other frame") {
  Mesh mesh(Communicator::duplicate(MPI_COMM_WORLD), 0);
  const MPI_Comm comm = mesh.communicator().get();
  const wire::Slice head = empty_frame();
  Senders senders;
  const auto poll_until = [&](const std::function<bool()>& done) {
    test::wait_until([&] {
      mesh.poll(senders);
      return done();
    });
  };

  if (test::rank() == 0) {
    // Rank 1's frame is there first, and so uses up the announcement of rank 2's.
    await_message(comm, 1, head_tag, [] { return false; });
    test::signal_rank(2);
    poll_until([&] { return !senders.heard.empty(); });
    mesh.forget(1);
    poll_until([&] { return senders.heard.size() == 2; });
    CHECK(senders.heard == std::vector{1, 2});
  } else if (test::rank() == 1) {
    MPI_Send(head.bytes().data(), static_cast<int>(head.size()), MPI_BYTE, 0, head_tag, comm);
  } else {
    test::await_signal(0);
    mesh.send(0, {head});
    poll_until([&] { return mesh.need() != Need::attention; });
  }
  test::barrier();
}

TEST_CASE("a roll call that was given up leaves nothing for a later communicator") {
  std::vector<int> ranks(test::size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<MPI_Comm> kept;
  for (const bool is_given_up : {true, false, true, false}) {
    Mesh mesh(Communicator::duplicate(MPI_COMM_WORLD), 0);
    if (is_given_up) kept.push_back(mesh.communicator().get());
    if (test::rank() == 0 || !is_given_up) {
      const auto gives_up = [&](bool) { return is_given_up; };
      CHECK(mesh.call_roll(ranks, Mesh::roll_tag(0), gives_up) == !is_given_up);
    }
    Senders senders;
    mesh.close();
    test::wait_until([&] {
      mesh.poll(senders);
      return mesh.closed();
    });
  }
  for (MPI_Comm& comm : kept) {  // each is still there, with the caller's refusal
    if (test::rank() != 0) {
      MPI_Recv(nullptr, 0, MPI_BYTE, 0, Mesh::roll_tag(0), comm, MPI_STATUS_IGNORE);
    }
    CHECK(MPI_Comm_free(&comm) == MPI_SUCCESS);
  }
}

TEST_CASE("a process that does not work, such as a spare, is no rival for a core") {
  const Mesh mesh(Communicator::duplicate(MPI_COMM_WORLD), 0);
  const threads::Crowding alone = mesh.crowding([](int rank) { return rank == test::rank(); });
  CHECK(alone.rivals == 1);
  CHECK(!alone.shared);
  CHECK(mesh.crowding([](int) { return true; }).rivals == test::size());
}

TEST_CASE("a frame that has arrived is read although a send to its sender fails") {
  Mesh mesh(Communicator::duplicate(MPI_COMM_WORLD), test::rank());
  Senders senders;
  if (test::rank() == 0) {
    await_message(mesh.communicator().get(), 1, head_tag, [] { return false; });
    sends_fail = true;
    mesh.send(1, {empty_frame()});
    sends_fail = false;
    mesh.poll(senders);
    CHECK(senders.heard == std::vector{1});
    CHECK(senders.link_errors == 1);
  } else if (test::rank() == 1) {
    mesh.send(0, {empty_frame()});
    test::wait_until([&] {
      mesh.poll(senders);
      return mesh.need() != Need::attention;
    });
  }
  test::barrier();
}

}  // namespace
}  // namespace skipring::transport
