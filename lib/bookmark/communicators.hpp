// The communicators that this process has, and how a later job recognizes them.
#pragma once

#include "bookmark/mailbox.hpp"

#include <atomic>
#include <memory>
#include <string>
#include <unordered_map>

namespace skipring::bookmark {

/// A peer is a rank of MPI_COMM_WORLD; that communicator's size stands for all processes outside
/// it.
constexpr int no_peer = -1;

/// Whom a communicator's ranks address. Immutable, and shared between duplicates.
struct Members {
  /// Asks MPI, so the layer's lock must not be held. Null if `comm` is not valid.
  static std::shared_ptr<const Members> of(MPI_Comm comm);

  std::vector<int> peers;  ///< by rank; of the remote group, for an intercommunicator
  std::uint64_t hash = 0;
};

/// What is saved to find a communicator again.
struct Identity {
  std::uint64_t members = 0;
  std::uint64_t lineage = 0;  ///< a hash of the parent's lineage and ordinal, and of the members
  std::uint64_t ordinal = 0;  ///< how many of the same lineage the application made before
  std::string name;           ///< if not empty, it decides instead of lineage and ordinal
};

/// Guarded by the layer's lock, but for `handle` and `members`, which never change.
struct Communicator {
  /// By hash of members, how many communicators were made.
  using Offspring = std::map<std::uint64_t, std::shared_ptr<std::uint64_t>>;

  int peer(int rank) const {
    const auto index = static_cast<std::size_t>(rank);
    return index < members->peers.size() ? members->peers[index] : no_peer;
  }

  MPI_Comm handle = MPI_COMM_NULL;
  std::shared_ptr<const Members> members;
  bool own = false;       ///< Skipring's: its traffic passes untouched
  bool building = false;  ///< its MPI_Comm_idup is not complete
  bool freed = false;     ///< by the application; MPI's free waits for the last Pin to go
  std::atomic<int> pins = 0;
  Mailbox held;

  Identity identity;
  std::shared_ptr<std::uint64_t> lineage_count;
  Offspring offspring;
};

/// Keeps a communicator's handle valid after the application has freed it. A persistent receive or
/// a matched message outlives that, and the layer still needs the handle to serve it.
class Pin {
 public:
  Pin() = default;
  explicit Pin(std::shared_ptr<Communicator> comm) : comm_(std::move(comm)) { ++comm_->pins; }
  Pin(Pin&&) noexcept = default;
  Pin& operator=(Pin&& other) noexcept {
    comm_.swap(other.comm_);
    return *this;
  }
  ~Pin() {
    if (comm_) --comm_->pins;
  }

 private:
  std::shared_ptr<Communicator> comm_;
};

/// Guarded by the layer's lock. Never calls MPI.
class Communicators {
 public:
  using Table = std::unordered_map<MPI_Comm, std::shared_ptr<Communicator>>;

  /// Null if the handle is unknown.
  const std::shared_ptr<Communicator>* find(MPI_Comm handle) {
    if (recent_ == nullptr || recent_->first != handle) {
      const auto found = table_.find(handle);
      if (found == table_.end()) return nullptr;
      recent_ = &*found;
    }
    return &recent_->second;
  }
  const Table& all() const { return table_; }

  /// `parent` is MPI_COMM_NULL if there is none, or it is not known.
  const std::shared_ptr<Communicator>& add(MPI_Comm handle, std::shared_ptr<const Members> members,
                                           MPI_Comm parent);
  void remove(MPI_Comm handle);
  /// Marks a communicator as Skipring's, and numbers the others as if it had never been made.
  void make_own(Communicator& comm);

  /// Its name is left out unless it tells the communicator from all others.
  Identity identity_to_save(const Communicator& comm) const;
  bool is_match(const Communicator& comm, const Identity& saved) const;

 private:
  bool has_unique_name(const Communicator& comm) const;

  Table table_;
  const Table::value_type* recent_ = nullptr;
  Communicator::Offspring parentless_;
};

/// For error texts.
std::string to_string(const Identity& identity);

}  // namespace skipring::bookmark
