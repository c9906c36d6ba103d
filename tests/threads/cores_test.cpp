#include "threads/cores.hpp"

#include <skipring/skipring.hpp>

#include "support/mpi.hpp"
#include "threads/scheduling.hpp"

#include <doctest/doctest.h>

#include <vector>

namespace skipring::threads {
namespace {

cpu_set_t cores_from(int first, int count) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int core = first; core < first + count; ++core) CPU_SET(core, &cores);
  return cores;
}

Crowding crowding_of_first(const std::vector<cpu_set_t>& node) {
  return crowding_of(node.front(), node);
}

bool unshared_when_bound_to(int core) {
  const cpu_set_t cores = cores_from(core, 1);
  REQUIRE(sched_setaffinity(0, sizeof cores, &cores) == 0);
  const Service service(MPI_COMM_WORLD);
  return home::is_unshared();
}

TEST_CASE("cores are shared where the masks leave too few of them") {
  const cpu_set_t socket = cores_from(0, 2);
  const cpu_set_t other_socket = cores_from(2, 2);
  const cpu_set_t machine = cores_from(0, 64);
  const cpu_set_t first = cores_from(0, 1);

  CHECK(!crowding_of_first({socket, socket}).shared);
  CHECK(crowding_of_first({socket, socket, socket}).shared);
  CHECK(!crowding_of_first({first, cores_from(1, 1), cores_from(2, 1)}).shared);
  CHECK(!crowding_of_first({first, machine, machine}).shared);
  CHECK(crowding_of_first({first, first, machine}).shared);
  CHECK(crowding_of_first({first, socket, socket}).shared);

  const Crowding apart =
      crowding_of_first({socket, socket, other_socket, other_socket, other_socket});
  CHECK(apart.rivals == 2);
  CHECK(!apart.shared);
}

TEST_CASE("ranks that are bound to a core each share none, and those bound to the same one do") {
  const cpu_set_t before = own_cores();
  std::vector<int> allowed;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &before)) allowed.push_back(core);
  }
  // In this order, because a process remembers the worst that it has seen.
  if (std::ssize(allowed) >= test::size()) CHECK(unshared_when_bound_to(allowed[test::rank()]));
  CHECK(!unshared_when_bound_to(allowed.front()));
  sched_setaffinity(0, sizeof before, &before);
}

}  // namespace
}  // namespace skipring::threads
