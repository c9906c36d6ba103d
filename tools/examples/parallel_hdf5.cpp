// Ranks create HDF5 objects on their own, whenever they like; see shared_file.hpp for how.
//
//   mpiexec -n 4 parallel-hdf5 FILE [COUNT]
//
// Rank r makes the group /rank-r with COUNT + r datasets, each with an attribute. All ranks also
// race for the groups /prize-0 to /prize-9, and the winner of each puts a dataset into it.

#include "shared_file.hpp"

#include <array>
#include <charconv>
#include <chrono>
#include <iostream>
#include <vector>

namespace {

constexpr int prizes = 10;

/// Waits for each creation before the next, as a plain HDF5 program does.
void write_own_objects(SharedFile& file, int rank, int count) {
  const auto expect = [](const SharedFile::Result& result) {
    if (!result.get().approved()) throw std::runtime_error("a name of this rank's own was taken");
  };
  const std::string group = "/rank-" + std::to_string(rank);
  expect(file.create_group(group));
  for (int i = 0; i < count + rank; ++i) {
    const std::string path = group + "/data-" + std::to_string(i);
    expect(file.create_dataset(path, std::array<std::int64_t, 3>{rank, i, rank + i}));
    expect(file.create_attribute(path, "index", i));
  }
}

void race_for_prizes(SharedFile& file, int rank) {
  for (int i = 0; i < prizes; ++i) {
    const std::string group = "/prize-" + std::to_string(i);
    if (!file.create_group(group).get().approved()) continue;
    file.create_dataset(group + "/won-by-" + std::to_string(rank), std::array<std::int64_t, 1>{i});
  }
}

bool parse_count(std::string_view text, int& count) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  return error == std::errc() && end == text.data() + text.size() && count >= 0 &&
         count <= 1'000'000;
}

}  // namespace

int main(int argc, char** argv) {
  int count = 500;
  if (argc < 2 || argc > 3 || (argc == 3 && !parse_count(argv[2], count))) {
    std::cerr << "usage: parallel-hdf5 FILE [COUNT], with a COUNT from 0 to 1000000\n";
    return 2;
  }
  const skipring::Environment mpi(argc, argv);
  try {
    SharedFile file(MPI_COMM_WORLD, argv[1]);
    const int rank = file.service().rank();

    const auto start = std::chrono::steady_clock::now();
    race_for_prizes(file, rank);
    write_own_objects(file, rank, count);
    file.service().shutdown();
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

    if (rank != 0) return 0;
    const auto rate = static_cast<long>(static_cast<double>(file.objects()) / seconds.count());
    std::cout << file.objects() << " objects in " << seconds.count() << " s: " << rate
              << " operations per second\n";
  } catch (const std::exception& error) {
    std::cerr << std::string("parallel-hdf5: ") + error.what() + "\n";
    return 1;
  }
}
