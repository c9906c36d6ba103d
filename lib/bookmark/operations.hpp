// What the layer knows of the application's requests.
#pragma once

#include "bookmark/communicators.hpp"
#include "bookmark/mpi_support.hpp"

#include <optional>

namespace skipring::bookmark {

/// The result of a receive that a held message satisfied.
struct Delivery {
  int source = 0;
  int tag = 0;
  MPI_Count bytes = 0;
  int error = MPI_SUCCESS;
};

struct Operation {
  enum class Kind { send, receive, uncovered };

  /// What only some operations need, kept apart so that the others are cheap to make and drop.
  struct Extra {
    Pin pin;
    Destination destination;  ///< of a persistent receive, with `type` keeping its datatype alive
    std::unique_ptr<Datatype> type;
    /// Set while a receive that MPI never saw waits for the application to complete it. MPI is
    /// given `stand_in` to complete in its place.
    std::optional<Delivery> delivery;
    MPI_Request stand_in = MPI_REQUEST_NULL;
    std::vector<std::byte> outgoing;  ///< the data of a send that the layer has buffered
  };

  /// Whether its completion may change the counts, so that a drain has to watch it.
  bool unsettled() const {
    return active && !counted && (kind == Kind::receive || (kind == Kind::send && cancelling));
  }
  /// Whether it stops a drain.
  bool is_open() const { return kind == Kind::uncovered && (active || open_until_freed); }
  const Delivery* delivery() const {
    return extra && extra->delivery ? &*extra->delivery : nullptr;
  }

  Kind kind = Kind::send;
  bool persistent = false;
  bool active = true;
  bool counted = false;  ///< the counts already reflect how it ended
  bool cancelling = false;
  bool open_until_freed = false;         ///< uncovered: stops a drain even while inactive
  int peer = no_peer;                    ///< of a send
  Pattern pattern{};                     ///< of a receive
  const char* call = nullptr;            ///< uncovered: the function that made it
  std::shared_ptr<Communicator> comm{};  ///< of a receive, or the one that MPI_Comm_idup builds
  std::unique_ptr<Extra> extra{};
};

/// Operations by request. A thread takes an operation out while it passes the request to MPI:
/// MPI may give the handle to another thread before that call returns. Guarded by the layer's lock.
class Operations {
 public:
  using Table = std::unordered_map<MPI_Request, Operation>;
  using Node = Table::node_type;

  bool empty() const { return recent_count_ == 0 && table_.empty(); }
  const Table& all() {
    while (recent_count_ > 0) table_.insert(std::move(recent_[--recent_count_]));
    return table_;
  }

  Operation* find(MPI_Request request) {
    if (Node* node = find_recent(request)) return &node->mapped();
    if (table_.empty()) return nullptr;
    const auto found = table_.find(request);
    return found == table_.end() ? nullptr : &found->second;
  }

  Node take(MPI_Request request) {
    if (Node* node = find_recent(request)) {
      node->swap(recent_[--recent_count_]);
      return std::move(recent_[recent_count_]);
    }
    return table_.empty() ? Node() : table_.extract(request);
  }

  /// These two return false if the handle is in the table already. That is no error: MPI gives one
  /// handle to all sends and collectives that are complete from the start.
  bool add(MPI_Request request, Operation&& operation) {
    if (find(request) != nullptr) return false;
    if (spare_.empty()) return table_.emplace(request, std::move(operation)).second;
    Node& node = spare_.back();
    node.key() = request;
    node.mapped() = std::move(operation);
    store(std::move(node));
    spare_.pop_back();
    return true;
  }
  /// Leaves `node` as it was if it fails.
  bool put_back(Node& node) {
    if (find(node.key()) != nullptr) return false;
    store(std::move(node));
    return true;
  }

  /// Keeps the memory, so that steady traffic allocates nothing.
  void recycle(Node node) {
    if (spare_.size() == max_spare_nodes) return;
    node.mapped().comm.reset();
    node.mapped().extra.reset();
    spare_.push_back(std::move(node));
  }

 private:
  static constexpr std::size_t max_spare_nodes = 1024;

  Node* find_recent(MPI_Request request) {
    for (std::size_t i = 0; i < recent_count_; ++i) {
      if (recent_[i].key() == request) return &recent_[i];
    }
    return nullptr;
  }

  void store(Node node) {
    if (recent_count_ < recent_.size()) {
      recent_[recent_count_++] = std::move(node);
    } else {
      table_.insert(std::move(node));
    }
  }

  /// The first few stay out of the table, whose hashing costs more than comparing with them all.
  std::array<Node, 8> recent_;
  std::size_t recent_count_ = 0;
  Table table_;
  std::vector<Node> spare_;
};

}  // namespace skipring::bookmark
