// Invariant: an attempt ends on no rank before every rank has begun it and holds all that it needs
// to commit it. So no rank is ever more than one call ahead of another. The input is only read, so
// an attempt that a change of view cuts short can be made again, and gives the same bits.
#pragma once

#include "features/collectives/messages.hpp"

#include <map>

namespace skipring::features::collectives {

/// One call of the program. What it refers to stays valid until the call has ended.
struct Call {
  Signature signature;
  wire::Bytes input{};  ///< the values to reduce, the root's data, or the local checkpoint
  std::function<void(std::byte*, const std::byte*, const std::byte*, std::size_t)> combine{};
  bool needs_prepare = false;
  std::optional<Slice> global{};
  std::function<std::vector<std::byte>()> serialize{};
  bool combine_is_builtin = false;
};

/// One try at one call among all ranks of a view without gaps. Signatures and small data go up a
/// tree and the verdict comes down; large data goes round a ring in pieces meanwhile.
class Attempt {
 public:
  /// Sends the first messages. In a checkpoint, `locals` receives the parts that this rank holds.
  Attempt(const Place& place, Position position, const Call& call, std::map<int, Slice>* locals);

  /// Takes a message of this view and position.
  void on_message(const Message& message);
  /// Wakes the children that have not spoken, in case they are in shutdown.
  void nudge();

  bool moves_pieces() const { return pieces_made_ > 0 || !pieces_.empty(); }
  bool done() const;
  Result take_result();
  /// For the log: whom this rank waits for.
  std::string waits_for() const;

 private:
  Head head(Kind kind, std::uint64_t index = 0, int origin = 0) const;
  int parent() const { return (place_.rank - 1) / place_.shape.fan_out; }
  int next(int steps = 1) const { return (place_.rank + steps) % place_.size; }
  bool is_large(std::size_t bytes) const;

  void start_ring();
  void start_chain();
  void start_copies();
  wire::Bytes own_piece(std::uint64_t index) const;
  std::uint64_t full_bytes() const;
  void reduce_piece(const Message& message);
  void keep_piece(const Head& head, const Slice& message);

  void report_up();
  void take_verdict(const Message& verdict);
  void report_stored();
  void take_commit();

  const Place& place_;
  const Position position_;
  const Call& call_;
  std::map<int, Slice>* const locals_;

  std::vector<int> children_;
  std::map<int, Message> reports_;  ///< by child
  std::optional<Message> verdict_;
  bool nudged_ = false;

  std::uint64_t pieces_made_ = 0;  ///< the ring's pieces, or those of this rank's broadcast
  std::map<std::uint64_t, Slice> pieces_;

  std::optional<std::size_t> wards_;  ///< how many copies are due here, if the call makes any
  std::size_t children_stored_ = 0;
  bool committed_ = false;
};

}  // namespace skipring::features::collectives
