// W1 to W3, T3 and B1. No job does the same twice, and each adds the number of its execution. So a
// total lists what has counted, and is exact only if that is one whole tree.
#include "../../scenario.hpp"

#include "workers.hpp"

namespace skipring::sim::pool {
namespace {

using features::pool::Fault;

/// One run() of all ranks.
class Search {
 public:
  Search(World& world, int number) : world_(world), number_(number) {
    Random& random = world.random;
    pool = random.below(2);
    jobs_left_ = random.one_of({0, 10, 60, 60, 250});
    priorities_ = random.one_of({1, 1, 4});
    job_time_ = world.plan.application_delay * random.one_of({1, 4, 16});
    if (random.one_in(2)) moves_until_crash_ = random.below(12);
    if (random.one_in(10)) throw_at_ = random.below(jobs_left_ + 1);
    if (random.one_in(10)) stop_at_ = random.below(jobs_left_ + 1);
    for (int count = random.one_of({0, 1, 1, 1, 1, 5, 30}); count > 0; --count) {
      roots.push_back(add_job(none));
    }
  }

  features::pool::ObjectId pool = 0;
  std::vector<Job> roots;

  /// The id of the Best that its jobs offer to.
  features::pool::ObjectId best() const { return number_; }
  static std::uint64_t offer_of(std::uint64_t execution) { return Random::mix(execution + 1); }
  bool is_stopped_on(int process) const {
    return stopped_at_ && world_.audit.now() >= *stopped_at_ + (process % 3) * job_time_;
  }

  void called(int process) { callers_.insert(process); }

  void jobs_moved(int process, int rank) {
    if (moves_until_crash_-- != 0) return;
    world_.faults.crash_soon(process, world_.audit.of(process).layout->process_of(rank));
  }

  Execution execute(int process, Job job) {
    Random& random = world_.random;
    Execution execution{.duration = random.delay(job_time_), .added = executions_.size()};
    world_.audit.note(process, "runs job ", job, " of search ", number_, " as ", execution.added);
    if (is_stopped_on(process)) world_.audit.fail(process, "W3: a job starts after the stop");
    for (int count = random.one_of({0, 1, 2, 2, 3, 12}); count > 0 && jobs_left_-- > 0; --count) {
      execution.children.emplace_back(add_job(execution.added), random.below(priorities_));
    }
    executions_.push_back(job);
    has_thrown_ |= execution.throws = execution.added == throw_at_;
    if (execution.added == stop_at_) stopped_at_ = world_.audit.now() + Time(1);
    return execution;
  }

  void returned(int process, const Total& total, const std::optional<Fault>& fault,
                const features::best::Entry* entry) {
    world_.audit.note(process, "returns from search ", number_, fault ? ": " + fault->text : "");
    Return& result = returns_[process] = {.total = total};
    if (fault) result.fault = fault->code;
    if (!fault && entry != nullptr) result.best = entry->key;
    // Even a rank that is about to be excluded must not see a wrong total.
    if (!fault) check_total(process, result);
  }

  void close(Totals& totals) {
    Audit& audit = world_.audit;
    int deaths = 0;
    bool was_skipped = false;
    const Return* common = nullptr;
    for (int process = 0; process < audit.processes(); ++process) {
      const Standing& standing = audit.of(process);
      was_skipped |= standing.shutting_down && !callers_.contains(process);
      if (!audit.survived(process)) {
        ++deaths;
      } else if (const auto own = returns_.find(process); own != returns_.end()) {
        if (common == nullptr) common = &own->second;
        if (*common != own->second) audit.fail(process, "W1, B1: search ", number_, " ends unlike");
      } else if (callers_.contains(process) && !standing.has_left) {
        audit.fail(process, "W1: search ", number_, " never returns");
      }
    }
    if (common == nullptr) return;

    // A job is lost only with both its keepers. Ranks that leave may have been those.
    const int keepers = world_.plan.resizes > 0 || world_.plan.ranks < 3 ? 1 : 2;
    const int fatal_deaths = died_after_being_alone() ? 1 : 1 + keepers;
    const std::optional<Errc> fault = common->fault;
    const bool is_one_node = deaths >= fatal_deaths && died_on_one_node_of_several();
    if (is_one_node && !fault) ++totals["searches that outlived the ranks of a node"];
    if (fault == Errc::rank_lost ? deaths < fatal_deaths || is_one_node
        : fault == Errc::aborted ? !has_thrown_
                                 : fault == Errc::mismatch && !was_skipped) {
      audit.fail(-1, "W2: search ", number_, " fails for no reason, after ", deaths, " deaths");
    }
    if (deaths == 0 && has_thrown_ && !fault) audit.fail(-1, "W3: a job's exception is lost");
    if (deaths == 0 && !fault && common->total.size() != executions_.size()) {
      audit.fail(-1, "W1: without a death, ", executions_.size(), " jobs ran and ",
                 common->total.size(), " count");
    }
    ++totals[!fault                     ? "searches with a total"
             : fault == Errc::rank_lost ? "searches lost"
                                        : "searches that failed"];
    if (fault) return;
    totals["jobs that count"] += common->total.size();
    totals["jobs lost with their rank"] += executions_.size() - common->total.size();
  }

 private:
  struct Return {
    Total total;
    std::optional<Errc> fault{};
    std::optional<std::uint64_t> best{};
    bool operator==(const Return&) const = default;
  };
  static constexpr std::uint64_t none = UINT64_MAX;

  Job add_job(std::uint64_t parent) {
    parents_.push_back(parent);
    return parents_.size() - 1;
  }

