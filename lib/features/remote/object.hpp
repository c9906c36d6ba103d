// One Remote on one rank, from the first that is heard of it.
//
// Invariants: requests go to the handler in the order of their arrival, one run at a time, and each
// call gets one answer; so answers need no numbers. Until the object is constructed here, its
// requests count against its own limit and against nothing else.
#pragma once

#include "features/remote/credits.hpp"
#include "features/remote/termination.hpp"

#include <list>

namespace skipring::features::remote {

struct Caller {
  int rank = -1;
  int process = -1;
  bool operator==(const Caller&) const = default;
};

/// The records of one packet.
struct Requests {
  Caller caller;
  wire::Slice records;
  std::uint64_t count = 0;
  std::uint64_t charge = 0;
  Generation generation = 0;
  std::uint64_t view = 0;
};

class Object {
 public:
  /// Its functions must not call the Object.
  class Listener {
   public:
    /// Run the handler on each record, answer() each call, and then call served().
    virtual void serve(std::vector<Requests> run) = 0;
    /// Each of the `count` records ends the oldest open call to that rank.
    virtual void answered(int rank, const wire::Slice& records, std::size_t count,
                          Generation generation) = 0;
    /// All open calls to that rank end so.
    virtual void fail_calls(int rank, const Error& error, Generation generation) = 0;
    /// That much of what was sent no longer counts against the window.
    virtual void release_window(std::uint64_t charge) = 0;
    /// Whether the window holds up a caller. Only the stall report asks.
    virtual bool caller_waits() const = 0;
    /// All members are done with the object, and nothing of it is in flight.
    virtual void ended() = 0;

   protected:
    ~Listener() = default;
  };

  Object(const Context& context, ObjectId id) : context_(context), id_(id) {}

  /// The constructor. `title` is what reports call the object.
  void open(std::string title, Listener& listener);
  /// `destination` may be `everyone`, if all are posts.
  void send(int destination, Packet requests, Generation cause);
  void answer(Caller caller, Packet answers, Generation cause);
  void served();
  /// Between these two, continuations of its futures are in flight.
  void pin();
  void unpin();
  /// The destructor.
  void close();

  // For the Remotes.

  void on_message(const Head& head, const protocol::Delivery& delivery, wire::Slice records);
  void on_view(const View& view);
  /// For a rank that joins: the others have ended the object.
  void inherit_end();
  bool has_ended() const { return stage_ == Stage::ended; }
  /// Returns false if neither it nor the next three matter until the object's next event.
  bool advance();
  void start_handler(std::uint64_t view);
  bool has_handlers_before(std::uint64_t view) const;
  bool runs_handler() const { return !running_.empty(); }
  void add_stalls(std::vector<protocol::Stall>& stalls) const;
  protocol::Clue follow(int detail) const;

 private:
  enum class Stage { absent, open, closing, ended };
  struct Calls {
    std::uint64_t open = 0, answered = 0;
  };

  bool is_served() const { return stage_ == Stage::open || stage_ == Stage::closing; }
  bool is_done() const;
  void take_requests(Requests requests);
  void take_answers(int rank, const Head& head, const wire::Slice& records, Generation generation);
  void take_signal(int from, const Head& head);
  void fail_calls(int rank, Generation generation);
  void refuse(const Requests& requests);
  void lose_post(int origin);
  void end();
  std::string backlog() const;

  const Context& context_;
  ObjectId id_;
  std::string title_ = "a Remote";
  Listener* listener_ = nullptr;
  Stage stage_ = Stage::absent;
  bool ended_before_joining_ = false;
  bool has_warned_ = false;

  std::list<Requests> queue_;
  std::vector<Requests> running_;  // without their records
  std::uint64_t charge_ = 0;       // of both
  std::map<int, Calls> calls_;     // by the rank called
  int pins_ = 0;
  std::uint64_t activity_ = 0;
  Credits credits_{context_, id_};
  Termination termination_{context_, id_};
};

}  // namespace skipring::features::remote
