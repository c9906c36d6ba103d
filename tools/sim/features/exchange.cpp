// X1 and X2: each round is compared with all that the ranks gave to it. In some runs the period
// never ends, and in some the ranks share until they shut down: either would hang a run if an
// ending waited for the exchange.
#include "../scenario.hpp"
#include "features/exchange/rounds.hpp"
#include "watcher.hpp"

#include <set>

namespace skipring::sim::exchange {
namespace {

using features::exchange::Rounds;
using features::exchange::Shortlist;
using features::exchange::Terms;

using Item = std::vector<std::byte>;
// g++ 12 warns falsely of the vectors' own comparison.
struct ByBytes {
  bool operator()(const Item& a, const Item& b) const {
    return std::ranges::lexicographical_compare(a, b);
  }
};
using Items = std::set<Item, ByBytes>;
using RoundId = std::pair<std::uint64_t, int>;  // the view, and the number in it

std::uint32_t cost_of(const Item& item) {
  return item.empty() ? 3 : std::to_integer<std::uint32_t>(item.back()) % 8;
}

class Ledger {
 public:
  Ledger(World& world, Terms terms) : audit_(world.audit), terms_(terms) {}

  void gave(int process, RoundId round, Items items) { rounds_[round][process] = std::move(items); }

  void received(int process, RoundId round, std::span<const Rounds::Item> items) {
    const std::map<int, Items>& given = rounds_.at(round);
    const protocol::Layout& layout = *audit_.of(process).layout;
    const std::uint32_t last_cost = cost_that_overflows(given);
    Items seen;
    std::size_t bytes = 0;
    for (const auto& [origin, content] : items) {
      const Item item(content.begin(), content.end());
      const auto giver = given.find(layout.process_of(origin));
      if (giver == given.end() || !giver->second.contains(item)) {
        audit_.fail(process, "X1: an item was not shared by its origin for this round");
      }
      if (given.at(process).contains(item)) audit_.fail(process, "X1: a rank gets its own item");
      if (!seen.insert(item).second) audit_.fail(process, "X1: an item comes twice");
      if (cost_of(item) > last_cost) audit_.fail(process, "X1: an item displaces a cheaper one");
      bytes += item.size();
    }
    if (bytes > terms_.budget_bytes) audit_.fail(process, "X1: a round is over the budget");
    if (given.size() != layout.members().size()) audit_.fail(process, "X1: a round lacks a rank");
    for (const auto& [giver, shared] : given) {
      for (const Item& item : shared) {
        if (cost_of(item) < last_cost && !seen.contains(item) &&
            !given.at(process).contains(item)) {
          audit_.fail(process, "X1: a cheap item that fits is missing");
        }
      }
    }
    items_received_ += items.size();
  }

  void close(Totals& totals) {
    // A request that crosses a call may cause one round without items, and never two.
    bool was_empty = false;
    for (const auto& [id, given] : rounds_) {
      const bool is_whole = given.size() == audit_.layouts()[id.first]->members().size();
      const bool is_empty = is_whole && std::ranges::all_of(given, [](const auto& part) {
                              return part.second.empty();
                            });
      if (is_empty && was_empty) audit_.fail(given.begin()->first, "X2: rounds go on while idle");
      was_empty = is_empty;
    }
    totals["rounds of exchanges"] += rounds_.size();
    totals["items received"] += items_received_;
  }

 private:
  /// The least cost such that the items up to it do not all fit.
  std::uint32_t cost_that_overflows(const std::map<int, Items>& given) const {
    Items all;
    for (const auto& [giver, shared] : given) all.insert(shared.begin(), shared.end());
    std::map<std::uint32_t, std::size_t> bytes_by_cost;
    for (const Item& item : all) bytes_by_cost[cost_of(item)] += item.size();
    std::size_t sum = 0;
    for (const auto& [cost, bytes] : bytes_by_cost) {
      sum += bytes;
      if (sum > terms_.budget_bytes) return cost;
    }
    return UINT32_MAX;
  }

