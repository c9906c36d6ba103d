#include "ledger.hpp"

namespace skipring::sim::remote {
namespace {

constexpr std::uint64_t never_awaited = std::numeric_limits<std::uint64_t>::max();

}  // namespace

std::span<const int> Ledger::members_seen_by(int process) {
  const protocol::Layout& layout = *audit_.of(process).layout;
  return std::span(layout.processes()).first(layout.members().size());
}

void Ledger::constructed(int process, int object, bool ends_at_once) {
  audit_.note(process, "constructs remote ", object);
  const Standing& standing = audit_.of(process);
  place(process, object) = {.constructed = true,
                            .ended = ends_at_once,
                            .first_counted = static_cast<std::uint32_t>(requests_.size()),
                            .barrier = standing.barrier};
  if (ends_at_once) {
    if (ends_[object].empty()) audit_.fail(process, "R2: remote ", object, " is born ended");
    ++world_.totals["remotes that had ended before a rank joined"];
    return;
  }
  for (const End& end : ends_[object]) {
    audit_.object(process, end.witness, "T3: remote ", object, " has ended, but not for a joiner");
  }
}

void Ledger::closes(int process, int object) {
  audit_.note(process, "reaches the destructor of remote ", object);
  place(process, object).closed = true;
}

void Ledger::ended(int process, int object) {
  audit_.note(process, "ends remote ", object);
  place(process, object).ended = true;
  ends_[object].push_back({process, audit_.of(process).view});
  for (const int member : members_seen_by(process)) {
    if (!place(member, object).closed && !audit_.of(member).shutting_down) {
      audit_.fail(process, "R2: remote ", object, " ended while process ", member, " used it");
    }
  }
}

bool Ledger::is_served_everywhere(int process, int object) {
  return std::ranges::all_of(members_seen_by(process), [&](int member) {
    return place(member, object).constructed || audit_.of(member).shutting_down;
  });
}

const Ledger::Request& Ledger::sent(Request request) {
  request.number = static_cast<std::uint32_t>(requests_.size());
  request.comes_after_end = place(request.origin, request.object).ended;
  audit_.note(request.origin, request.is_call ? "calls " : "posts ", request.number, " on remote ",
              request.object, " to process ", request.target);
  if (request.limited && !request.comes_after_end) {
    for (const int member : members_seen_by(request.origin)) {
      if (request.target == member || request.target == protocol::everyone) {
        check_limit(request, member);
      }
    }
  }
  return requests_.emplace_back(std::move(request));
}

void Ledger::check_limit(const Request& request, int target) {
  Place& there = place(target, request.object);
  const Standing& standing = audit_.of(target);
  if (there.constructed || standing.quiesce_calls > 0 || standing.shutting_down) return;
  std::uint64_t& charge = there.early_charge[{request.origin, audit_.of(request.origin).view}];
  if (charge >= world_.plan.inbox_limit_bytes + world_.plan.config.window_bytes) {
    audit_.fail(request.origin, "T1: process ", target, " keeps more than its limit");
  }
  charge += protocol::charge_of(request.size);
}

void Ledger::check_not_ended(int process, int object, const char* what) {
  for (const End& end : ends_[object]) {
    if (audit_.layouts()[end.view]->rank_of(process) < 0) continue;
    audit_.object(process, end.witness, "R2: ", what, " outlasted remote ", object);
  }
}

const Ledger::Request& Ledger::handled(int process, int object, const Requests& requests,
                                       const Record& record) {
  std::uint32_t number = 0;
  std::memcpy(&number, record.bytes.data(), std::min(sizeof number, record.bytes.size()));
  audit_.note(process, "handles ", number);
  if (number >= requests_.size()) audit_.fail(process, "R1: a request was never made");
  Request& request = requests_[number];
  if (request.object != object || request.is_call != (record.tag == Tag::call) ||
      (request.target != process && request.target != protocol::everyone) ||
      audit_.of(request.origin).rank != requests.caller.rank || request.comes_after_end ||
      !std::ranges::equal(record.bytes, payload_of(number, request.size))) {
    audit_.fail(process, "R1: request ", number, " is not as it was made");
  }
  Place& here = place(process, object);
  if (std::exchange(here.latest[request.origin], number + 1) > number) {
    audit_.fail(process, "R1: request ", number, " comes twice, or out of its caller's order");
  }
  if (audit_.of(process).barrier != std::max(requests.view, here.barrier)) {
    audit_.fail(process, "H2: request ", number, " of view ", requests.view, " is handled in view ",
                audit_.of(process).barrier);
  }
  request.handled[process] = requests.view;
  check_not_ended(process, object, "a handler");
  if (number >= here.first_counted) {
    audit_.work_ended(process, request.work, "a Remote's handler");
  } else {
    ++world_.totals["requests that came before the constructor"];
  }
  return request;
}

Work Ledger::work_of(int process, const Request& request) {
  if (request.number >= place(process, request.object).first_counted) return request.work;
  return {never_awaited, audit_.of(process).quiet_rounds};
}

std::vector<std::byte> Ledger::answer_to(const Request& call) {
  return payload_of(~call.number, call.answer_size);
}

Ledger::Request& Ledger::end_call(std::uint32_t number) {
  Request& call = requests_[number];
  audit_.note(call.origin, "learns the end of call ", number);
  call.has_ended = true;
  return call;
}

void Ledger::answered(std::uint32_t number, const Record& answer) {
  const Request& call = end_call(number);
  check_not_ended(call.origin, call.object, "an answer");
  if (answer.tag == Tag::unserved) {
    if (place(call.target, call.object).constructed || !audit_.of(call.target).shutting_down) {
      audit_.fail(call.origin, "T1: call ", number, " was not kept");
    }
    ++world_.totals["calls to ranks that never constructed the object"];
    return;
  }
  if (call.handled.empty() || answer.tag != (call.throws ? Tag::thrown : Tag::value) ||
      !std::ranges::equal(answer.bytes, answer_to(call))) {
    audit_.fail(call.origin, "R1: call ", number, " has another's answer");
  }
  if (number >= place(call.target, call.object).first_counted) {
    audit_.work_ended(call.origin, call.work, "a call");
  }
}

void Ledger::failed(std::uint32_t number, Errc code) {
  const Request& call = end_call(number);
  const bool is_lost = audit_.of(call.origin).layout->rank_of(call.target) < 0;
  if (call.comes_after_end ? code != Errc::closed : code != Errc::rank_lost || !is_lost) {
    audit_.fail(call.origin, "R1: call ", number, " fails without cause");
  }
  ++world_.totals[call.comes_after_end ? "calls after the end" : "calls to ranks that were lost"];
}

void Ledger::continued(std::uint32_t number) {
  const Request& call = requests_[number];
  audit_.note(call.origin, "continues call ", number);
  if (!call.comes_after_end) check_not_ended(call.origin, call.object, "a continuation");
}

void Ledger::check_handled(const Request& request, int process) {
  if (audit_.survived(process) && place(process, request.object).constructed &&
      !request.handled.contains(process)) {
    audit_.fail(process, "R2: request ", request.number, " is lost");
  }
}

void Ledger::close(Totals& totals) {
  for (const Request& request : requests_) {
    const bool origin_survived = audit_.survived(request.origin);
    if (request.is_call && origin_survived && !audit_.of(request.origin).has_left &&
        !request.has_ended) {
      audit_.fail(request.origin, "R1: call ", request.number, " never ends");
    }
    if (request.comes_after_end) continue;
    if (request.target != protocol::everyone) {
      if (origin_survived) check_handled(request, request.target);
      continue;
    }
    // As in V3: it reaches all survivors of the view that it went out in, or none.
    if (origin_survived) check_handled(request, request.origin);
    for (const auto& [witness, view] : request.handled) {
      if (!audit_.survived(witness)) continue;
      for (int process = 0; process < audit_.processes(); ++process) {
        const Standing& standing = audit_.of(process);
        if (standing.was_member_of(view) && standing.first_barrier <= view) {
          check_handled(request, process);
        }
      }
      break;
    }
  }
  totals["remote requests"] += requests_.size();
  for (const auto& [object, ends] : ends_) totals["remotes ended"] += ends.empty() ? 0 : 1;
}

}  // namespace skipring::sim::remote
