// G1: each gather gives all survivors the same list, with the part of every member of its view.
#include "features/gather/gather.hpp"

#include "../scenario.hpp"

namespace skipring::sim::gather {
namespace {

using features::gather::Gather;

class Ledger {
 public:
  explicit Ledger(World& world) : world_(world), audit_(world.audit) {}

  /// Returns the part to give.
  std::vector<std::byte> called(int process, int number) {
    audit_.note(process, "calls gather ", number);
    Call& call = calls_[{number, process}];
    call.part = payload_of(static_cast<std::uint32_t>(calls_.size()), world_.payload_size());
    return call.part;
  }

  void ended(int process, int number, const Gather::Result& result) {
    audit_.note(process, "ends gather ", number);
    const protocol::Layout& layout = *audit_.of(process).layout;
    Call& own = calls_.at({number, process});
    std::vector<int>& givers = own.givers.emplace();
    std::optional<int> absent;
    auto part = result.parts.begin();
    for (const int rank : layout.members()) {
      const int member = layout.process_of(rank);
      const auto call = calls_.find({number, member});
      if (call == calls_.end() && audit_.of(member).shutting_down) {
        // Only after a death can such a rank stay after all.
        if (audit_.of(member).shut_down_to_leave && !audit_.plan().faults) {
          audit_.fail(process, "G1: gather ", number, " does not wait for rank ", rank,
                      " to leave");
        }
        if (!absent) absent = rank;
      } else if (call == calls_.end() || part == result.parts.end() || part->first != rank ||
                 !std::ranges::equal(part->second.bytes(), call->second.part)) {
        audit_.fail(process, "G1: gather ", number, " lacks the part of rank ", rank);
      } else {
        givers.push_back(member);
        ++part;
      }
    }
    if (part != result.parts.end() || absent != result.absent) {
      audit_.fail(process, "G1: gather ", number, " misstates who took part");
    }
  }

  void close(Totals& totals) {
    std::map<int, std::vector<int>> lists;
    for (const auto& [key, call] : calls_) {
      const auto [number, process] = key;
      if (!audit_.survived(process)) continue;
      if (!call.givers) {
        if (audit_.of(process).has_left) continue;
        audit_.fail(process, "G1: gather ", number, " never ends");
      }
      if (lists.try_emplace(number, *call.givers).first->second != call.givers) {
        audit_.fail(process, "G1: gather ", number, " differs between survivors");
      }
    }
    totals["gathers"] += lists.size();
  }

 private:
  struct Call {
    std::vector<std::byte> part;
    std::optional<std::vector<int>> givers;  ///< the processes in its result
  };

  World& world_;
  Audit& audit_;
  std::map<std::pair<int, int>, Call> calls_;  // by number and process
};

class Gatherer final : public Actor, private Gather::Listener {
 public:
  Gatherer(World& world, int process, Ledger& ledger) : Actor(world, process), ledger_(ledger) {}

  std::vector<protocol::Feature*> features() override { return {&gather_}; }
  void meet(int number) override {
    if (std::cmp_less(number, gather_.completed())) return;  // before this rank joined
    open_.push_back(number);
    gather_.contribute(ledger_.called(process_, number), protocol::from_application);
    if (world_.random.one_in(2))
      wait_until("waits in all_gather", [this] { return open_.empty(); });
  }

 private:
  void gathered(Gather::Result result) override {
    if (open_.empty()) world_.audit.fail(process_, "G1: a gather ends that was not called");
    ledger_.ended(process_, open_.front(), result);
    open_.pop_front();
    wake();
  }

  Ledger& ledger_;
  Gather gather_{*this};
  std::deque<int> open_;
};

class Gathers final : public Scenario {
 public:
  explicit Gathers(World& world)
      : world_(world), ledger_(world), count_(world.random.between(1, 6)) {}

  int meetings() const override { return count_; }
  std::unique_ptr<Actor> actor_for(int process) override {
    return std::make_unique<Gatherer>(world_, process, ledger_);
  }
  void close(Totals& totals) override { ledger_.close(totals); }

 private:
  World& world_;
  Ledger ledger_;
  int count_;
};

const Mode mode{"gather", "all_gather", run_scenarios<Gathers>};

}  // namespace
}  // namespace skipring::sim::gather
