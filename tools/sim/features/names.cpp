// T1: if members differ on a named object, a survivor finds that, and never otherwise. The run goes
// on, so that a difference found only by a rank that dies has to be found again.
#include "../scenario.hpp"
#include "features/objects/declarations.hpp"

#include <set>

namespace skipring::sim::names {
namespace {

using features::objects::Declarations;

struct Ledger {
  std::map<std::string, std::map<int, std::string>> signatures;  // by name and process
  std::map<std::string, std::map<int, std::uint64_t>> finders;   // the same: the latest view
};

class Declarer final : public Actor, private Declarations::Listener {
 public:
  Declarer(World& world, int process, Ledger& ledger) : Actor(world, process), ledger_(ledger) {}

  std::vector<protocol::Feature*> features() override { return {&declarations_}; }
  void act(Cause cause, bool /*on_main_thread*/) override {
    const std::string name(1, static_cast<char>('a' + world_.random.below(6)));
    const std::string signature = world_.random.one_in(8) ? "odd" : "usual";
    if (!ledger_.signatures[name].try_emplace(process_, signature).second) return;
    world_.audit.note(process_, "declares ", name, " as ", signature);
    declarations_.declare({"Best", name, signature}, cause.generation);
  }
  void meet(int /*number*/) override { act(own_cause(), true); }

 private:
  void mismatch(const std::string& what) override {
    world_.audit.note(process_, "finds that ", what);
    ledger_.finders[what.substr(what.find('"') + 1, 1)][process_] = standing_.view;
  }

  Ledger& ledger_;
  Declarations declarations_{*this};
};

class Names final : public Scenario {
 public:
  explicit Names(World& world) : world_(world) {}

  int meetings() const override { return 2; }
  std::unique_ptr<Actor> actor_for(int process) override {
    return std::make_unique<Declarer>(world_, process, ledger_);
  }
  void close(Totals& totals) override {
    Audit& audit = world_.audit;
    // One that is lost only as the service ends has answered the last wave, and so had its say.
    std::uint64_t last_view = 0;
    for (int process = 0; process < audit.processes(); ++process) {
      if (audit.survived(process)) last_view = std::max(last_view, audit.of(process).view);
    }
    const auto counts = [&](const auto& finder) {
      return audit.survived(finder.first) || finder.second == last_view;
    };
    for (const auto& [name, signatures] : ledger_.signatures) {
      std::set<std::string> of_all, of_members;
      for (const auto& [process, signature] : signatures) {
        of_all.insert(signature);
        if (audit.survived(process) && !audit.of(process).has_left) of_members.insert(signature);
      }
      const auto& finders = ledger_.finders[name];
      if (of_all.size() == 1 && !finders.empty()) {
        audit.fail(finders.begin()->first, "T1: a mismatch of ", name, ", on which all agree");
      }
      if (of_members.size() == 1 || of_members.empty()) continue;
      if (std::ranges::none_of(finders, counts)) {
        audit.fail(signatures.begin()->first, "T1: nobody finds that ranks differ on ", name);
      }
      ++totals["mismatches"];
    }
  }

 private:
  World& world_;
  Ledger ledger_;
};

const Mode mode{"names", "the names of the toolkit's objects", run_scenarios<Names>};

}  // namespace
}  // namespace skipring::sim::names
