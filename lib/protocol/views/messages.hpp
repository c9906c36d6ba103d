// What processes write to each other about who is alive, and about the next roster.
#pragma once

#include "protocol/endings/endings.hpp"
#include "protocol/streams/receiver.hpp"

namespace skipring::protocol {

enum class RosterMessage : std::uint8_t {
  ping,
  pong,
  suspicion,  ///< the processes that the writer has given up on
  prepare,
  promise,
  accept,
  accepted,  ///< the Term
  commit,
  excluded,  ///< the reader is not in the writer's roster
};

/// Paxos's ballot number. A process leads once it suspects all before it, so its index outranks.
struct Term {
  int leader = -1;  ///< an index in Layout::processes()
  std::uint64_t attempt = 0;
  SKIPRING_FIELDS(leader, attempt)
  auto operator<=>(const Term&) const = default;
};

struct ResizeRequest {
  int size = 0;
  int process = 0;  ///< that asked
  std::uint64_t token = 0;
  SKIPRING_FIELDS(size, process, token)
};

struct Prepare {
  Term term{};
  std::vector<int> suspects{};  ///< ascending; the others make up the tree
  int spawn_count = 0;          ///< start that many processes before promising
  SKIPRING_FIELDS(term, suspects, spawn_count)
};

/// How far those ranks have a stream that have some of it.
struct Reach {
  StreamId stream{};
  std::uint64_t ranks = 0;
  std::uint64_t least = 0;
  SKIPRING_FIELDS(stream, ranks, least)
};

/// Where the processes of a subtree stood when they stopped for a change of view.
struct StopReport {
  std::vector<Reach> reach{};
  std::vector<Part> parts{};  ///< of their own streams, and of the suspects'
  Rounds rounds{};
  std::vector<int> stateless{};  ///< the ranks that still wait for save_state
  bool all_ended = false;
  std::vector<int> spawned_nodes{};
  std::string spawn_failure{};
  SKIPRING_FIELDS(reach, parts, rounds, stateless, all_ended, spawned_nodes, spawn_failure)
};

/// An encoded Settlement that is put to the vote.
struct Accept {
  Term term{};
  Slice settlement{};
  SKIPRING_FIELDS(term, settlement)
};

struct Promise {
  Term term{};
  std::optional<Accept> accepted{};  ///< the latest in the subtree
  StopReport report{};
  SKIPRING_FIELDS(term, accepted, report)
};

struct Commit {
  std::uint64_t epoch = 0;  ///< of the roster that it brings
  Term term{};
  Slice settlement{};              ///< empty: the one that the reader has accepted
  std::optional<Roster> before{};  ///< for a spawned process, which has none
  SKIPRING_FIELDS(epoch, term, settlement, before)
};

/// How a roster ends. It holds all that any survivor lacks, so that whoever knows it can complete
/// the old view without the others. Of the next roster it holds only what differs.
struct Settlement {
  enum class Kind : std::uint8_t {
    deaths,
    resize,
    failed_resize,  ///< the same members go on, and the application sees no new view
    finish,         ///< the service has shut down
    doom,           ///< no process that has the members' state is left
  };

  Kind kind = Kind::deaths;
  std::uint64_t view_epoch = 0;
  std::vector<int> dead{};  ///< processes, ascending
  std::vector<int> spawned_nodes{};
  int size = 0;  ///< after a resize
  std::vector<Part> parts{};
  Rounds rounds{};
  int donor = -1;                ///< the rank that saves its state ...
  std::vector<int> stateless{};  ///< ... for these
  std::string failure{};         ///< why the resize failed
  SKIPRING_FIELDS(kind, view_epoch, dead, spawned_nodes, size, parts, rounds, donor, stateless,
                  failure)
};

/// Precedes the application's state on the state channel.
struct StateHeader {
  std::uint64_t epoch = 0;
  std::uint64_t sequence = 0;
  std::vector<ResizeRequest> resizes{};
  std::vector<Slice> features{};
  SKIPRING_FIELDS(epoch, sequence, resizes, features)
};

template <class... Contents>
Slice encode_message(RosterMessage kind, const Contents&... contents) {
  wire::Writer writer;
  writer.put(kind);
  (writer.put(contents), ...);
  return writer.finish();
}

/// Sends a message, in chunks if it is large.
void send_message(Context& context, int process, const Slice& message);
/// The message that a record of one of the message types completes, if it does.
std::optional<Slice> message_in(const wire::Record& record, const wire::Frame& frame);

}  // namespace skipring::protocol
