// The all-seeing side of a run: where each process stands, and the checks of E1 to E3.
//
// Most guarantees say that something is over by some moment. They are checked where it could break
// them: when work ends, no process may yet have been told that it had.
#pragma once

#include "agenda.hpp"
#include "plan.hpp"
#include "protocol/host.hpp"

#include <deque>
#include <sstream>

namespace skipring::sim {

template <class... Parts>
std::string text_of(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// When a piece of work was begun, as the application sees it.
struct Work {
  std::uint64_t quiesces = 0;  ///< the calls before it, or before what it responds to
  std::uint64_t quiet_rounds = 0;
};

/// What a call responds to, as the Node is told it and as the ledgers count it.
struct Cause {
  protocol::Generation generation;
  std::uint64_t quiesces;
};

enum class Fate { running, finished, failed, crashed };

struct Standing {
  Fate fate = Fate::running;
  int rank = -1;                                   ///< kept when it leaves
  std::shared_ptr<const protocol::Layout> layout;  ///< of the latest view entered
  std::uint64_t view = 0;
  std::optional<std::uint64_t> first_view, last_view;  ///< as a member
  std::optional<std::uint64_t> first_barrier;
  std::uint64_t barrier = 0;  ///< the latest view whose callbacks are queued
  bool harmed = false;        ///< by a fault
  bool excluded = false;
  bool has_left = false;
  bool may_be_paused = false;  ///< what it sends may wait for the next view
  bool has_judge = false;
  bool shutting_down = false;
  std::optional<int> leaves_for;    ///< the size of the shrink that it was told to hand over for
  bool closed = false;              ///< a resize is about to remove it
  bool shut_down_to_leave = false;  ///< it was closed by then
  std::uint64_t quiesce_calls = 0, quiesces_ended = 0, quiet_rounds = 0;
  std::optional<int> awaited_inbox;

  Cause own_cause() const { return {protocol::from_application, quiesce_calls}; }
  Work work_of(Cause cause) const { return {cause.quiesces, quiet_rounds}; }
  bool was_member_of(std::uint64_t epoch) const {
    return first_view && *first_view <= epoch && epoch <= *last_view;
  }
};

/// The furthest that any process has seen a count go.
struct Milestone {
  std::uint64_t count = 0;
  int witness = -1;

  /// True if that is further than before.
  bool reach(std::uint64_t value, int process) {
    if (value <= count) return false;
    *this = {value, process};
    return true;
  }
};

class Audit {
 public:
  Audit(const Plan& plan, const Agenda& agenda, bool trace);

  const Plan& plan() const { return plan_; }
  bool traces() const { return trace_; }
  Time now() const { return agenda_.now(); }
  Standing& of(int process) { return standings_[process]; }
  int processes() const { return static_cast<int>(standings_.size()); }
  /// Of each view that some process has entered, by epoch.
  std::vector<std::shared_ptr<const protocol::Layout>>& layouts() { return layouts_; }
  void add_process() { standings_.emplace_back(); }
  bool survived(int process) { return of(process).fate == Fate::finished && !of(process).excluded; }

  /// Something that an application could notice has happened, so the run does not hang.
  template <class... Parts>
  void note(int process, const Parts&... parts) {
    last_progress_ = now();
    if (trace_) print(process, text_of(parts...));
  }
  Time last_progress() const { return last_progress_; }

  /// A guarantee is broken, whatever happens next.
  template <class... Parts>
  [[noreturn]] void fail(int process, const Parts&... parts) const {
    throw Violation(text_of(parts..., " (process ", process, ", at ", now().count(), " ns)"));
  }
  /// A guarantee is broken if both processes survive: the others may see what never comes true.
  template <class... Parts>
  void object(int process, int witness, const Parts&... parts) {
    if (!plan_.faults) fail(process, parts...);
    objections_.push_back(
        {process, witness,
         text_of(parts..., " (process ", process, ", at ", now().count(), " ns)")});
  }

  void work_ended(int process, const Work& work, const char* what);
  void quiesced(int process);
  void quiet_round_ended(int process, bool mismatch);
  void service_ended(int process);
  void close();

 private:
  struct Objection {
    int process, witness;
    std::string text;
  };

  void print(int process, const std::string& text) const;
  std::span<const int> members_seen_by(int process);
  bool counts_for(int process, const Milestone& milestone);

  const Plan& plan_;
  const Agenda& agenda_;
  bool trace_;
  std::deque<Standing> standings_;
  std::vector<std::shared_ptr<const protocol::Layout>> layouts_;
  std::vector<Objection> objections_;
  Time last_progress_{};
  Milestone quiesces_, quiet_rounds_, endings_;
  bool last_round_mismatched_ = false;
};

}  // namespace skipring::sim
