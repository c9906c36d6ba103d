// The records that frames carry within one view, and the messages of the proposal channel.
#pragma once

#include <skipring/error.hpp>

#include "protocol/proposals/state.hpp"

#include <string>

namespace skipring::protocol {

enum class RecordType : std::uint8_t {
  batch = 1,  ///< a Segment, then messages, each after its size as a u32
  chunk,      ///< a Segment, then the BodyLabel of a part of one large message
  fence,      ///< a Segment, then a Fence
  ack,
  stamp,
  approvals,
  vote,
  wave_probe,
  wave_reply,
  inquiry,
  finding,
  // From here on, records count under any roster.
  abort,
  roster,        ///< one of the membership protocol's messages
  roster_chunk,  ///< the BodyLabel of a part of a large one
};

/// A stream is what one origin sends on one channel, to everyone or to one rank.
struct StreamId {
  int origin = 0;
  int channel = 0;
  int destination = everyone;
  SKIPRING_FIELDS(origin, channel, destination)
  auto operator<=>(const StreamId&) const = default;
};

/// What all messages of a batch have in common.
struct Provenance {
  Generation generation = 0;
  bool is_echo = false;  ///< the origin's own copy of a broadcast, on its stream to itself
  SKIPRING_FIELDS(generation, is_echo)
  bool operator==(const Provenance&) const = default;
};

/// The head of each batch, chunk and fence of a stream.
struct Segment {
  StreamId stream{};
  bool wants_ack = false;
  std::uint64_t position = 0;  ///< one more than the segment before
  std::uint64_t stable = 0;    ///< up to here, every receiver has the stream
  std::uint64_t quiet_round = 0;
  Provenance provenance{};
  SKIPRING_FIELDS(stream, wants_ack, position, stable, quiet_round, provenance)
};
inline constexpr std::size_t segment_bytes = 46;

/// Keeps one origin's sends and broadcasts on a channel in order. A rank that it names delivers
/// nothing that follows it, until it has delivered the other of those two streams to that position.
using Fence = std::vector<std::pair<int, std::uint64_t>>;

/// The positions up to which a whole subtree has a stream, and has room for more.
struct Progress {
  std::uint64_t delivered = 0;
  std::uint64_t credited = 0;
  SKIPRING_FIELDS(delivered, credited)
  bool operator==(const Progress&) const = default;
};

struct Ack {
  static constexpr RecordType type = RecordType::ack;
  StreamId stream{};
  Progress progress{};
  SKIPRING_FIELDS(stream, progress)
};

/// A batch, a fence or a whole large message. Kept, it can be handed out if a process dies.
struct Part {
  StreamId stream{};
  std::uint64_t position = 0;
  RecordType type = RecordType::batch;
  Provenance provenance{};
  Slice bytes{};
  SKIPRING_FIELDS(stream, position, type, provenance, bytes)
};

/// Every rank of a subtree has stamped the origin's proposals up to `last`, none later than `time`.
struct Stamp {
  static constexpr RecordType type = RecordType::stamp;
  ProposalId last{};
  std::uint64_t time = 0;
  SKIPRING_FIELDS(last.origin, last.number, time)
};

/// A subtree approves `count` proposals in a row, without values.
struct Approvals {
  static constexpr RecordType type = RecordType::approvals;
  ProposalId first{};
  std::uint64_t count = 0;
  SKIPRING_FIELDS(first.origin, first.number, count)
};

/// Any other vote.
struct SubtreeVote {
  static constexpr RecordType type = RecordType::vote;
  ProposalId id{};
  Verdict verdict{};
  SKIPRING_FIELDS(id.origin, id.number, verdict)
};

/// Each message of the proposal channel is one of these, a proposal's number, and then:
enum class Notice : std::uint8_t {
  opening,    ///< an Opening, the key, and the payload unless that is large
  place,      ///< the place of this one, and of all before it that have none, as a u64
  approvals,  ///< how many from this one on are approved without values, as a u64
  verdict,    ///< a Verdict
};

struct Opening {
  ProposalKind kind = ProposalKind::user;
  bool is_large = false;  ///< the payload is the origin's next on the payload channel
  Generation generation = 0;
  std::uint32_t key_bytes = 0;
  SKIPRING_FIELDS(kind, is_large, generation, key_bytes)
};

enum class WaveKind : std::uint8_t { quiesce, quiet, shutdown, drain, pause };

/// Asks for a pass of a wave. Pass 0 of a round is also the news that the round before has ended.
struct WaveProbe {
  static constexpr RecordType type = RecordType::wave_probe;
  WaveKind kind{};
  std::uint64_t round = 0;
  std::uint64_t pass = 0;
  SKIPRING_FIELDS(kind, round, pass)
};

/// What the ranks of a subtree say in one pass.
struct WaveSummary {
  bool active = false;  ///< one of them did something since the pass before
  int lowest_choice = std::numeric_limits<int>::max();  ///< over those that wait for the round
  int highest_choice = std::numeric_limits<int>::min();
  SKIPRING_FIELDS(active, lowest_choice, highest_choice)
};

struct WaveReply {
  static constexpr RecordType type = RecordType::wave_reply;
  WaveKind kind{};
  std::uint64_t round = 0;
  WaveSummary summary{};
  SKIPRING_FIELDS(kind, round, summary)
};

/// Something that a rank may wait for.
struct Subject {
  enum class Kind : std::uint8_t { proposal, credit, delivery, wave, feature };
  Kind kind{};
  ProposalId proposal{};  ///< or the Query of the feature that has `stream`'s channel
  StreamId stream{};
  WaveKind wave{};
  SKIPRING_FIELDS(kind, proposal.origin, proposal.number, stream, wave)
};

/// Passed from rank to rank, towards the one that holds up its subject.
struct Inquiry {
  static constexpr RecordType type = RecordType::inquiry;
  int asker = 0;  ///< a process
  std::uint64_t number = 0;
  int hops = 0;
  Subject subject{};
  SKIPRING_FIELDS(asker, number, hops, subject)
};

struct Finding {
  static constexpr RecordType type = RecordType::finding;
  std::uint64_t number = 0;
  int hops = 0;
  bool conclusive = false;  ///< else it stands only if the next rank stays silent
  std::string text{};
  SKIPRING_FIELDS(number, hops, conclusive, text)
};

struct Abort {
  static constexpr RecordType type = RecordType::abort;
  Errc code{};
  std::string what{};
  SKIPRING_FIELDS(code, what)
};

/// One step of an inquiry: the cause, or else whom to ask next, and about what.
struct Lead {
  std::string cause{};
  int next_process = -1;
  Subject subject{};
};

}  // namespace skipring::protocol
