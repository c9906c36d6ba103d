#pragma once

#include "features/best/entries.hpp"
#include "features/pool/messages.hpp"

#include <functional>

namespace skipring::features::pool {

using protocol::never;
using protocol::Time;

/// What this rank's pools have done.
struct Counts {
  std::uint64_t jobs_stolen = 0, jobs_given = 0, jobs_run_again = 0;
  std::uint64_t steal_attempts = 0, steals = 0;
};

/// This rank's place in the current view, which all its pools share.
struct Peers {
  best::Entries& offers;
  /// How long a worker may take to answer. All other periods are multiples of it.
  const Time patience;
  /// For the trace: `jobs` have moved between this rank and another.
  const std::function<void(ObjectId pool, const char* event, std::uint64_t jobs, int rank)> note;

  protocol::Port* port = nullptr;
  std::uint64_t view = 0;
  std::shared_ptr<const protocol::Layout> layout{};
  int rank = -1;
  int process = -1;
  protocol::Tree tree{};  ///< of the first member
  bool in_shutdown = false;
  bool leaving = false;  ///< a resize is about to remove this rank
  Counts counts{};
  Saver* saver = nullptr;
  std::uint64_t cut = 0;  ///< the latest in this view

  bool is_root() const { return tree.parent < 0; }
  bool survives() const { return port->config().survive_failures; }
  /// Whether accounts must be whole at all times, and keep up with the workers.
  bool secures() const { return survives() || saver != nullptr; }
};

/// Sends the messages of one run.
class Channel {
 public:
  Channel(Peers& shared, ObjectId pool, std::uint64_t run)
      : peers(shared), pool_(pool), run_(run) {}

  void send(int rank, const message::Body& body) const { send(std::span(&rank, 1), body); }
  void send(std::span<const int> ranks, const message::Body& body) const;
  /// To this rank too.
  void broadcast(const message::Body& body) const;
  void merge(const Slice& offers) const;
  void note(const char* event, std::uint64_t jobs, int rank) const;
  ShareTicket ticket() const { return {pool_, run_, peers.view}; }

  Peers& peers;

 private:
  ObjectId pool_;
  std::uint64_t run_;
};

/// The children in the tree that have yet to answer.
class Children {
 public:
  void await(const Peers& peers) { missing_ = peers.tree.children; }
  void answer(int rank);
  bool complete() const { return missing_.empty(); }
  /// Whom a wait for the root's next word depends on, before and after this rank has answered.
  int awaited(const Peers& peers, bool answered) const {
    return answered ? peers.tree.parent : complete() ? -1 : missing_.front();
  }

 private:
  std::vector<int> missing_;
};

/// Up to two of the members below `size`, to take over from a rank that leaves. They are on two
/// nodes if those members are: the leaver's copies may be the only ones off their owner's node.
std::vector<int> heirs_of(int rank, int size, const protocol::Layout& layout);

}  // namespace skipring::features::pool
