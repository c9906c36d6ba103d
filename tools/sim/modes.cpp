// The modes of the core protocols. Polls take part, so that a feature's traffic is always there.
#include "features/polls.hpp"

namespace skipring::sim {
namespace {

template <Upheaval upheaval>
void run_core(const Request& request, Totals& totals) {
  World world(request, upheaval, totals);
  world.add(std::make_unique<PollScenario>(world));
  world.run();
}

const Mode protocols_mode{"protocols", "messages, proposals and endings under random schedules",
                          run_core<Upheaval::none>};
const Mode resizes_mode{"resizes", "the protocols while ranks join and leave",
                        run_core<Upheaval::resizes>};
const Mode faults_mode{"faults", "the protocols with crashes, stops and false suspicions",
                       run_core<Upheaval::faults>};

}  // namespace
}  // namespace skipring::sim
