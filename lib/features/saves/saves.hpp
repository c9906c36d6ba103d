// Makes the saves of a job, one at a time, in two passes over the first member's tree:
//
// 1. Prepare, Ready: the members agree on the latest checkpoint that any of them has committed.
// 2. Cut, Written: each writes its part of that, and its accounts of the open runs.
// 3. The first member writes the manifest, and says Done.
//
// Nobody waits for any of it. A change of view drops the save, and another begins.
//
// Invariant: what a save holds could have been the state of the job. The runs are cut after the
// checkpoint is chosen, and the entries of Best objects are taken after the runs. So it has all the
// runs before its checkpoint, and all offers of the jobs that count.
#pragma once

#include "features/best/entries.hpp"
#include "features/saves/archive.hpp"
#include "features/saves/checkpoints.hpp"

namespace skipring::features::saves {

using protocol::Time;

/// What a job has started from. The same in all its processes.
struct Outset {
  std::string directory{};
  std::uint64_t job = 0;
  std::optional<SaveId> origin{};
  Manifest manifest{};  ///< of `origin`
  SKIPRING_FIELDS(directory, job, origin, manifest)

  /// Null unless it is saved.
  const SavedRun* find(const pool::RunLabel& label) const;
};

class Saves final : public protocol::Feature, public pool::Saver {
 public:
  /// It answers later, and does its tasks in order.
  class Host {
   public:
    /// A rank that joins learns the outset from a member. Null: that one does not save.
    virtual void joined(const Outset* outset) = 0;
    /// Pools::take_cut().
    virtual std::vector<pool::Excerpt> cut_pools(std::uint64_t cut) = 0;
    /// Answers with written().
    virtual void write(Draft draft) = 0;
    /// Completes the save, or gives it up if there is a failure. Answers with committed().
    virtual void commit(SaveId id, Manifest manifest, std::optional<std::string> failure) = 0;
    /// Adds those files of the origin to `share`, and answers with Pools::on_share().
    virtual void fetch(const pool::ShareTicket& ticket, std::vector<JobsFile> files,
                       pool::Share share) = 0;
    /// On every member.
    virtual void done(bool succeeded) = 0;

   protected:
    ~Host() = default;
  };

  Saves(Host& host, best::Entries& entries, Time interval)
      : host_(host), entries_(entries), interval_(interval) {}

  /// Before the first view. Without it, or a state that has it, nothing is ever saved.
  void start(Outset outset);
  Checkpoints& checkpoints() { return checkpoints_; }
  void declare_best(const std::string& name, const std::string& type) {
    best_types_.emplace(name, type);
  }

  void written(SaveId id, Receipt receipt);
  void committed(SaveId id, bool succeeded);

  const char* name() const override { return "saves"; }
  void on_view(const protocol::ViewChange& change) override;
  void on_messages(const protocol::Delivery& delivery) override;
  void on_ending(protocol::Ending ending) override;
  void advance(Time now) override;
  Time next_deadline() const override { return view_.deadline; }
  std::optional<protocol::Stall> stall() const override;
  bool has_state() const override { return true; }
  Slice save() const override;
  void load(const Slice& state) override;

 private:
  struct Message;
  /// Moves whenever there is something new to save, open runs apart.
  struct Stamp {
    std::uint64_t checkpoints, runs, entries;
    bool operator==(const Stamp&) const = default;
  };
  enum class Pass { none, ready, written };

  /// All that a change of view ends.
  struct InView {
    std::uint64_t number = 0;  ///< of the latest save that has begun
    Pass owed = Pass::none;    ///< this rank has its own answer to that
    std::size_t answers = 0;   ///< of children, to the pass under way
    std::optional<Milestone> milestone{};
    Receipt receipt{};
    std::size_t closed_children = 0;
    bool is_closed = false;  ///< the whole subtree is in shutdown

    // On the first member.
    std::uint64_t begun = 0, tried = 0, wanted = 0;
    std::optional<Milestone> chosen{};
    Time deadline = protocol::never;
  };

  void begun() override { ++open_runs_; }
  void ended(const pool::RunLabel& label, const std::vector<Slice>* totals) override;
  bool resume(const pool::RunLabel& label, const pool::ShareTicket& ticket) override;
  std::uint64_t request_save() override;
  bool has_tried(std::uint64_t save) const override { return view_.tried >= save; }

  bool is_first() const { return outset_ && rank_ >= 0 && tree_.parent < 0; }
  bool is_saving() const { return view_.begun > view_.tried; }
  SaveId id() const { return {outset_->job, epoch_, view_.number}; }
  Stamp stamp() const { return {checkpoints_.commits(), finished_.size(), entries_.changes()}; }
  Time next_save() const;

  void receive(Message message);
  void keep_later(const std::optional<Milestone>& milestone);
  void cut(const std::optional<Milestone>& milestone);
  void answer_pass();
  void commit(Receipt receipt);
  void close();
  void lead(Time now);
  void begin();
  void send_up(Message message);
  void send_down(Message message);
  void set_busy(bool busy);

  Host& host_;
  best::Entries& entries_;
  const Time interval_;
  std::optional<Outset> outset_;

  Checkpoints checkpoints_;
  std::map<std::string, std::string> best_types_;
  std::map<std::pair<std::string, std::uint64_t>, SavedRun> finished_;
  int open_runs_ = 0;
  bool in_shutdown_ = false;

  std::uint64_t epoch_ = 0;
  int rank_ = -1;
  std::size_t members_ = 0, place_ = 0;  // this rank's, among them
  protocol::Tree tree_;
  InView view_;

  // On the first member.
  std::optional<Stamp> tried_;  // of the latest save; none if another is due whatever it has
  bool has_failed_ = false;
  std::optional<Time> began_at_, ended_at_;
  Time now_{}, duration_{};
  bool is_busy_ = false;
};

}  // namespace skipring::features::saves