  Audit& audit_;
  Terms terms_;
  std::map<RoundId, std::map<int, Items>> rounds_;  // what each process gave
  std::uint64_t items_received_ = 0;
};

class Sharer final : public Actor, private Rounds::Listener {
 public:
  Sharer(World& world, int process, Ledger& ledger, Terms terms, bool floods)
      : Actor(world, process), ledger_(ledger), terms_(terms), floods_(floods) {
    watcher_.view = [this] {
      round_ = {standing_.view, 0};
      awaits_result_ = false;
      wake();
    };
  }

  std::vector<protocol::Feature*> features() override { return {&rounds_, &watcher_}; }
  void start() override {
    if (floods_) flood();
  }
  void act(Cause /*cause*/, bool /*on_main_thread*/) override {
    for (int count = world_.random.one_of({1, 3, 12}); count > 0; --count) share();
  }
  void meet(int /*number*/) override {
    act(own_cause(), true);
    if (Time(terms_.period_ns) == protocol::never) return;
    wait_until("waits for a round",
               [this, taken = taken_] { return taken_ > taken || standing_.closed; });
  }

 private:
  void share() {
    // Few enough kinds that ranks often share equal ones.
    const int kind = world_.random.below(64);
    const std::size_t size = Random::mix(kind) % (terms_.budget_bytes / (1 + kind % 8) + 1);
    const Item item(size, static_cast<std::byte>(Random::mix(~kind)));
    if (shared_.empty()) rounds_.request(terms_);
    shared_.insert(item);
    list_.add(item, cost_of(item), standing_.rank);
  }
  void flood() {
    if (standing_.shutting_down || standing_.closed) return;
    share();
    post(world_.plan.link_delay + world_.plan.longest_delay / 256, [this] { flood(); });
  }

  Shortlist take_shared(const Terms& /*terms*/) override {
    if (std::exchange(awaits_result_, true)) ledger_.received(process_, round_, {});
    if (!floods_) world_.audit.note(process_, "gives ", shared_.size(), " items");
    const Time now = world_.audit.now();
    if (standing_.rank == standing_.layout->members().front()) {
      if (now - last_call_ < Time(terms_.period_ns)) world_.audit.fail(process_, "X1: too soon");
      last_call_ = now;
    }
    ++round_.second;
    ++taken_;
    ledger_.gave(process_, round_, std::exchange(shared_, {}));
    wake();
    return std::exchange(list_, Shortlist(terms_.budget_bytes));
  }
  void received(features::exchange::ObjectId /*id*/, const wire::Slice& /*owner*/,
                std::span<const Rounds::Item> items) override {
    if (!std::exchange(awaits_result_, false)) world_.audit.fail(process_, "X1: a second result");
    ledger_.received(process_, round_, items);
  }
  void dropped(std::uint64_t /*count*/) override {}

  Ledger& ledger_;
  const Terms terms_;
  const bool floods_;
  Rounds rounds_{*this};
  Watcher watcher_;
  Items shared_;
  Shortlist list_{terms_.budget_bytes};
  RoundId round_;
  int taken_ = 0;
  bool awaits_result_ = false;
  Time last_call_{};
};

class Exchanges final : public Scenario {
 public:
  explicit Exchanges(World& world)
      : world_(world),
        floods_(!world.plan.faults && world.random.one_in(8)),
        terms_(draw_terms(world)),
        ledger_(world, terms_) {}

  int meetings() const override { return 3; }
  std::unique_ptr<Actor> actor_for(int process) override {
    return std::make_unique<Sharer>(world_, process, ledger_, terms_, floods_);
  }
  void close(Totals& totals) override { ledger_.close(totals); }

 private:
  static Terms draw_terms(World& world) {
    const Time usual = world.plan.link_delay + Time(1);
    const Time period = world.random.one_of({Time(1), usual, usual, 8 * usual, protocol::never});
    return {1, world.random.one_of<std::uint64_t>({1, 16, 100, 600}), period.count()};
  }

  World& world_;
  bool floods_;
  Terms terms_;
  Ledger ledger_;
};

const Mode mode{"exchange", "Exchange", run_scenarios<Exchanges>};

}  // namespace
}  // namespace skipring::sim::exchange
