// The modes that measure: the protocols on a machine whose every cost is stated below.

#include "agenda.hpp"
#include "link.hpp"
#include "plain_host.hpp"
#include "random.hpp"
#include "sim.hpp"

#include <malloc.h>

#include <iomanip>
#include <iostream>
#include <set>

namespace skipring::sim {
namespace {

using namespace std::chrono_literals;

// Each rank's progress thread has a core of its own, and never sleeps. Frames between nodes queue
// for the one network card of the sending node.
constexpr Time frame_cost = 1us;  // of the core, to send and again to receive
constexpr Time local_latency = 300ns;
constexpr Time network_latency = 2us;
constexpr double copy_bytes_per_ns = 8;  // of the receiving core, within a node
constexpr double network_bytes_per_ns = 12.5;

Time time_for(std::size_t bytes, double bytes_per_ns) {
  return Time(static_cast<Time::rep>(static_cast<double>(bytes) / bytes_per_ns));
}

class Machine {
 public:
  struct Cost {
    Time time{};  ///< until the last rank has what it was due
    std::uint64_t frames = 0;
    std::uint64_t most_frames_of_a_rank = 0;
    int depth = 0;  ///< the longest chain of frames to a delivery
  };

  Machine(Route route, int ranks, int ranks_per_node) : ranks_per_node_(ranks_per_node) {
    protocol::Config config;
    config.route = route;
    config.has_judge = true;
    std::vector<int> node_of(ranks);
    for (int rank = 0; rank < ranks; ++rank) node_of[rank] = rank / ranks_per_node;
    cards_free_.resize(node_of.back() + 1);
    const auto layout =
        std::make_shared<const protocol::Layout>(protocol::Roster::first(node_of, 0), config);
    for (int rank = 0; rank < ranks; ++rank) {
      ranks_.push_back(std::make_unique<Rank>(*this, config, rank));
      ranks_.back()->node.start(layout);
      ranks_.back()->advance({});
    }
  }

  Cost broadcast(int origin, std::size_t bytes) {
    return measure(origin, ranks_.size() - 1, [&](protocol::Node& node) {
      node.send(protocol::everyone, 0, wire::adopt(std::vector<std::byte>(bytes)),
                protocol::from_application);
    });
  }
  Cost propose(int origin) {
    return measure(origin, ranks_.size(),
                   [](protocol::Node& node) { node.propose({}, protocol::from_application); });
  }

  std::size_t links_used() const { return network_.links_used(); }
  std::size_t most_origins_kept() const {
    std::size_t most = 0;
    for (const auto& rank : ranks_) most = std::max(most, rank->node.origins_kept());
    return most;
  }
  /// Destroys the ranks, and returns how much of the heap that gave back.
  std::size_t free_ranks() {
    const std::size_t before = mallinfo2().uordblks;
    ranks_.clear();
    return before - mallinfo2().uordblks;
  }

 private:
  struct Rank final : PlainHost {
    Rank(Machine& owner, const protocol::Config& config, int process)
        : PlainHost(config, process), machine(owner), number(process) {}

    void transmit(int process, wire::Frame frame) override {
      machine.carry(*this, *machine.ranks_[process], std::move(frame));
    }
    void deliver(const protocol::Delivery&) override { machine.arrived(*this); }
    bool report(const protocol::ProposalState&) override {
      machine.arrived(*this);
      return true;
    }

    Machine& machine;
    int number;
    int hops = 0;  ///< of the frame in hand
    Time core_free{};
    std::uint64_t frames = 0;
  };

  template <class Begin>
  Cost measure(int origin, std::size_t arrivals_due, Begin begin) {
    cost_ = {};
    arrivals_ = 0;
    for (const auto& rank : ranks_) {
      rank->core_free = start_ = agenda_.now();
      rank->frames = rank->hops = 0;
    }
    begin(ranks_[origin]->node);
    ranks_[origin]->advance(start_);
    while (agenda_.run_next()) {
    }
    if (arrivals_ != arrivals_due) throw Violation("a broadcast or a decision missed some ranks");
    return cost_;
  }

  void arrived(const Rank& rank) {
    ++arrivals_;
    cost_.time = agenda_.now() - start_;
    cost_.depth = std::max(cost_.depth, rank.hops);
  }

