// What the bookmark layer adds to the application's own calls. Linked into skipring-bench, it would
// slow every other case's baseline. So a twin of this program measures it: bookmark_layer.cpp.
#include "bench.hpp"

namespace bench {
namespace {

const Case in_twin{.name = "bookmark-layer",
                   .measure = [](Run& run) { run.skip("it runs in skipring-bench-bookmark"); },
                   .part = true};

void launch_twin(Run& run) {
  Setup twin = run.setup();
  twin.program += "-bookmark";
  for (const Row& row : Run(in_twin, twin, 0, starts_jobs).launch(in_twin.name)) run.report(row);
}

const Registered bookmark_part(in_twin);
const Registered bookmark_cost(
    {.name = "bookmark",
     .summary = "the application's own MPI calls under the bookmark layer",
     .measure = launch_twin,
     .ranks = starts_jobs});

}  // namespace
}  // namespace bench
