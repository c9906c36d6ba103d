#include "../../tools/sim/machine.hpp"

#include <doctest/doctest.h>

namespace skipring::sim {
namespace {

using namespace std::chrono_literals;

/// Once started, it broadcasts a number of times, with a pause before each.
struct Ticker final : protocol::Feature {
  explicit Ticker(Machine& its_machine) : machine(its_machine) {}

  const char* name() const override { return "tick"; }
  void on_view(const protocol::ViewChange&) override {}
  void on_messages(const protocol::Delivery&) override { machine.arrived(port().rank()); }
  Time next_deadline() const override { return due; }
  void advance(Time now) override {
    if (now < due) return;
    port().broadcast(wire::copy_of(wire::bytes_of("tick")), false, protocol::from_application);
    due = --ticks_left > 0 ? now + 1ms : protocol::never;
  }

  Machine& machine;
  Time due = protocol::never;
  int ticks_left = 3;
};

TEST_CASE("a feature's timers run in virtual time, and its frames are counted") {
  std::deque<Ticker> tickers;
  Machine machine(Route::skip_ring, 16, 4, [&](Machine& owner, int) {
    return std::vector<protocol::Feature*>{&tickers.emplace_back(owner)};
  });
  machine.post(5, 1ms, [&] { tickers[5].due = machine.now() + 1ms; });

  const Machine::Cost cost = machine.measure();
  CHECK(cost.arrivals == 3 * 15);
  CHECK(cost.frames == 3 * 15);
  CHECK(cost.time / 1ms == 4);
  CHECK(machine.traffic_of(5).frames_received == 0);
  CHECK(machine.traffic_of(6).frames_received == 3);
}

}  // namespace
}  // namespace skipring::sim
