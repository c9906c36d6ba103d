// D1 to D3. A program is started three times, on other ranks each time, while ranks die, join and
// leave. Each start finds the disk as it was at some moment of the one before. Every save is read
// back and checked, and so is every total.
#include "../../scenario.hpp"

#include "features/saves/saves.hpp"
#include "ledger.hpp"

namespace skipring::sim::saves {
namespace {

using features::saves::Archive;
using features::saves::Outset;
using protocol::Time;

/// One start of the program.
class Start final : public Scenario {
 public:
  Start(World& owner, Ledger& records);

  void adapt(Plan& plan) override {
    plan.early_shutdowns = false;
    plan.deeds_per_phase = std::min(plan.deeds_per_phase, 2);
  }
  int meetings() const override { return static_cast<int>(ledger.trees.size()); }
  std::unique_ptr<Actor> actor_for(int process) override;
  void close(Totals& totals) override;

  void returned(int process, std::uint64_t tree, Total total, const features::best::Entry* entry);

  World& world;
  Ledger& ledger;
  Outset outset;
  const int threads;
  const Time patience, interval, job_time, disk_time;
  const bool has_locals;
  int failure_odds = 0;
  int jobs_until_stop = -1;
  bool is_stopped = false;

  /// Stands in for Collectives: each is called once all ranks have staged the next version.
  std::vector<Action> in_checkpoint;
  std::uint64_t first_ranks_version = 0;

 private:
  Contents origin_;
  std::set<std::uint64_t> finished_;
  bool had_partial_run_ = false;
  std::map<std::uint64_t, bool> is_saved_;
};

class Rank final : public Actor, pool::Program, features::saves::Saves::Host {
 public:
  Rank(Start& start, int process)
      : Actor(start.world, process),
        start_(start),
        workers_(*this, start.patience),
        saves_(*this, workers_.offers, start.interval) {
    workers_.pools.save_with(saves_);
  }

  std::vector<protocol::Feature*> features() override {
    std::vector<protocol::Feature*> all = workers_.features();
    all.insert(std::ranges::find(all, &workers_.pools), &outset_giver_);
    all.insert(std::ranges::find(all, &workers_.pools), &saves_);
    return all;
  }
  void start() override {
    if (process_ < world_.plan.ranks) checkpoint(1);
  }
  void meet(int number) override {
    tree_ = &start_.ledger.trees[number];
    world_.audit.note(process_, "calls run() of search ", number);
    workers_.run(tree_->label.pool.size(), start_.threads, tree_->roots, tree_->label);
    wait_until("waits in run()", [this] { return tree_ == nullptr; });
  }

 private:
  /// Does what a service's constructor does for those who found the job.
  struct OutsetGiver final : protocol::Feature {
    explicit OutsetGiver(Rank& owner) : rank(owner) {}
    const char* name() const override { return "outset"; }
    void on_view(const protocol::ViewChange& change) override {
      if (change.view.epoch == 0) rank.saves_.start(rank.start_.outset);
    }
    void on_messages(const protocol::Delivery& /*delivery*/) override {}
    Rank& rank;
  };

  void checkpoint(std::uint64_t version) {
    if (version > 40 || standing_.shutting_down) return;
    const std::uint64_t job = start_.outset.job;
    saves_.checkpoints().stage(
        version, {Ledger::part_of(job, version, -1), Ledger::part_of(job, version, process_)});
    start_.in_checkpoint.emplace_back([this, version] {
      post(world_.random.delay(world_.plan.link_delay), [this, version] {
        if (standing_.shutting_down) return;
        saves_.checkpoints().commit({version, start_.has_locals ? world_.plan.ranks : 0});
        if (process_ == 0) start_.first_ranks_version = version;
        checkpoint(version + 1);
      });
    });
    if (std::ssize(start_.in_checkpoint) < world_.plan.ranks) return;
    for (const Action& go_on : std::exchange(start_.in_checkpoint, {})) go_on();
  }

  // The program.

