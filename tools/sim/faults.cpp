#include "faults.hpp"

#include "process.hpp"

namespace skipring::sim {

void Faults::draw() {
  if (!world_.plan.faults) return;
  Random& random = world_.random;
  const bool only_crashes = random.one_in(2);
  const bool is_alone = world_.plan.loses_node && random.one_in(2);
  for (int count = is_alone ? 1 : random.one_of({1, 1, 2, 2, 3, 4}); count > 0; --count) {
    Fault& fault = waiting_.emplace_back();
    fault.kind =
        only_crashes
            ? Kind::crash
            : random.one_of({Kind::crash, Kind::crash, Kind::stop, Kind::stop, Kind::suspicion,
                             Kind::stalled_link, Kind::partition, Kind::partition});
    if (world_.plan.loses_node && count == 1) fault.kind = Kind::lost_node;
    // The first mostly hits the ordinary work, and the others the recovery from it.
    fault.trigger =
        count == 1
            ? random.one_of({Sort::traffic, Sort::traffic, Sort::traffic, Sort::wave, Sort::roster})
            : random.one_of({Sort::traffic, Sort::wave, Sort::roster, Sort::roster, Sort::commit,
                             Sort::state});
    const int per_rank = fault.trigger == Sort::traffic ? random.one_of({2, 10, 30})
                         : fault.trigger == Sort::state ? 1
                                                        : random.one_of({1, 3, 6});
    fault.frames_to_go =
        random.below(per_rank * (fault.trigger == Sort::state ? 3 : world_.plan.ranks));
  }
}

void Faults::crash_soon(int process, int witness) {
  if (world_.plan.faults) doomed_[process] = witness;
}

void Faults::crash_before(int process, int witness) {
  if (world_.audit.of(process).fate != Fate::running) return;
  crash(process);
  for (int other = 0; other < world_.audit.processes(); ++other) {
    if (other != witness) cut_.emplace(process, other);
  }
}

void Faults::crash(int process) {
  world_.audit.note(process, "crashes");
  world_.audit.of(process).harmed = true;
  world_.audit.of(process).fate = Fate::crashed;
  ++world_.totals["crashes"];
}

void Faults::lose_node(int process) {
  const std::vector<int>& node_of = world_.node_of;
  for (int other = 0; other < world_.audit.processes(); ++other) {
    const bool runs = world_.audit.of(other).fate == Fate::running;
    if (runs && node_of[other] == node_of[process]) crash(other);
  }
  ++world_.totals["nodes lost"];
}

Faults::Sort Faults::sort_of(const wire::Frame& frame) {
  using protocol::RecordType;
  using protocol::RosterMessage;
  Sort sort = Sort::heartbeat;
  wire::FrameReader reader(frame.head);
  while (const auto record = reader.next()) {
    wire::Reader fields(frame.head, record->fields);
    const auto type = static_cast<RecordType>(record->type);
    Sort next = Sort::traffic;
    if (type == RecordType::batch || type == RecordType::chunk) {
      if (fields.get<protocol::StreamId>().channel == protocol::state_channel) next = Sort::state;
    } else if (type == RecordType::wave_probe || type == RecordType::wave_reply) {
      next = Sort::wave;
    } else if (type == RecordType::roster_chunk) {
      next = Sort::roster;
    } else if (type == RecordType::roster) {
      const auto message = static_cast<RosterMessage>(fields.get<wire::Slice>().bytes()[0]);
      next = message == RosterMessage::commit ? Sort::commit : Sort::roster;
      if (message == RosterMessage::ping || message == RosterMessage::pong) next = Sort::heartbeat;
    }
    sort = std::max(sort, next);
  }
  return sort;
}

Time Faults::on_frame(int from, int to, const wire::Frame& frame) {
  if (!world_.plan.views_change()) return {};
  const Sort sort = sort_of(frame);
  for (Fault& fault : waiting_) {
    if (fault.trigger != sort || fault.frames_to_go-- != 0) continue;
    world_.agenda.after({}, [this, kind = fault.kind, from, to] { strike(kind, from, to); });
  }
  if (const auto doomed = doomed_.extract(from)) {
    world_.agenda.after({},
                        [this, from, witness = doomed.mapped()] { crash_before(from, witness); });
  }
  if (sort >= Sort::roster && !sleepers_.empty() && world_.random.one_in(3)) {
    std::swap(world_.random.from(sleepers_), sleepers_.back());
    world_.agenda.after({}, std::move(sleepers_.back()));
    sleepers_.pop_back();
  }
  if (world_.plan.send_errors && world_.audit.of(to).fate != Fate::running) {
    report_send_error(from, to);
  }

  Time until = world_.agenda.now();
  for (const Stall& stall : stalls_) {
    if (stall.from.contains(from) && stall.to.contains(to)) until = std::max(until, stall.until);
  }
  return until - world_.agenda.now();
}

// As over TCP: a process that has exited, in whatever way, shows as an error on a later send.
void Faults::report_send_error(int from, int to) {
  if (world_.random.one_in(2) || !errors_due_.emplace(from, to).second) return;
  Process& sender = world_.process(from);
  sender.post(world_.random.delay(world_.plan.link_delay), [this, &sender, from, to] {
    if (has_forgotten(from, to)) return;
    world_.audit.note(from, "cannot reach process ", to);
    forget(from, to);
    sender.node().link_failed(to, "it has exited");
  });
}

void Faults::strike(Kind kind, int from, int to) {
  Random& random = world_.random;
  Audit& audit = world_.audit;
  const int anyone = random.below(audit.processes());
  const int victim = random.one_of({from, from, to, anyone});
  const int other = victim == from ? to : from;
  if (audit.of(victim).fate != Fate::running) return;
  audit.of(victim).harmed = true;
  if (kind != Kind::crash && kind != Kind::lost_node) world_.views.doubts_raised(1);
  const Time duration = world_.plan.config.failure_timeout * random.between(1, 12) / 4;

  switch (kind) {
    case Kind::crash:
      crash(victim);
      break;
    case Kind::lost_node:
      lose_node(victim);
      break;
    case Kind::stop:
      audit.note(victim, "is stopped for ", duration.count(), " ns");
      world_.process(victim).stop(duration);
      ++world_.totals["stops"];
      break;
    case Kind::suspicion:
      audit.note(other, "wrongly suspects process ", victim);
      audit.of(other).harmed = true;
      world_.process(other).post({}, [this, other, victim] {
        world_.process(other).node().link_failed(victim, "a false alarm");
      });
      ++world_.totals["false alarms"];
      break;
    case Kind::stalled_link:
      audit.note(victim, "cannot be heard by process ", other, " for ", duration.count(), " ns");
      audit.of(other).harmed = true;
      stall({victim}, {other}, duration);
      ++world_.totals["stalled links"];
      break;
    case Kind::partition:
      cut_off(victim, duration * random.one_of({1, 1, 1, 8}));
      break;
  }
}

// Only the victim's side counts as harmed. If that is a minority, all of the other must go on.
void Faults::cut_off(int victim, Time duration) {
  Random& random = world_.random;
  Audit& audit = world_.audit;
  const int odds = random.one_of({0, 2, 3, 5});  // 0: the victim's node
  std::set<int> near{victim}, far;
  for (int process = 0; process < audit.processes(); ++process) {
    if (process == victim) continue;
    const bool is_near =
        odds == 0 ? world_.node_of[process] == world_.node_of[victim] : random.one_in(odds);
    (is_near ? near : far).insert(process);
    audit.of(process).harmed |= is_near;
  }
  audit.note(victim, "and ", near.size() - 1, " more are cut off for ", duration.count(), " ns");
  stall(near, far, duration);
  stall(far, near, duration);
  world_.views.doubts_raised(near.size() - 1);
  ++world_.totals["partitions"];
}

void Faults::stall(const std::set<int>& from, const std::set<int>& to, Time duration) {
  stalls_.push_back({from, to, world_.agenda.now() + duration});
}

bool Faults::loses(int from, int to) {
  if (world_.audit.of(from).fate == Fate::crashed && world_.random.one_in(2))
    cut_.emplace(from, to);
  return cut_.contains({from, to}) || has_forgotten(to, from);
}

void Faults::forget(int process, int peer) { forgotten_.emplace(process, peer); }

void Faults::sleep_until_trouble(Action action) {
  auto once = std::make_shared<Action>(std::move(action));
  const Action wake = [once] {
    if (*once) std::exchange(*once, {})();
  };
  sleepers_.push_back(wake);
  world_.agenda.after(2 * world_.plan.config.failure_timeout, wake);
}

}  // namespace skipring::sim
