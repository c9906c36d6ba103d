#include "features/pool/pools.hpp"

namespace skipring::features::pool {
namespace {

struct SavedPool {
  ObjectId id = 0;
  std::vector<Result> results{};
  bool is_open = false;
  std::optional<protocol::Roster> basis{};
  std::optional<RunLabel> label{};
  SKIPRING_FIELDS(id, results, is_open, basis, label)
};

struct SavedPools {
  std::vector<SavedPool> pools{};
  std::vector<std::pair<std::uint64_t, std::vector<CallCount>>> marks{};
  bool was_stopped = false;
  SKIPRING_FIELDS(pools, marks, was_stopped)
};

Result compacted(Result result) {
  for (Slice& total : result.totals) total = wire::compact(total);
  return result;
}

}  // namespace

void Pool::attend(std::string name, const Attendance& attendance) {
  name_ = std::move(name);
  call_ = {calls_++, attendance};
  if (Run* open = run()) open->attend(attendance);
}

const Result* Pool::result() const {
  return call_ && call_->number < ended_ ? &results_.at(call_->number) : nullptr;
}

void Pool::leave() { call_.reset(); }

Order Pool::next(int worker, std::optional<std::int64_t> own) {
  if (Run* open = run()) return open->next(worker, own);
  return {result() != nullptr ? Order::Kind::end : Order::Kind::wait};
}

std::uint64_t Pools::jobs_waiting() const {
  std::uint64_t jobs = 0;
  for (const auto& [id, pool] : pools_) jobs += pool.open_ ? pool.open_->crew().jobs_waiting() : 0;
  return jobs;
}

void Pools::mark(std::uint64_t checkpoint) {
  marks_.erase(marks_.begin(), marks_.lower_bound(checkpoint - 1));
  std::vector<CallCount>& counts = marks_[checkpoint] = {};
  for (const auto& [id, pool] : pools_) counts.push_back({id, pool.name_, pool.calls_});
}

std::vector<CallCount> Pools::skip_to(std::uint64_t checkpoint) {
  std::vector<CallCount> skipped;
  const auto mark = marks_.find(checkpoint);
  if (mark == marks_.end()) return skipped;
  for (const auto& [id, name, calls] : mark->second) {
    Pool& pool = pools_[id];
    if (calls <= pool.calls_) continue;
    skipped.push_back({id, name, calls - pool.calls_});
    pool.name_ = name;
    pool.calls_ = calls;
  }
  return skipped;
}

void Pools::cut(std::uint64_t number) {
  if (number <= peers_.cut) return;
  peers_.cut = number;
  for (const auto& [id, pool] : pools_) {
    if (auto excerpt = pool.open_ ? pool.open_->excerpt() : std::nullopt)
      cut_.push_back(std::move(*excerpt));
  }
}

std::vector<Excerpt> Pools::take_cut(std::uint64_t number) {
  cut(number);
  return std::exchange(cut_, {});
}

void Pools::on_share(const ShareTicket& ticket, const Share& share) {
  Pool& pool = pools_.at(ticket.pool);
  if (ticket.view == peers_.view && ticket.run == pool.ended_) pool.open_->on_share(share);
}

void Pools::on_view(const protocol::ViewChange& change) {
  const protocol::Layout& layout = *change.layout;
  peers_.port = &port();
  peers_.view = change.view.epoch;
  peers_.rank = change.rank;
  peers_.cut = 0;
  cut_.clear();
  if (change.rank < 0) return;
  keeps_results_ |= !layout.roster().spares.empty() || port().config().can_spawn;
  peers_.layout = change.layout;
  peers_.process = layout.process_of(change.rank);
  peers_.tree = port().tree(layout.members().front());
  // The resize is tried again after a death, unless that has left no rank for it to keep.
  peers_.leaving &= layout.members().front() < size_to_come_;
  holds_begins_ = last_has_begun_ = false;
  for (auto& [id, pool] : pools_) {
    pool.early_.clear();
    pool.is_wanted_ = pool.is_announced_ = false;
    if (pool.open_) pool.open_->enter_view();
  }
}

void Pools::on_messages(const protocol::Delivery& delivery) {
  delivery.for_each([&](wire::Bytes bytes) {
    auto [header, body] = message::decode(wire::share(delivery.bytes, bytes));
    if (header.view != peers_.view) return;
    cut(header.cut);
    if (std::holds_alternative<message::LastBegun>(body)) {
      last_has_begun_ = true;
      return;
    }
    Pool& pool = pools_[header.pool];
    const bool may_free_others = std::holds_alternative<message::Begin>(body) ||
                                 std::holds_alternative<message::Resume>(body) ||
                                 std::holds_alternative<message::End>(body);
    Pool::Early message{delivery.origin, header.run, std::move(body)};
    if (!receive(header.pool, pool, message)) {
      pool.early_.push_back(std::move(message));
    } else if (may_free_others) {
      pool.early_.remove_if([&](Pool::Early& early) { return receive(header.pool, pool, early); });
    }
  });
}

bool Pools::receive(ObjectId id, Pool& pool, Pool::Early& message) {
  if (message.run != pool.ended_) return message.run < pool.ended_;
  const Channel channel(peers_, id, message.run);
  if (auto* call = std::get_if<message::Call>(&message.body)) {
    pool.is_wanted_ = true;
    pool.wanted_label_ = std::move(call->label);
  } else if (auto* begin = std::get_if<message::Begin>(&message.body)) {
    if (was_stopped_) begin->label.reset();
    if (begin->label) peers_.saver->begun();
    pool.open_ = std::make_unique<Run>(channel, std::move(begin->label));
    pool.open_->enter_view();
    if (Run* run = pool.run()) run->attend(pool.call_->attendance);
  } else if (auto* end = std::get_if<message::End>(&message.body)) {
    channel.merge(end->offers);
    end_run(pool, std::move(*end));
  } else {
    return pool.open_ && pool.open_->receive(message.from, message.body);
  }
  return true;
}

void Pools::end_run(Pool& pool, message::End end) {
  if (!keeps_results_) {
    const std::uint64_t returned = pool.calls_ - (pool.call_ ? 1 : 0);
    pool.results_.erase(pool.results_.begin(), pool.results_.lower_bound(returned));
  }
  const Result& result = pool.results_[pool.ended_++] = compacted(std::move(end.result));
  if (const auto& label = pool.open_->label()) {
    peers_.saver->ended(*label, result.fault || end.is_partial ? nullptr : &result.totals);
  }
  was_stopped_ |= end.is_partial && !result.fault;
  pool.open_.reset();
  pool.is_wanted_ = pool.is_announced_ = false;
}

void Pools::on_ending(protocol::Ending ending) {
  if (ending == protocol::Ending::shutdown_begun) peers_.in_shutdown = true;
}

bool Pools::ready_for_resize(const View& next) {
  const std::vector<int>& members = peers_.layout->members();
  const int size = next.members.back() + 1;
  if (members.back() < size) return true;
  if (peers_.is_root() && !std::exchange(holds_begins_, true)) {
    Channel(peers_, 0, 0).broadcast(message::LastBegun{});
  }
  if (peers_.rank < size) return true;

  peers_.leaving = true;
  size_to_come_ = size;
  bool ready = last_has_begun_;
  for (auto& [id, pool] : pools_) {
    if (!pool.open_) continue;
    std::vector<int> heirs = heirs_of(peers_.rank, size, *peers_.layout);
    if (!peers_.survives()) heirs.resize(1);
    ready &= pool.open_->hand_over(heirs);
  }
  return ready;
}

void Pools::advance(Time now) {
  for (auto& [id, pool] : pools_) {
    if (pool.open_) {
      pool.open_->advance(now);
    } else if (pool.is_wanted_ || (pool.call_ && pool.call_->number == pool.ended_)) {
      announce(id, pool);
    }
  }
}

void Pools::announce(ObjectId id, Pool& pool) {
  if (holds_begins_ || std::exchange(pool.is_announced_, true)) return;
  const Channel channel(peers_, id, pool.ended_);
  const message::Call call{pool.is_wanted_ ? pool.wanted_label_ : pool.call_->attendance.label};
  if (peers_.is_root()) {
    channel.broadcast(message::Begin{call});
  } else {
    channel.send(peers_.tree.parent, call);
  }
}

Time Pools::next_deadline() const {
  Time next = never;
  for (const auto& [id, pool] : pools_) {
    if (pool.open_) next = std::min(next, pool.open_->next_deadline());
  }
  return next;
}

void Pools::add_stalls(std::vector<protocol::Stall>& stalls) const {
  for (const auto& [id, pool] : pools_) {
    if (!pool.call_ || !pool.open_ || pool.result() != nullptr) continue;
    const Crew& crew = pool.open_->crew();
    if (crew.is_busy()) continue;
    stalls.push_back({"run() of the WorkPool \"" + pool.name_ + "\"",
                      {},
                      (pool.ended_ << 32) + crew.commits(),
                      {id}});
  }
}

protocol::Clue Pools::follow(const protocol::Query& query) const {
  const auto pool = pools_.find(query.subject);
  if (pool == pools_.end() || !pool->second.open_) return {};
  return pool->second.open_->follow();
}

Slice Pools::save() const {
  SavedPools saved{.marks = {marks_.begin(), marks_.end()}, .was_stopped = was_stopped_};
  for (const auto& [id, pool] : pools_) {
    SavedPool& one =
        saved.pools.emplace_back(SavedPool{.id = id, .is_open = pool.open_ != nullptr});
    for (const auto& [number, result] : pool.results_) one.results.push_back(result);
    if (pool.open_ && pool.open_->basis()) one.basis = pool.open_->basis()->roster();
    if (pool.open_) one.label = pool.open_->label();
  }
  return wire::encode(saved);
}

void Pools::load(const Slice& state) {
  keeps_results_ = true;
  auto all = wire::decode<SavedPools>(state);
  was_stopped_ = all.was_stopped;
  marks_ = {all.marks.begin(), all.marks.end()};
  for (SavedPool& saved : all.pools) {
    Pool& pool = pools_[saved.id];
    for (Result& result : saved.results)
      pool.results_[pool.ended_++] = compacted(std::move(result));
    if (!saved.is_open) continue;
    if (saved.label) peers_.saver->begun();
    std::shared_ptr<const protocol::Layout> basis;
    if (saved.basis)
      basis = std::make_shared<protocol::Layout>(std::move(*saved.basis), port().config());
    pool.open_ = std::make_unique<Run>(Channel(peers_, saved.id, pool.ended_),
                                       std::move(saved.label), std::move(basis));
  }
}

}  // namespace skipring::features::pool
