// Counts the ways to place N queens. Usage: queens N [survive]
#include <skipring/toolkit.hpp>

#include <cstdlib>
#include <iostream>

/// The squares of the next row that the queens so far attack, as bits.
struct Board {
  int row;
  unsigned columns, left, right;
};

int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  char* end = nullptr;
  const long size = argc > 1 ? std::strtol(argv[1], &end, 10) : 0;
  const bool survive = argc == 3 && argv[2] == std::string_view("survive");
  if (size < 1 || size > 27 || *end != '\0' || argc > (survive ? 3 : 2)) {
    std::cerr << "usage: queens N [survive], with N from 1 to 27\n";
    return 2;
  }
  const int n = static_cast<int>(size);

  skipring::Service service(MPI_COMM_WORLD, {.survive_failures = survive});
  skipring::WorkPool<Board, long> search(service, "queens", [n](Board board, auto& pool) {
    if (board.row == n) pool.add(1);
    unsigned free = ~(board.columns | board.left | board.right) & ((1U << n) - 1);
    for (; free != 0; free &= free - 1) {
      const unsigned queen = free & -free;
      pool.spawn({board.row + 1, board.columns | queen, (board.left | queen) << 1U,
                  (board.right | queen) >> 1U});
    }
  });
  const long solutions = search.run({Board{}});
  service.shutdown();  // settles who prints
  if (service.rank() == service.view().members.front()) std::cout << solutions << " solutions\n";
}
