#include "support/mpi.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <numeric>

namespace test {
namespace {

constexpr int first_signal_tag = 20000;

}  // namespace

int rank(MPI_Comm comm) {
  int result = 0;
  MPI_Comm_rank(comm, &result);
  return result;
}

int size(MPI_Comm comm) {
  int result = 0;
  MPI_Comm_size(comm, &result);
  return result;
}

void wait(MPI_Request& request) {
  wait_until([&] {
    int done = 0;
    // Each call advances a collective by one step at most.
    for (int i = 0; i < 4 && !done; ++i) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  });
}

void barrier(MPI_Comm comm) {
  MPI_Request request{};
  MPI_Ibarrier(comm, &request);
  wait(request);
}

std::int64_t allreduce(std::int64_t value, MPI_Op op, MPI_Comm comm) {
  MPI_Request request{};
  MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, op, comm, &request);
  wait(request);
  return value;
}

std::vector<std::int64_t> allgather(std::int64_t value, MPI_Comm comm) {
  std::vector<std::int64_t> all(size(comm));
  MPI_Request request{};
  MPI_Iallgather(&value, 1, MPI_INT64_T, all.data(), 1, MPI_INT64_T, comm, &request);
  wait(request);
  return all;
}

std::vector<std::string> allgather(std::string_view text, MPI_Comm comm) {
  const auto sizes = allgather(std::ssize(text), comm);
  const std::vector<int> counts(sizes.begin(), sizes.end());
  std::vector<int> offsets(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  std::string joined(offsets.back() + counts.back(), '\0');
  MPI_Request request{};
  MPI_Iallgatherv(text.data(), static_cast<int>(text.size()), MPI_CHAR, joined.data(),
                  counts.data(), offsets.data(), MPI_CHAR, comm, &request);
  wait(request);
  std::vector<std::string> all(counts.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = joined.substr(offsets[i], counts[i]);
  return all;
}

bool same_everywhere(std::string_view text, MPI_Comm comm) {
  const auto all = allgather(text, comm);
  return std::all_of(all.begin(), all.end(), [&](const auto& other) { return other == text; });
}

void signal_rank(int to, int tag) {
  MPI_Request request{};
  MPI_Isend(nullptr, 0, MPI_BYTE, to, first_signal_tag + tag, MPI_COMM_WORLD, &request);
  wait(request);
}

void await_signal(int from, int tag) {
  MPI_Request request{};
  MPI_Irecv(nullptr, 0, MPI_BYTE, from, first_signal_tag + tag, MPI_COMM_WORLD, &request);
  wait(request);
}

void require_world_size() {
  const char* expected = std::getenv("TEST_WORLD_SIZE");
  if (expected == nullptr || std::to_string(size()) == expected) return;
  std::cerr << "expected " + std::string(expected) + " ranks, but the world has " +
                   std::to_string(size()) + ": does mpiexec belong to the linked MPI?\n";
  std::_Exit(1);
}

}  // namespace test
