// The one way to build something on a service. A feature is a state machine without I/O, like the
// protocols: every member has one of each, and they talk on a channel of their own.
#pragma once

#include "protocol/host.hpp"

namespace skipring::protocol {

/// What a feature can do. Messages keep M1, M2, M5, V1 and V3, and no window limits them.
///
/// `cause` is the generation of what the step responds to, or `from_application`. It lets quiesce,
/// quiet rounds and shutdown wait for the step.
class Port {
 public:
  /// Copies small messages, and shares large ones. While a view is ending they wait for the next.
  virtual void send(int rank, const Slice& message, Generation cause) = 0;
  virtual void broadcast(const Slice& message, bool to_self, Generation cause) = 0;

  virtual Generation generation_of(Generation cause) const = 0;
  /// Until end_work() gets the result, this rank counts as busy.
  virtual Generation begin_work(Generation cause) = 0;
  virtual void end_work(Generation generation) = 0;

  /// -1 unless this process is a member.
  virtual int rank() const = 0;
  /// This rank's place in the tree of a member's broadcasts, as ranks.
  virtual Tree tree(int origin) = 0;

  virtual const Config& config() const = 0;
  /// Whether this rank has called a quiesce that has not ended.
  virtual bool in_quiesce() const = 0;
  /// For delivered(): stands for all sent so far. None while some of that waits for the next view.
  virtual std::optional<std::uint64_t> mark() = 0;
  virtual bool delivered(std::uint64_t mark) const = 0;

 protected:
  ~Port() = default;
};

enum class Ending {
  quiesce,         ///< one has ended
  quiet_round,     ///< one has ended
  shutdown_begun,  ///< on this rank, unless a resize is removing it; the others may go on for long
  service,         ///< in good order or not: nothing more will come, and nothing can be sent
};

/// A question about a wait whose cause lies on another rank. Its numbers are the feature's own.
struct Query {
  std::uint64_t subject = 0;
  int detail = 0;
};

/// What one rank knows about a Query: the cause, or whom to ask next, or neither if all is well.
struct Clue {
  std::string cause{};
  int next_rank = -1;
};

/// A wait of a feature, for the stall report.
struct Stall {
  std::string what;            ///< such as "all_gather()"
  std::string cause;           ///< such as "rank 3 has not called it"
  std::uint64_t progress = 0;  ///< changes whenever the wait gets on
  Query query{};               ///< for Feature::follow(), if `cause` is empty
};

/// The Node's thread makes all calls. They may throw wire::Malformed.
class Feature {
 public:
  Feature() = default;
  Feature(const Feature&) = delete;
  Feature& operator=(const Feature&) = delete;
  virtual ~Feature() = default;

  /// What the trace calls its messages.
  virtual const char* name() const = 0;

  /// Each view that this process is a member of, and the one that removes it. All survivors have
  /// had the same broadcasts by then, and none of the new view's. It waits for no callback.
  virtual void on_view(const ViewChange& change) = 0;
  virtual void on_messages(const Delivery& delivery) = 0;
  virtual void on_ending(Ending /*ending*/) {}
  /// A resize wants to bring `next`, and no rank has closed yet. It waits while this is false on
  /// any member. Once true, it must stay so for the rest of the view.
  virtual bool ready_for_resize(const View& /*next*/) { return true; }
  /// A resize is about to bring `next`, and ranks that leave have closed. What is sent in here is
  /// the last to go out in the old view. After a death it may be called again, or come to nothing.
  virtual void before_resize(const View& /*next*/) {}
  /// After any events, and at next_deadline(), while a view is running.
  virtual void advance(Time /*now*/) {}
  virtual Time next_deadline() const { return never; }
  virtual std::optional<Stall> stall() const { return std::nullopt; }
  /// Instead of stall(), for a feature that has several waits at once.
  virtual void add_stalls(std::vector<Stall>& stalls) const {
    if (auto only = stall()) stalls.push_back(std::move(*only));
  }
  virtual Clue follow(const Query& /*query*/) const { return {}; }

  // For a feature whose messages go to handlers, under H2. Views are named by View::epoch.

  /// Handlers may start now, for the messages of views up to that one, and at no other time.
  virtual void start_handlers(std::uint64_t /*view*/) {}
  /// While true, that view's callbacks wait.
  virtual bool has_handlers_before(std::uint64_t /*view*/) const { return false; }
  virtual bool runs_handler() const { return false; }

  /// If true, a rank that joins starts with load(), given what a member's save() returned just
  /// before the same on_view(). Until then it hears only of the service's end.
  virtual bool has_state() const { return false; }
  virtual Slice save() const { return {}; }
  virtual void load(const Slice& /*state*/) {}

  /// The Node calls it first.
  void attach(Port& port) { port_ = &port; }

 protected:
  Port& port() const { return *port_; }

 private:
  Port* port_ = nullptr;
};

}  // namespace skipring::protocol
