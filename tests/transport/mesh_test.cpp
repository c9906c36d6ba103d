#include "transport/mesh.hpp"

#include "support/mpi.hpp"

#include <doctest/doctest.h>

namespace skipring::transport {
namespace {

struct Senders final : Mesh::Listener {
  void on_frame(int process, wire::Frame) override { heard.push_back(process); }
  void on_link_error(int, const std::string& why) override { FAIL_CHECK(why); }

  std::vector<int> heard;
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
  constexpr int head_tag = 0;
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

}  // namespace
}  // namespace skipring::transport