  void schedule(Time delay, Action action) override { post(delay, std::move(action)); }
  Time time_to_wake() override { return world_.random.delay(world_.plan.callback_delay); }
  pool::Execution execute(Job job) override {
    pool::Execution execution = tree_->execute(job, world_.random);
    execution.duration = world_.random.delay(start_.job_time);
    world_.audit.note(process_, "runs job ", job, " as ", execution.added);
    workers_.offers.offer(tree_->best, {Tree::offer_of(execution.added), standing_.rank},
                          protocol::from_application);
    start_.is_stopped |= start_.jobs_until_stop-- == 0;
    return execution;
  }
  bool is_stopped() const override { return start_.is_stopped; }
  void combine(Total& total, const Total& more) const override {
    total.insert(total.end(), more.begin(), more.end());
  }
  void returned(const Total& total, const std::optional<features::pool::Fault>& fault) override {
    world_.audit.note(process_, "returns from run()");
    if (!fault)
      start_.returned(process_, tree_->label.index, total, workers_.offers.find(tree_->best));
    tree_ = nullptr;
    wake();
  }

  // The disk's thread.

  void on_disk(std::function<void(Archive&)> task) {
    const Time now = world_.audit.now();
    disk_free_at_ = std::max(disk_free_at_, now) + world_.random.delay(start_.disk_time) + Time(1);
    post(disk_free_at_ - now, [this, task = std::move(task)] {
      Archive archive(start_.ledger.disk);
      task(archive);
    });
  }
  void crash_soon() {
    world_.faults.crash_soon(process_, world_.random.below(world_.audit.processes()));
  }
  void joined(const Outset* /*outset*/) override {}
  std::vector<features::pool::Excerpt> cut_pools(std::uint64_t cut) override {
    return workers_.pools.take_cut(cut);
  }
  void write(features::saves::Draft draft) override {
    has_written_global_ = draft.global.has_value();
    if (!draft.excerpts.empty() && world_.random.one_in(200)) crash_soon();
    on_disk([this, draft = std::move(draft)](Archive& archive) {
      if (start_.failure_odds > 0 && world_.random.one_in(start_.failure_odds)) {
        return saves_.written(draft.id, {.failure = "the disk is full"});
      }
      saves_.written(draft.id, archive.write(draft));
    });
  }
  void commit(SaveId id, features::saves::Manifest manifest,
              std::optional<std::string> failure) override {
    if (id.view == 0 && has_written_global_ && !failure && !manifest.checkpoint) {
      world_.audit.fail(process_, "D1: a rank has let go of the checkpoint that a save chose");
    }
    for (const auto& run : manifest.runs) {
      for (const auto& file : run.files) world_.totals["loans recalled"] += file.recalled.size();
    }
    on_disk([=, this](Archive& archive) { complete(archive, id, manifest, !failure); });
  }
  void complete(Archive& archive, SaveId id, const features::saves::Manifest& manifest,
                bool whole) {
    const auto fail = [this](const std::string& damage) { world_.audit.fail(process_, damage); };
    try {
      if (whole) archive.commit(id, manifest, start_.outset.origin, fail);
    } catch (const features::saves::Damaged& damage) {
      if (id.view + 1 == world_.audit.layouts().size()) fail(damage.what());
      whole = false;  // the next view's first member has pruned it
    }
    if (whole) start_.ledger.check(id, world_.audit);
    ++world_.totals[whole ? "saves" : "saves that failed"];
    archive.prune(id, start_.outset.origin);
    saves_.committed(id, whole);
  }
  void fetch(const features::pool::ShareTicket& ticket,
             std::vector<features::saves::JobsFile> files, features::pool::Share share) override {
    if (world_.random.one_in(20)) crash_soon();
    on_disk([=, this](Archive& archive) mutable {
      for (const auto& file : files) archive.add_jobs(*start_.outset.origin, file, share);
      workers_.pools.on_share(ticket, share);
    });
  }
  void done(bool /*succeeded*/) override {}