  void carry(Rank& from, Rank& to, wire::Frame frame) {
    ++cost_.frames;
    cost_.most_frames_of_a_rank = std::max(cost_.most_frames_of_a_rank, ++from.frames);
    const std::size_t bytes = frame.head.size() + frame.body.size();
    from.core_free = std::max(from.core_free, agenda_.now()) + frame_cost;
    Time arrival = from.core_free + local_latency;
    Time work = frame_cost + time_for(bytes, copy_bytes_per_ns);
    if (from.number / ranks_per_node_ != to.number / ranks_per_node_) {
      Time& card_free = cards_free_[from.number / ranks_per_node_];
      card_free = std::max(card_free, from.core_free) + time_for(bytes, network_bytes_per_ns);
      arrival = card_free + network_latency;
      work = frame_cost;
    }

    Link& link = network_.link(from.number, to.number);
    Action receive = [this, &link, &from, &to, frame = std::move(frame), hops = from.hops + 1] {
      to.hops = hops;
      to.node.receive(from.number, link.land(frame));
      to.advance(agenda_.now());
    };
    agenda_.at(link.keep_order(arrival), [this, &to, work, receive = std::move(receive)] {
      to.core_free = std::max(to.core_free, agenda_.now()) + work;
      agenda_.at(to.core_free, receive);
    });
  }

  int ranks_per_node_;
  Agenda agenda_;
  Network network_;
  std::vector<std::unique_ptr<Rank>> ranks_;
  std::vector<Time> cards_free_;
  Time start_{};
  Cost cost_;
  std::size_t arrivals_ = 0;
};

template <class... Cells>
void print_row(const Cells&... cells) {
  std::cout << std::fixed << std::setprecision(1);
  ((std::cout << std::setw(13) << cells), ...) << '\n';
}

std::vector<int> sizes_of(const Request& request, std::vector<int> usual) {
  return request.ranks ? std::vector{*request.ranks} : std::move(usual);
}

std::set<int> draw_origins(const Request& request, int ranks, int count) {
  Random random(request.seed);
  std::set<int> origins;
  while (std::ssize(origins) < std::min(count, ranks)) origins.insert(random.below(ranks));
  return origins;
}

void time_route(const Request& request, Route route, int ranks, int ranks_per_node) {
  Machine machine(route, ranks, ranks_per_node);
  const std::set<int> origins = draw_origins(request, ranks, 16);
  Time small{}, large{}, decision{};
  for (const int origin : origins) {
    small += machine.broadcast(origin, 64).time;
    large += machine.broadcast(origin, 1 << 20).time;
    decision += machine.propose(origin).time;
  }
  const auto mean_us = [&](Time sum) {
    return std::chrono::duration<double, std::micro>(sum).count() /
           static_cast<double>(origins.size());
  };
  print_row(ranks, (ranks - 1) / ranks_per_node + 1, topology::name_of(route), mean_us(small),
            mean_us(large), mean_us(decision));
}

}  // namespace

void run_timed(const Request& request, Totals&) {
  print_row("ranks", "nodes", "route", "64 B, us", "1 MiB, us", "decision, us");
  for (const int ranks : sizes_of(request, {2, 4, 6, 8, 12, 16, 24, 32, 64})) {
    for (const int ranks_per_node : std::set{ranks, (ranks + 1) / 2, std::min(ranks, 4), 1}) {
      for (const Route route :
           {Route::direct, Route::skip_ring, Route::binomial, Route::node_relay}) {
        const bool relays = 1 < ranks_per_node && ranks_per_node < ranks;
        if (!request.route && (route != Route::node_relay || relays)) {
          time_route(request, route, ranks, ranks_per_node);
        }
      }
      if (request.route) time_route(request, *request.route, ranks, ranks_per_node);
    }
  }
}

void run_scale(const Request& request, Totals&) {
  constexpr int ranks_per_node = 16;
  print_row("", "", "frames per", "frames per", "", "most copies", "links", "most trees", "bytes");
  print_row("ranks", "origins", "broadcast", "proposal", "depth", "of a rank", "per rank",
            "and streams", "per rank");
  for (const int ranks : sizes_of(request, {16, 256, 4096, 65536})) {
    Machine machine(request.route.value_or(Route::skip_ring), ranks, ranks_per_node);
    const std::set<int> origins = draw_origins(request, ranks, 4);
    const std::size_t kept_at_start = machine.most_origins_kept();
    Machine::Cost worst;
    std::uint64_t proposal_frames = 0;
    for (const int origin : origins) {
      const Machine::Cost cost = machine.broadcast(origin, 64);
      worst.frames = std::max(worst.frames, cost.frames);
      worst.depth = std::max(worst.depth, cost.depth);
      worst.most_frames_of_a_rank =
          std::max(worst.most_frames_of_a_rank, cost.most_frames_of_a_rank);
      proposal_frames = std::max(proposal_frames, machine.propose(origin).frames);
    }

    // The waves need one tree. Each origin adds its own, and streams for messages and proposals.
    const std::size_t kept = machine.most_origins_kept();
    if (kept_at_start > 1 || kept > 1 + 3 * origins.size()) {
      throw Violation("a rank keeps state for origins that it has never heard from");
    }
    const double links = static_cast<double>(machine.links_used()) / ranks;
    print_row(ranks, origins.size(), worst.frames, proposal_frames, worst.depth,
              worst.most_frames_of_a_rank, links, kept, machine.free_ranks() / ranks);
  }
}

}  // namespace skipring::sim
