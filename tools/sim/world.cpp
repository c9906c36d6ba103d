#include "world.hpp"

#include "process.hpp"

#include <iostream>

namespace skipring::sim {
namespace {

// Timers tick for ever, so a run with them hangs if this many of the longest delays bring no news.
constexpr int patience_in_delays = 400;
constexpr int most_processes_described = 24;

}  // namespace

World::World(const Request& request, bool with_faults, Totals& run_totals)
    : random(request.seed),
      plan(request, with_faults, random),
      audit(plan, agenda, request.trace),
      messages(audit),
      proposals(audit),
      totals(run_totals),
      reactions_left_(plan.reactions) {
  if (request.trace) std::cout << "seed " << request.seed << ": " << plan.describe() << '\n';
}

World::~World() = default;

void World::run() {
  const auto layout = std::make_shared<const protocol::Layout>(
      protocol::Roster::first(plan.node_of, plan.spares), plan.config);
  for (int number = 0; number < std::ssize(plan.node_of); ++number) {
    audit.add_process();
    processes_.push_back(std::make_unique<Process>(*this, number));
  }
  for (const auto& process : processes_) process->start(layout);

  while (agenda.run_next()) {
    if (agenda.now() - audit.last_progress() > patience_in_delays * plan.longest_delay) break;
  }
  check_endings();
  audit.close();
  messages.close();
  proposals.close(totals);
  totals["events"] += agenda.events_run();
  totals["frames"] += frames_;
  totals["messages"] += messages.count();
  totals["runs on " + name_of(layout->route())] += 1;
}

Time World::link_delay(int from, int to) {
  const bool slow = plan.slow_links_salt != 0 &&
                    Random::mix(plan.slow_links_salt + Network::key_of(from, to)) % 4 == 0;
  return random.delay(plan.link_delay * (slow ? Plan::slow_link_factor : 1));
}

void World::transmit(int from, int to, wire::Frame frame) {
  if (to == from || to < 0 || to >= audit.processes()) {
    audit.fail(from, "a frame is sent to process ", to);
  }
  ++frames_;
  Link& link = network_.link(from, to);
  const Time arrival = link.keep_order(agenda.now() + link_delay(from, to));
  process(to).post(arrival - agenda.now(), [this, &link, from, to, frame = std::move(frame)] {
    process(to).node().receive(from, link.land(frame));
  });
}

bool World::is_obstructing(int number, Obstacle obstacle) const {
  return plan.obstructor == number && plan.obstacle == obstacle && awaited_cause_.empty();
}

void World::obstruct(std::string cause, Action action) {
  awaited_cause_ = std::move(cause);
  obstructed_ = std::move(action);
}

void World::stall_reported(const std::string& text) {
  if (!obstructed_ || text.find(awaited_cause_) == std::string::npos) return;
  audit.note(plan.obstructor, "is named: ", text);
  ++totals["stalls traced to their cause"];
  process(plan.obstructor).post({}, std::exchange(obstructed_, {}));
}

void World::check_endings() {
  for (int number = 0; number < audit.processes(); ++number) {
    if (audit.of(number).fate == Fate::running) report_hang();
  }
  for (const auto& process : processes_) process->check_ending();
  if (plan.aborter >= 0) ++totals["runs aborted"];
}

void World::report_hang() {
  std::string text = obstructed_ ? "E5: no stall report says \"" + awaited_cause_ + "\""
                                 : std::string("the run does not end");
  text += "\n  " + plan.describe();
  int described = 0;
  for (int number = 0; number < audit.processes(); ++number) {
    if (audit.of(number).fate != Fate::running || ++described > most_processes_described) continue;
    text += text_of("\n  process ", number, ": ", process(number).describe());
  }
  throw Violation(text);
}

void run_protocols(const Request& request, Totals& totals) { World(request, false, totals).run(); }

}  // namespace skipring::sim
