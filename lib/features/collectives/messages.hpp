// What the ranks of Collectives tell each other. Calls are numbered by their position in the
// program, from 0, the same on every rank.
#pragma once

#include <skipring/error.hpp>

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
  // Of recovery.
  ask,  ///< for a Status; `index` is 1 if it is to include the catalogue
  status,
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

/// What a rank can give to one that joins. None of it goes before that rank has made a call.
struct Catalogue {
  std::optional<Position> loaded_at;  ///< the first load_checkpoint()
  Label label;
  bool has_global = false;
  bool global_due = false;                             ///< a peek may bring it
  std::vector<std::pair<Position, Position>> results;  ///< half-open ranges
  std::vector<std::pair<Position, int>> locals;        ///< (Label::resume, owner)
  SKIPRING_FIELDS(loaded_at, label, has_global, global_due, results, locals)
};

struct Status {
  std::optional<Position> completed;  ///< none: the rank has joined and knows nothing yet
  Catalogue catalogue;
  SKIPRING_FIELDS(completed, catalogue)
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
  std::vector<int> members;
  Shape shape;
  /// Never waits; reliable and in order while both ranks live.
  std::function<void(int to, Slice message)> send;
};

}  // namespace skipring::features::collectives
