// What the ranks of Collectives tell each other. Calls are numbered by their position in the
// program, from 0, the same on every rank.
#pragma once

#include <skipring/error.hpp>

#include "protocol/roster.hpp"
#include "wire/codec.hpp"

#include <functional>

namespace skipring::features::collectives {

using Position = std::uint64_t;
using wire::Slice;

enum class Verb : std::uint8_t {
  allreduce,
  broadcast,
  load,
  checkpoint,
  local_checkpoint,
  lazy_checkpoint,
  shutdown,  ///< what a rank in shutdown answers to any call
};

/// All that must agree between the ranks of one call.
struct Signature {
  Verb verb = Verb::shutdown;
  int argument = 0;  ///< the root of a broadcast, or the copies of a local checkpoint
  std::uint64_t tag = 0;
  std::uint64_t bytes = 0;
  std::uint64_t value_bytes = 0;
  SKIPRING_FIELDS(verb, argument, tag, bytes, value_bytes)
  bool operator==(const Signature&) const = default;

  bool is_checkpoint() const { return verb >= Verb::checkpoint && verb <= Verb::lazy_checkpoint; }
};
std::string describe(const Signature& signature);

enum class Kind : std::uint8_t {
  // Of one attempt at a call.
  up,       ///< the subtree agrees; the body is its share of small data
  down,     ///< all agree; the body is the small result, `index` the number of large pieces
  dissent,  ///< up: the body says who differs
  refusal,  ///< down: the same
  partial,  ///< piece `index`, on its way round the ring to be reduced
  piece,    ///< finished piece `index`, on its way round from `origin`
  copy,     ///< the sender's local checkpoint
  stored,   ///< up: the subtree holds all its copies
  commit,   ///< down: all do
  nudge,    ///< to a child that may be in shutdown, and so would not speak first
  // Of the census.
  ask,       ///< up or down: it has begun
  status,    ///< up
  recall,    ///< from the top, for the last result
  recalled,  ///< the answer
  tidings,   ///< down
  // Of recovery.
  fetch,
  goods,
  peek,  ///< for the call at `position`, once the receiver is in it; `index` 1: with the model
  pending,
  broken,  ///< a Fault: no call can succeed any more
};

/// Starts every message, padded to a fixed size so that large bodies are written in place.
struct Head {
  Kind kind = Kind::nudge;
  std::uint64_t epoch = 0;
  Position position = 0;
  Signature signature{};
  std::uint64_t index = 0;
  int origin = 0;
  SKIPRING_FIELDS(kind, epoch, position, signature, index, origin)
};
inline constexpr std::size_t head_bytes = 64;

struct Message {
  int from = 0;
  Head head;
  Slice whole, body;
};

/// A writer that holds `head` and has room for the body.
wire::Writer open_message(const Head& head, std::size_t body_bytes = 0);
Slice make_message(const Head& head, wire::Bytes body = {});
template <wire::HasFields Body>
Slice make_message(const Head& head, const Body& body) {
  wire::Writer writer = open_message(head);
  writer.put(body);
  return writer.finish();
}
Slice body_of(const Slice& message);
/// Throws wire::Malformed.
Message read_message(int from, Slice whole);

struct Fault {
  Errc code = Errc::aborted;
  std::string text;
  SKIPRING_FIELDS(code, text)
};

/// How a call ended: the same on every rank.
struct Result {
  Signature signature;
  int size = 0;          ///< the ranks that took part
  std::string mismatch;  ///< empty if they agreed
  std::vector<Slice> pieces;
  SKIPRING_FIELDS(signature, size, mismatch, pieces)

  std::size_t weight_bytes() const;
};

/// What all ranks know about a checkpoint.
struct Label {
  std::uint64_t version = 0;
  Position resume = 0;  ///< the position of the first call after it
  int size = 0;
  int owners = 0;  ///< the ranks below this have a local part; shrinking lowers it
  int copies = 0;
  SKIPRING_FIELDS(version, resume, size, owners, copies)
};

/// Where those ranks stand that have come furthest.
struct Front {
  std::optional<Position> completed{};  ///< none: all have joined, and know nothing yet
  int rank = -1;                        ///< one of them
  std::optional<Position> loaded_at{};  ///< the first load_checkpoint()
  Label label{};
  std::optional<int> has_global{};  ///< one that has the model
  std::optional<int> global_due{};  ///< one from which a peek may bring it
  SKIPRING_FIELDS(completed, rank, loaded_at, label, has_global, global_due)
};

struct HeldResults {
  Position begin = 0, end = 0;
  int holder = 0;
  SKIPRING_FIELDS(begin, end, holder)
};

struct HeldLocal {
  Position resume = 0;  ///< of its checkpoint's Label
  int owner = 0;
  int holder = 0;
  SKIPRING_FIELDS(resume, owner, holder)
};

/// What some ranks can give to others. The lists ascend, and name one holder of each thing.
struct Catalogue {
  Front front{};
  std::vector<HeldResults> results{};
  std::vector<HeldLocal> locals{};
  SKIPRING_FIELDS(front, results, locals)
};

/// Of a subtree.
struct Status {
  Position fewest = 0;  ///< calls that one of its ranks has completed
  Catalogue catalogue;
  SKIPRING_FIELDS(fewest, catalogue)
};

/// What a census has found.
struct Tidings {
  /// Of the local parts it lists only those of the front's checkpoint that their owners lack.
  Catalogue catalogue;
  std::optional<Result> last{};  ///< for a subtree in which some rank lacks it
  SKIPRING_FIELDS(catalogue, last)
};

struct Fetch {
  std::vector<Position> results;
  Position resume = 0;
  bool global = false;
  std::vector<int> locals;
  SKIPRING_FIELDS(results, resume, global, locals)
};

struct Goods {
  std::vector<std::pair<Position, Result>> results;
  std::optional<Slice> global;
  std::vector<std::pair<int, Slice>> locals;
  bool last = false;
  SKIPRING_FIELDS(results, global, locals, last)
};

struct Pending {
  Signature signature;
  /// If the call is a checkpoint, this is the model that it is about to commit.
  std::optional<Slice> global;
  SKIPRING_FIELDS(signature, global)
};

/// How data travels. The same on all ranks.
struct Shape {
  int fan_out = 8;
  std::size_t ring_min_bytes = 64 << 10;
  std::size_t ring_min_bytes_per_rank = 4 << 10;
  std::size_t piece_bytes = (512 << 10) - head_bytes;  ///< with its head, fills a pooled buffer
};

/// Where a rank stands in one view.
struct Place {
  int rank = 0;
  int size = 0;
  std::uint64_t epoch = 0;
  std::shared_ptr<const protocol::Layout> layout;
  Shape shape;
  /// Never waits; reliable and in order while both ranks live.
  std::function<void(int to, Slice message)> send;

  /// In the tree of the members, as ranks.
  topology::Branch branch() const;
};

}  // namespace skipring::features::collectives