  Start& start_;
  pool::Workers workers_;
  features::saves::Saves saves_;
  OutsetGiver outset_giver_{*this};
  Tree* tree_ = nullptr;
  Time disk_free_at_{};
  bool has_written_global_ = false;
};

Start::Start(World& owner, Ledger& records)
    : world(owner),
      ledger(records),
      threads(world.random.one_of({1, 1, 1, 2, 5})),
      patience(world.plan.link_delay * world.random.one_of({1, 4})),
      interval(world.plan.link_delay * world.random.one_of({4, 4, 30, 100'000})),
      job_time(world.plan.application_delay * world.random.one_of({1, 4, 16})),
      disk_time(world.plan.link_delay * world.random.one_of({1, 4})),
      has_locals(!world.random.one_in(4)),
      origin_(ledger.check_newest(world.audit)) {
  if (world.random.one_in(5)) failure_odds = 20;
  if (world.random.one_in(3)) jobs_until_stop = world.random.below(60);
  const Archive archive(ledger.disk);
  outset.job = archive.next_job();
  if (const std::vector<SaveId> saves = archive.saves(); !saves.empty()) {
    outset.origin = saves.front();
    outset.manifest = archive.manifest(saves.front());
    world.totals["searches resumed"] += origin_.totals.size() - origin_.finished.size();
  }
}

std::unique_ptr<Actor> Start::actor_for(int process) {
  return std::make_unique<Rank>(*this, process);
}

void Start::returned(int process, std::uint64_t tree, Total total,
                     const features::best::Entry* entry) {
  const Audit& audit = world.audit;
  const std::vector<Job> nothing;
  const Tree& search = ledger.trees[tree];
  const std::string flaw = search.flaw(total, is_stopped ? nullptr : &nothing, entry);
  if (!flaw.empty()) audit.fail(process, "D1: in the total of search ", tree, ", ", flaw);
  if (!is_stopped) finished_.insert(tree);

  const bool is_saved = is_saved_.try_emplace(tree, !had_partial_run_).first->second;
  const bool is_partial = !search.flaw(total, &nothing, entry).empty();
  had_partial_run_ |= is_partial;
  if (world.plan.views_change() || !is_saved) return;
  std::ranges::sort(total);
  if (!std::ranges::includes(total, origin_.totals[tree])) {
    audit.fail(process, "D1: search ", tree, " has not gone on from its save");
  }
  if (is_partial && failure_odds == 0 && ledger.check_newest(audit).totals[tree] != total) {
    audit.fail(process, "D1: search ", tree, " has stopped, and is not saved as it stands");
  }
}

void Start::close(Totals& /*totals*/) {
  Audit& audit = world.audit;
  const Contents last = ledger.check_newest(audit);
  for (const auto& [tree, total] : origin_.totals) {
    if (!total.empty() && !last.totals.contains(tree))
      audit.fail(-1, "D1: search ", tree, " is no longer saved");
  }
  if (failure_odds > 0 || world.plan.faults) return;
  if (!std::ranges::includes(last.finished, finished_)) {
    audit.fail(-1, "D1: the save at shutdown lacks a search that has ended");
  }
  if (!world.plan.views_change() && last.version < first_ranks_version) {
    audit.fail(-1, "D1: the save at shutdown has checkpoint ", last.version, ", not ",
               first_ranks_version);
  }
}

void run_starts(const Request& request, Totals& totals) {
  Random random(request.seed);
  Ledger ledger(random);
  for (int start = 0; start < 3; ++start) {
    Request own = request;
    own.seed = Random::mix(request.seed) + start;
    World world(own, Upheaval::by_seed, totals);
    world.add(std::make_unique<Start>(world, ledger));

    std::optional<decltype(MemoryDisk::folders)> when_killed;
    ledger.disk.before_change = [&, left = random.below(80)]() mutable {
      if (left-- == 0) when_killed = ledger.disk.folders;
    };
    world.run();
    if (when_killed) ledger.disk.folders = std::move(*when_killed);
  }
}

const Mode saves_mode{"saves", "saves on disk, over three starts of a program", run_starts};

}  // namespace
}  // namespace skipring::sim::saves
