#include "features/exchange/binding/exchanges.hpp"

#include <skipring/toolkit/exchange.hpp>

#include "features/objects/binding/binding_of.hpp"
#include "runtime/job/fork.hpp"

namespace skipring::features::exchange {

// Ranks tell inboxes apart by their numbers, so an exchange's must be the same on all.
Exchanges::Queues::Queues(const runtime::Context& context, ObjectId id)
    : inbox(context.gate, context.quiet_rounds,
            runtime::decisions_inbox + 1 + static_cast<int>(id >> 34),
            context.options.inbox_limit_bytes, [] {}) {}

Exchanges::Queues& Exchanges::queues_for(ObjectId id) {
  const std::lock_guard lock(mutex_);
  return queues_.try_emplace(id, context_, id).first->second;
}

Exchanges::Queues& Exchanges::open(const std::string& name, Terms& terms) {
  constexpr std::uint64_t largest_budget_bytes = 1 << 30;
  const std::string signature = "budget_bytes = " + std::to_string(terms.budget_bytes) +
                                ", period = " + std::to_string(terms.period_ns) + " ns";
  if (terms.budget_bytes == 0 || terms.budget_bytes > largest_budget_bytes ||
      terms.period_ns <= 0) {
    throw Error(Errc::invalid_argument,
                "the exchange \"" + name + "\" has " + signature +
                    ": the budget must be from 1 byte to 1 GiB, and the period more than 0");
  }
  terms.id = directory_.declare("Exchange", name, signature);
  Queues& queues = queues_for(terms.id);
  const std::lock_guard lock(queues.mutex);
  queues.name = name;
  return queues;
}

void Exchanges::share(Queues& queues, const Terms& terms, wire::Bytes item, std::uint32_t cost) {
  runtime::refuse_in_forked_child();
  runtime::Gate& gate = context_.gate;
  if (!gate.admits()) gate.refuse();
  if (item.size() > terms.budget_bytes) {
    throw Error(Errc::too_large, "an item of " + std::to_string(item.size()) +
                                     " bytes is over the budget_bytes of the exchange \"" +
                                     queues.name + "\", " + std::to_string(terms.budget_bytes));
  }
  std::unique_lock lock(queues.mutex);
  if (!queues.shared) {
    const auto request = [this, terms](protocol::Generation) { rounds_.request(terms); };
    if (!gate.try_submit(runtime::Command{request})) {
      lock.unlock();  // the refusal may wait for the progress thread
      gate.refuse();
    }
    queues.shared.emplace(terms.budget_bytes);
  }
  queues.shared->add(item, cost, gate.membership.rank());
  ++queues.shared_count;
}

Shortlist Exchanges::take_shared(const Terms& terms) {
  Queues& queues = queues_for(terms.id);
  const std::lock_guard lock(queues.mutex);
  return std::exchange(queues.shared, std::nullopt).value_or(Shortlist(terms.budget_bytes));
}

void Exchanges::received(ObjectId id, const wire::Slice& owner,
                         std::span<const Rounds::Item> items) {
  Queues& queues = queues_for(id);
  runtime::InboxQueue<Message>& inbox = queues.inbox;
  if (inbox.is_closed()) return dropped_.add(items.size());
  std::int64_t unread = 0;
  for (Message oldest; inbox.is_full() && inbox.take({&oldest, 1}) == 1;) ++unread;
  dropped_.add(unread);
  received_.add(items.size());
  for (const auto& [origin, bytes] : items) {
    inbox.push({.origin = origin,
                .broadcast = true,
                .bytes = wire::compact(owner, bytes),
                .count = 1,
                .charge = protocol::charge_of(bytes.size()) + protocol::batch_charge,
                .view_epoch = rounds_.epoch()});
  }
  if (const auto& trace = context_.observer.trace) {
    const std::lock_guard lock(queues.mutex);
    trace->note("exchange", "round", queues.name,
                {{"received", items.size()}, {"dropped_unread", unread}});
  }
}

void Exchanges::add_stats(Stats& stats) const {
  stats.items_received = received_.get();
  stats.items_dropped = dropped_.get();
  const std::lock_guard lock(mutex_);
  for (auto& [id, queues] : queues_) {
    const std::lock_guard queues_lock(queues.mutex);
    stats.items_shared += queues.shared_count;
  }
}

}  // namespace skipring::features::exchange

namespace skipring {

struct Exchange::State {
  using Exchanges = features::exchange::Exchanges;

  std::shared_ptr<Exchanges> exchanges;
  features::exchange::Terms terms;
  Exchanges::Queues* queues = nullptr;
};

Exchange::Exchange(Service& service, const std::string& name, ExchangeOptions options)
    : state_(std::make_unique<State>(State{features::objects::binding_of<State::Exchanges>(service),
                                           {0, options.budget_bytes, options.period.count()}})) {
  state_->queues = &state_->exchanges->open(name, state_->terms);
}

Exchange::~Exchange() {
  if (!runtime::in_forked_child) state_->queues->inbox.drop_all();
}

void Exchange::share(Payload item, std::uint32_t cost) {
  state_->exchanges->share(*state_->queues, state_->terms, item.bytes(), cost);
}

Inbox<Message>& Exchange::inbox() { return state_->queues->inbox; }

}  // namespace skipring
