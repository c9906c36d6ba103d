// Counts the nodes of one of the Unbalanced Tree Search benchmark's trees, one job for each.
#include "tree.hpp"

#include <skipring/toolkit.hpp>

#include <iostream>

int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  const auto tree = uts::Tree::named(argc > 1 ? argv[1] : "");
  const bool survive = argc == 3 && argv[2] == std::string_view("survive");
  if (!tree || argc > (survive ? 3 : 2)) {
    std::cerr << "usage: uts T1|T3|T1L|T3L [survive]\n";
    return 2;
  }

  skipring::Service service(MPI_COMM_WORLD, {.survive_failures = survive});
  skipring::WorkPool<uts::Node, long> search(
      service, "uts", [&](const uts::Node& node, auto& pool) {
        pool.add(1);
        tree->for_each_child(node, [&](const uts::Node& child) { pool.spawn(child); });
      });

  const auto start = std::chrono::steady_clock::now();
  const long nodes = search.run({tree->root()});
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  service.shutdown();  // settles who prints
  if (service.rank() == service.view().members.front()) {
    std::cout << nodes << " nodes in " << time.count() << " s\n";
  }
}
