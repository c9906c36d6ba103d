// B1, B3 and T3: entries only improve, and what one survivor holds reaches all before any ending
// that covers its offer. A Stop is a Best whose offers all have one key.
#include "../scenario.hpp"
#include "features/best/entries.hpp"
#include "watcher.hpp"

namespace skipring::sim::best {
namespace {

using features::best::Entries;
using features::best::Entry;
using features::best::ObjectId;

constexpr ObjectId stop_id = 0;

struct Offer {
  ObjectId id;
  Entry entry;
  Work work;
  std::uint64_t view;
  std::vector<int> holders{};  ///< the processes whose entry it has been
};

/// The order of B1, stated apart from the protocol's.
bool is_as_good(const Entry* held, const Entry& other) {
  const auto order = [](const Entry& entry) { return std::pair(entry.key, entry.origin); };
  return held != nullptr && order(*held) <= order(other);
}

class Ledger {
 public:
  explicit Ledger(World& world) : world_(world), audit_(world.audit) {}

  /// Mostly better than all before, and often equal to another rank's.
  Entry draw(int process, ObjectId id) {
    level_ -= world_.random.below(2);
    const std::uint64_t key = id == stop_id ? 0 : level_ + world_.random.below(3);
    const auto number = static_cast<std::uint32_t>(offers_.size());
    return {key, audit_.of(process).rank, wire::adopt(payload_of(number, world_.payload_size()))};
  }
  void offered(int process, ObjectId id, const Entry& entry, Work work) {
    audit_.note(process, "offers ", entry.key, " to object ", id);
    offers_.push_back({id, entry, work, audit_.of(process).view});
  }

  void improved(int process, ObjectId id, const Entry& entry) {
    audit_.note(process, "learns ", entry.key, " of rank ", entry.origin, " for object ", id);
    // A replacement may offer the very same as the dead rank did. Then the later one counts.
    const auto offer = std::find_if(offers_.rbegin(), offers_.rend(), [&](const Offer& each) {
      return each.id == id && is_same(each.entry, entry);
    });
    if (offer == offers_.rend()) audit_.fail(process, "B1: an entry was never offered");
    const Entry*& held = held_[{process, id}];
    if (held != nullptr && !is_as_good(&entry, *held))
      audit_.fail(process, "B1: a bound got worse");
    held = &offer->entry;
    offer->holders.push_back(process);
    if (audit_.of(process).was_member_of(offer->view)) {
      audit_.work_ended(process, offer->work, "an offer");
    }
  }

  /// The process must have all that was offered before the endings that it has seen.
  void check(int process, const char* moment) {
    const Standing& standing = audit_.of(process);
    for (const Offer& offer : offers_) {
      const bool is_due = offer.work.quiesces < standing.quiesces_ended ||
                          offer.work.quiet_rounds < standing.quiet_rounds;
      if (!is_due || is_as_good(held_[{process, offer.id}], offer.entry)) continue;
      for (const int holder : offer.holders) {
        if (vouches(holder)) audit_.object(process, holder, "B1: an offer is missing ", moment);
      }
    }
  }

  void close(Totals& totals) {
    for (int process = 0; process < audit_.processes(); ++process) {
      const Standing& standing = audit_.of(process);
      if (!audit_.survived(process) || !standing.first_view || standing.has_left) continue;
      for (const Offer& offer : offers_) {
        const Entry* held = held_[{process, offer.id}];
        for (const int holder : offer.holders) {
          if (!audit_.survived(holder) || !vouches(holder)) continue;
          if (!is_as_good(held, offer.entry)) audit_.fail(process, "B1: an offer is lost");
          if (!audit_.of(holder).has_left && !is_same(*held, *held_[{holder, offer.id}])) {
            audit_.fail(process, "B1: the entries differ in the end");
          }
        }
      }
    }
    totals["offers"] += offers_.size();
  }

 private:
  static bool is_same(const Entry& a, const Entry& b) {
    return a.key == b.key && a.origin == b.origin && a.witness.text() == b.witness.text();
  }
  /// What a rank handed over as it left may have died with those who stayed.
  bool vouches(int holder) { return !world_.plan.faults || !audit_.of(holder).closed; }

  World& world_;
  Audit& audit_;
  std::uint64_t level_ = 1'000'000;
  std::deque<Offer> offers_;
  std::map<std::pair<int, ObjectId>, const Entry*> held_;
};

class Solver final : public Actor, private Entries::Listener {
 public:
  Solver(World& world, int process, Ledger& ledger) : Actor(world, process), ledger_(ledger) {
    watcher_.ending = [this](protocol::Ending ending) {
      if (ending == protocol::Ending::quiesce) ledger_.check(process_, "after a quiesce");
      if (ending == protocol::Ending::quiet_round) ledger_.check(process_, "after a quiet round");
    };
  }

  std::vector<protocol::Feature*> features() override { return {&entries_, &state_, &watcher_}; }
  void start() override {
    ledger_.check(process_, "on a rank that joins (T3)");
    if (world_.random.one_in(3)) keep_improving(60);
  }
  void act(Cause cause, bool /*on_main_thread*/) override {
    const ObjectId id = world_.random.one_in(8) ? stop_id : world_.random.between(1, 2);
    for (int burst = world_.random.one_of({1, 1, 2, 6}); burst > 0; --burst) offer(id, cause);
  }
  void meet(int /*number*/) override { act(own_cause(), true); }

 private:
  void offer(ObjectId id, Cause cause) {
    const Entry entry = ledger_.draw(process_, id);
    if (is_as_good(entries_.find(id), entry)) return;
    ledger_.offered(process_, id, entry, work_of(cause));
    entries_.offer(id, entry, cause.generation);
  }
  /// Another thread, which goes on beside the main one's quiesces and until a resize closes it.
  void keep_improving(int left) {
    if (left == 0 || standing_.closed || standing_.shutting_down) return;
    if (!standing_.awaited_inbox) offer(1, own_cause());
    post(world_.random.delay(world_.plan.link_delay), [this, left] { keep_improving(left - 1); });
  }

  void improved(ObjectId id, const Entry& entry, protocol::Generation /*generation*/) override {
    ledger_.improved(process_, id, entry);
  }
  // A rank that leaves is asked for the offers that got in just before it closed.
  void collect_offers() override {
    if (!standing_.closed || standing_.shutting_down || standing_.awaited_inbox) return;
    for (int burst = world_.random.below(6); burst > 0; --burst) offer(2, own_cause());
  }

  Ledger& ledger_;
  Entries entries_{*this};
  features::best::JoinState state_{entries_};
  Watcher watcher_;
};

class Bests final : public Scenario {
 public:
  explicit Bests(World& world) : world_(world), ledger_(world) {}

  int meetings() const override { return 2; }
  std::unique_ptr<Actor> actor_for(int process) override {
    return std::make_unique<Solver>(world_, process, ledger_);
  }
  void close(Totals& totals) override { ledger_.close(totals); }

 private:
  World& world_;
  Ledger ledger_;
};

const Mode mode{"best", "Best and Stop", run_scenarios<Bests>};

}  // namespace
}  // namespace skipring::sim::best
