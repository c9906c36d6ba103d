#include "features/pool/run.hpp"

namespace skipring::features::pool {

void Run::attend(const Attendance& attendance) {
  crew_.hire(attendance.workers);
  roots_ = attendance.roots;
}

Order Run::next(int worker, std::optional<std::int64_t> own) {
  Order order = crew_.next(worker, own);
  const bool combines =
      order.kind == Order::Kind::wait && termination_ && termination_->has_order();
  return combines ? termination_->take_order() : order;
}

bool Run::has_order_for_idle() const {
  return crew_.has_work_for_idle() || (termination_ && termination_->has_order());
}

void Run::combined(std::uint64_t ticket, Result result) {
  if (termination_) termination_->combined(ticket, std::move(result));
}

void Run::fail(Fault fault) {
  if (!fault_) fault_ = std::move(fault);
  crew_.abandon();
}

void Run::enter_view() {
  stealing_.reset();
  termination_.reset();
  fault_is_known_ = has_handed_over_ = false;
  recovery_.restart();
  const Peers& peers = channel_.peers;
  if (basis() || (label_ && peers.saver->resume(*label_, channel_.ticket()))) return;
  recovery_.start(peers.is_root() ? Share{{Parcel{}}} : Share{});
}

std::optional<Excerpt> Run::excerpt() const {
  if (!label_ || !recovery_.is_over()) return std::nullopt;
  return Excerpt{*label_, journal_.own().snapshot(channel_.peers.process)};
}

bool Run::receive(int from, message::Body& body) {
  if (auto* abort = std::get_if<message::Abort>(&body)) {
    fail(std::move(abort->fault));
    fault_is_known_ = true;
  } else if (auto* report = std::get_if<message::Report>(&body)) {
    recovery_.on_report(from, std::move(*report));
  } else if (const auto* plan = std::get_if<message::Plan>(&body)) {
    recovery_.on_plan(*plan);
  } else if (const auto* copy = std::get_if<message::Copy>(&body)) {
    journal_.on_copy(from, *copy);
  } else if (const auto* secured = std::get_if<message::Secured>(&body)) {
    journal_.on_secured(from, secured->version);
  } else if (std::holds_alternative<message::Ready>(body)) {
    recovery_.on_ready(from);
  } else if (std::holds_alternative<message::Resume>(body)) {
    resume();
  } else if (!recovery_.is_over()) {
    return false;
  } else if (!has_handed_over_) {
    receive_running(from, body);
  }
  return true;
}

void Run::resume() {
  for (const auto& [id, parcel] : recovery_.on_resume()) crew_.add(id, parcel);
  stealing_.emplace(channel_, journal_, crew_);
  termination_.emplace(channel_, label_.has_value());
}

void Run::receive_running(int from, message::Body& body) {
  if (const auto* log = std::get_if<message::Log>(&body)) {
    journal_.on_log(from, *log);
  } else if (const auto* will = std::get_if<message::Will>(&body)) {
    journal_.on_will(*will);
  } else if (const auto* steal = std::get_if<message::Steal>(&body)) {
    stealing_->on_steal(from, steal->lifeline);
  } else if (std::holds_alternative<message::Refusal>(body)) {
    stealing_->on_refusal();
  } else if (auto* loot = std::get_if<message::Loot>(&body)) {
    stealing_->on_loot(from, *loot);
    termination_->note_jobs();
  } else if (const auto* receipt = std::get_if<message::Receipt>(&body)) {
    stealing_->on_receipt(receipt->loan);
  } else if (std::holds_alternative<message::Probe>(body)) {
    termination_->on_probe();
  } else if (auto* idle = std::get_if<message::Idle>(&body)) {
    termination_->on_idle(from, std::move(*idle));
  }
}

void Run::advance(Time now) {
  const Peers& peers = channel_.peers;
  if (peers.in_shutdown && !crew_.is_present() && (!is_excused_ || !crew_.is_idle())) {
    fail({Errc::mismatch, "rank " + std::to_string(peers.rank) +
                              " called shutdown() instead of run(): all ranks must make the same "
                              "calls"});
  }
  if (fault_ && !std::exchange(fault_is_known_, true)) channel_.broadcast(message::Abort{*fault_});
  recovery_.advance();
  if (is_running()) {
    stealing_->advance(now);
    answer_pass();
    termination_->advance();
  }
  crew_.advance(now, is_running() && stealing_->has_thieves());
}

void Run::answer_pass() {
  const Peers& peers = channel_.peers;
  const Account& account = journal_.own();
  const bool awaits_call = !crew_.is_present() && !is_excused_ && !peers.in_shutdown;
  if (!termination_->is_due() || awaits_call || !crew_.is_idle() || !account.loans.empty()) return;
  Findings own{.result = {.fault = fault_}, .is_partial = !account.parcels.empty()};
  for (const auto& [worker, total] : account.totals) own.result.totals.push_back(total);
  if (crew_.is_present()) own.roots = {peers.rank, roots_};
  termination_->answer(std::move(own), crew_.is_present());
}

Time Run::next_deadline() const {
  return std::min(crew_.next_deadline(), is_running() ? stealing_->next_deadline() : never);
}

bool Run::hand_over(std::span<const int> heirs) {
  if (is_running() && !crew_.is_busy() && (!fault_ || fault_is_known_)) {
    journal_.bequeath(heirs);
    has_handed_over_ = true;
  }
  return has_handed_over_;
}

protocol::Clue Run::follow() const {
  const Peers& peers = channel_.peers;
  if (!recovery_.is_over()) return {.next_rank = recovery_.awaited()};
  const std::string rank = "rank " + std::to_string(peers.rank);
  if (!crew_.is_present() && (!is_excused_ || !crew_.is_idle())) {
    return {rank + " has not called run()"};
  }
  if (crew_.is_stuck_for(peers.port->config().stall_timeout / 2)) {
    return {rank + " is inside a long job, and has no other to give away"};
  }
  return {.next_rank = crew_.is_idle() ? termination_->awaited() : -1};
}

}  // namespace skipring::features::pool
