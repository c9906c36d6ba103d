// For the modes that measure: real Nodes on a machine whose every cost is stated in machine.cpp.
#pragma once

#include "agenda.hpp"
#include "link.hpp"
#include "protocol/node.hpp"

#include <iomanip>
#include <iostream>

namespace skipring::sim {

class Machine {
 public:
  /// A rank's features, which must outlive the Machine.
  using FeaturesOf = std::function<std::vector<protocol::Feature*>(Machine&, int rank)>;

  /// Of one rank, since the last measurement began.
  struct Traffic {
    std::uint64_t frames_sent = 0, frames_received = 0;
    std::uint64_t bytes_sent = 0, bytes_received = 0;
  };
  struct Cost {
    Time time{};  ///< until the last arrival
    std::uint64_t frames = 0;
    std::uint64_t most_frames_of_a_rank = 0;
    int depth = 0;  ///< the longest chain of frames to an arrival
    std::size_t arrivals = 0;
  };

  Machine(Route route, int ranks, int ranks_per_node, const FeaturesOf& features_of = {});
  /// The spares follow the ranks. Calls that take a rank take a process.
  Machine(const protocol::Config& config, int ranks, int spares, int ranks_per_node,
          const FeaturesOf& features_of = {});
  ~Machine();

  Time now() const { return agenda_.now(); }
  protocol::Node& node(int rank);
  /// Runs `action` on the rank after `delay`. It takes none of the progress thread's time.
  void post(int rank, Time delay, Action action);
  /// The process does nothing more. A frame that is sent to it fails, unless it has gone silent.
  void kill(int process, bool is_silent = false);
  /// Runs until `done`, which is asked after each event, or until nothing is left to happen.
  Cost measure(const std::function<bool()>& done = {});
  /// The rank has what it was due. A user's message and a decision count by themselves, and so
  /// does a later view than the first.
  void arrived(int rank);

  const Traffic& traffic_of(int rank) const;
  std::size_t links_used() const { return network_.links_used(); }
  /// Destroys the ranks, and returns how much of the heap that gave back.
  std::size_t free_ranks();

 private:
  struct Rank;

  void advance(Rank& rank);
  void carry(Rank& from, Rank& to, wire::Frame frame);

  int ranks_per_node_;
  Agenda agenda_;
  Network network_;
  std::vector<std::unique_ptr<Rank>> ranks_;
  std::vector<Time> cards_free_;
  std::map<std::uint64_t, std::shared_ptr<const protocol::Layout>> layouts_;  // by epoch
  Time start_{};
  Cost cost_;
};

template <class... Cells>
void print_row(const Cells&... cells) {
  std::cout << std::fixed << std::setprecision(1);
  ((std::cout << std::setw(13) << cells), ...) << '\n';
}

}  // namespace skipring::sim
