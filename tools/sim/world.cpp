#include "world.hpp"

#include "process.hpp"

#include <iostream>

namespace skipring::sim {
namespace {

// Timers tick for ever, so a run with them hangs if this many of the longest delays bring no news.
constexpr int patience_in_delays = 400;
constexpr int most_processes_described = 24;

}  // namespace

World::World(const Request& request, Upheaval upheaval, Totals& run_totals)
    : random(request.seed),
      plan(request, upheaval, random),
      audit(plan, agenda, request.trace),
      messages(audit),
      proposals(audit),
      views(audit),
      totals(run_totals),
      faults(*this),
      spawner(*this),
      seed_(request.seed) {}

World::~World() = default;

void World::add(std::unique_ptr<Scenario> scenario) {
  scenario->adapt(plan);
  plan.add_meetings(static_cast<int>(scenarios_.size()), scenario->meetings(), random);
  scenarios_.push_back(std::move(scenario));
}

std::vector<std::unique_ptr<Actor>> World::actors_for(int process) {
  std::vector<std::unique_ptr<Actor>> actors;
  actors.reserve(scenarios_.size());
  for (const auto& scenario : scenarios_) actors.push_back(scenario->actor_for(process));
  return actors;
}

std::size_t World::payload_size() {
  const std::size_t size = random.below((random.one_in(3) ? plan.largest_payload_bytes : 8) + 1);
  // Where a receiver may join in mid-stream, each message must say which it is.
  return plan.views_change() ? std::max(size, sizeof(std::uint32_t)) : size;
}

Process& World::add_process() {
  audit.add_process();
  return *processes_.emplace_back(std::make_unique<Process>(*this, audit.processes() - 1));
}

void World::run() {
  if (audit.traces()) std::cout << "seed " << seed_ << ": " << plan.describe() << '\n';
  reactions_left_ = plan.reactions;
  resizes_left_ = plan.resizes;
  faults.draw();
  const auto layout = std::make_shared<const protocol::Layout>(
      protocol::Roster::first(plan.node_of, plan.spares), plan.config);
  while (processes_.size() < plan.node_of.size()) add_process();
  for (const auto& process : processes_) process->start(layout);

  while (agenda.run_next()) {
    if (agenda.now() - audit.last_progress() > patience_in_delays * plan.longest_delay) break;
  }
  check_endings();
  if (!aborted) {
    audit.close();
    views.close(totals);
    messages.close();
    proposals.close(totals);
    for (const auto& scenario : scenarios_) scenario->close(totals);
  }
  totals["events"] += agenda.events_run();
  totals["frames"] += frames_;
  totals["messages"] += messages.count();
  totals["runs on " + topology::name_of(layout->route())] += 1;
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
  if (faults.has_forgotten(from, to)) return;
  ++frames_;
  const Time held_up = faults.on_frame(from, to, frame);
  Link& link = network_.link(from, to);
  const Time arrival = link.keep_order(agenda.now() + held_up + link_delay(from, to));
  process(to).post(arrival - agenda.now(), [this, &link, from, to, frame = std::move(frame)] {
    if (!faults.loses(from, to)) process(to).node().receive(from, link.land(frame));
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
  if (aborted) ++totals["runs aborted"];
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

void Spawner::call(int process, Attempt attempt, int count) {
  Call& call = calls_[attempt];
  call.callers.push_back(process);
  if (call.over) return answer(call);

  const protocol::Layout& layout = *world_.audit.of(process).layout;
  if (call.callers.size() < layout.processes().size()) {
    world_.agenda.after(2 * world_.plan.config.failure_timeout, [this, &call] { answer(call); });
    return;
  }
  if (!world_.random.one_in(4)) {
    if (world_.audit.processes() != std::ssize(layout.roster().node_of)) {
      world_.audit.fail(process, "V6: processes that were spawned before are in no roster");
    }
    call.first = world_.audit.processes();
    for (int i = 0; i < count; ++i) {
      call.nodes.push_back(world_.random.below(4));
      world_.node_of.push_back(call.nodes.back());
      world_.add_process().start(nullptr);
    }
    world_.totals["processes spawned"] += count;
  }
  answer(call);
}

void Spawner::answer(Call& call) {
  call.over = true;
  for (const int number : std::exchange(call.callers, {})) {
    Process& caller = world_.process(number);
    world_.agenda.after(
        world_.random.delay(world_.plan.reading_delay), [this, number, &caller, &call] {
          if (world_.aborted && world_.audit.of(number).fate == Fate::failed)
            return abandon(call, number);
          caller.run([&caller, &call] {
            caller.node().spawned(call.nodes, call.nodes.empty() ? "spawning has failed" : "");
          });
        });
  }
}

// A Node that was aborted meanwhile never learns of the new processes. They see its links close.
void Spawner::abandon(const Call& call, int caller) {
  for (int number = call.first; number < call.first + std::ssize(call.nodes); ++number) {
    Process& orphan = world_.process(number);
    orphan.post(world_.random.delay(world_.plan.link_delay),
                [&orphan, caller] { orphan.node().link_failed(caller, "it has exited"); });
  }
}

}  // namespace skipring::sim