  bool died_after_being_alone() const {
    return std::ranges::any_of(world_.audit.layouts(), [&](const auto& layout) {
      const std::vector<int>& members = layout->members();
      return members.size() == 1 && !world_.audit.survived(layout->process_of(members[0]));
    });
  }

  bool died_on_one_node_of_several() const {
    Audit& audit = world_.audit;
    std::set<int> nodes;
    for (int process = 0; process < audit.processes(); ++process) {
      if (!audit.survived(process)) nodes.insert(world_.node_of[process]);
    }
    const auto is_elsewhere = [&](int node) { return node >= 0 && !nodes.contains(node); };
    return nodes.size() == 1 && std::ranges::all_of(audit.layouts(), [&](const auto& layout) {
             return std::ranges::any_of(layout->roster().node_of_ranks(), is_elsewhere);
           });
  }

  void check_total(int process, const Return& result) const {
    const Audit& audit = world_.audit;
    std::vector<bool> counts(executions_.size()), is_done(parents_.size());
    for (const std::uint64_t execution : result.total) {
      const Job job = executions_.at(execution);
      if (is_done[job]) audit.fail(process, "W2: job ", job, " counts twice");
      is_done[job] = counts[execution] = true;
      if (!result.best || *result.best > offer_of(execution)) {
        audit.fail(process, "W2: job ", job, " counts, and its offer is lost");
      }
    }
    for (Job job = 0; job < parents_.size(); ++job) {
      const bool is_due = parents_[job] == none || counts[parents_[job]];
      if (is_done[job] && !is_due) audit.fail(process, "W2: job ", job, " counts, not its parent");
      if (is_due && !is_done[job] && !stopped_at_) audit.fail(process, "W2: job ", job, " is lost");
    }
  }

  World& world_;
  int number_;
  int jobs_left_ = 0;
  int priorities_ = 1;
  int moves_until_crash_ = -1;
  Time job_time_{};
  std::uint64_t throw_at_ = none, stop_at_ = none;
  bool has_thrown_ = false;
  std::optional<Time> stopped_at_;
  std::vector<std::uint64_t> parents_;  // by job, the execution that spawned it
  std::vector<Job> executions_;
  std::set<int> callers_;
  std::map<int, Return> returns_;
};

class Searcher final : public Actor, Program {
 public:
  Searcher(World& world, int process, std::deque<Search>& searches, int threads, Time patience)
      : Actor(world, process), searches_(searches), threads_(threads), workers_(*this, patience) {}

  std::vector<protocol::Feature*> features() override { return workers_.features(); }
  void meet(int number) override {
    search_ = &searches_[number];
    search_->called(process_);
    world_.audit.note(process_, "calls run() of search ", number);
    workers_.run(search_->pool, threads_, search_->roots);
    wait_until("waits in run()", [this] { return search_ == nullptr; });
  }
  std::string describe() const override {
    if (search_ == nullptr) return {};
    const protocol::Clue clue = workers_.pools.follow({search_->pool});
    return text_of("its pool waits for rank ", clue.next_rank, " ", clue.cause);
  }

 private:
  void schedule(Time delay, Action action) override { post(delay, std::move(action)); }
  Time time_to_wake() override { return world_.random.delay(world_.plan.callback_delay); }
  Execution execute(Job job) override {
    Execution execution = search_->execute(process_, job);
    workers_.offers.offer(search_->best(), {Search::offer_of(execution.added), standing_.rank},
                          protocol::from_application);
    return execution;
  }
  bool is_stopped() const override { return search_->is_stopped_on(process_); }
  void jobs_moved(int rank) override {
    if (search_ != nullptr) search_->jobs_moved(process_, rank);
  }
  void combine(Total& total, const Total& more) const override {
    total.insert(total.end(), more.begin(), more.end());
  }
  void returned(const Total& total, const std::optional<Fault>& fault) override {
    search_->returned(process_, total, fault, workers_.offers.find(search_->best()));
    search_ = nullptr;
    wake();
  }

  std::deque<Search>& searches_;
  const int threads_;
  Workers workers_;
  Search* search_ = nullptr;
};

class Searches final : public Scenario {
 public:
  explicit Searches(World& world)
      : world_(world),
        threads_(world.random.one_of({1, 1, 1, 2, 5})),
        patience_(world.plan.link_delay * world.random.one_of({1, 4, 16})) {
    for (int count = world.random.between(1, 3); count > 0; --count) {
      searches_.emplace_back(world, static_cast<int>(searches_.size()));
    }
  }

  // Faults wait for frames, so they strike the pool more often if little else goes on.
  void adapt(Plan& plan) override {
    // A rank that skips a run() would give an obstructed run a second cause.
    plan.early_shutdowns &= world_.random.one_in(4) && plan.obstructor < 0;
    if (!world_.random.one_in(4)) plan.deeds_per_phase = std::min(plan.deeds_per_phase, 2);
  }
  int meetings() const override { return static_cast<int>(searches_.size()); }
  std::unique_ptr<Actor> actor_for(int process) override {
    return std::make_unique<Searcher>(world_, process, searches_, threads_, patience_);
  }
  void close(Totals& totals) override {
    for (Search& search : searches_) search.close(totals);
  }

 private:
  World& world_;
  const int threads_;
  const Time patience_;
  std::deque<Search> searches_;
};

const Mode scenario_mode{"pool", "WorkPool", run_scenarios<Searches>};

}  // namespace
}  // namespace skipring::sim::pool
