#include "machine.hpp"

#include "plain_host.hpp"

#include <malloc.h>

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

}  // namespace

struct Machine::Rank final : PlainHost {
  Rank(Machine& owner, const protocol::Config& config, int process,
       std::span<protocol::Feature* const> features)
      : PlainHost(config, process, features), machine(owner), number(process) {}

  void transmit(int process, wire::Frame frame) override {
    machine.carry(*this, *machine.ranks_[process], std::move(frame));
  }
  void deliver(const protocol::Delivery&) override { machine.arrived(number); }
  bool report(const protocol::ProposalState&) override {
    machine.arrived(number);
    return true;
  }

  void enter_view(const protocol::ViewChange& change) override {
    if (change.view.epoch > 0) machine.arrived(number);
  }
  std::shared_ptr<const protocol::Layout> layout_for(
      std::uint64_t epoch, const std::function<protocol::Layout()>& make) override {
    auto& shared = machine.layouts_[epoch];
    if (!shared) shared = std::make_shared<const protocol::Layout>(make());
    return shared;
  }

  Machine& machine;
  bool is_dead = false, is_silent = false;
  int number;
  int hops = 0;  ///< of the frame in hand
  Time core_free{};
  Time timer = protocol::never;
  Traffic traffic;
};

Machine::Machine(Route route, int ranks, int ranks_per_node, const FeaturesOf& features_of)
    : Machine({.route = route, .has_judge = true}, ranks, 0, ranks_per_node, features_of) {}

Machine::Machine(const protocol::Config& config, int ranks, int spares, int ranks_per_node,
                 const FeaturesOf& features_of)
    : ranks_per_node_(ranks_per_node) {
  std::vector<int> node_of(ranks + spares);
  for (int rank = 0; rank < ranks + spares; ++rank) node_of[rank] = rank / ranks_per_node;
  cards_free_.resize(node_of.back() + 1);
  const auto layout =
      std::make_shared<const protocol::Layout>(protocol::Roster::first(node_of, spares), config);
  for (int rank = 0; rank < ranks + spares; ++rank) {
    const auto features = features_of ? features_of(*this, rank) : FeaturesOf::result_type();
    ranks_.push_back(std::make_unique<Rank>(*this, config, rank, features));
  }
  for (const auto& rank : ranks_) {
    rank->node.start(layout);
    advance(*rank);
  }
}

Machine::~Machine() = default;

protocol::Node& Machine::node(int rank) { return ranks_[rank]->node; }

const Machine::Traffic& Machine::traffic_of(int rank) const { return ranks_[rank]->traffic; }

void Machine::kill(int process, bool is_silent) {
  ranks_[process]->is_dead = true;
  ranks_[process]->is_silent = is_silent;
}

void Machine::post(int rank, Time delay, Action action) {
  agenda_.after(delay, [this, rank, action = std::move(action)] {
    if (ranks_[rank]->is_dead) return;
    action();
    advance(*ranks_[rank]);
  });
}

void Machine::advance(Rank& rank) {
  if (rank.is_dead) return;
  rank.advance(now());
  const Time deadline = rank.node.next_deadline();
  if (deadline >= rank.timer) return;
  rank.timer = deadline;
  agenda_.at(deadline, [this, &rank, deadline] {
    if (rank.timer != deadline) return;
    rank.timer = protocol::never;
    advance(rank);
  });
}

Machine::Cost Machine::measure(const std::function<bool()>& done) {
  cost_ = {};
  start_ = now();
  for (const auto& rank : ranks_) {
    rank->traffic = {};
    rank->hops = 0;
  }
  while (!(done && done()) && agenda_.run_next()) {
  }
  return cost_;
}

void Machine::arrived(int rank) {
  ++cost_.arrivals;
  cost_.time = now() - start_;
  cost_.depth = std::max(cost_.depth, ranks_[rank]->hops);
}

void Machine::carry(Rank& from, Rank& to, wire::Frame frame) {
  ++cost_.frames;
  cost_.most_frames_of_a_rank = std::max(cost_.most_frames_of_a_rank, ++from.traffic.frames_sent);
  const std::size_t bytes = frame.head.size() + frame.body.size();
  from.traffic.bytes_sent += bytes;
  from.core_free = std::max(from.core_free, agenda_.now()) + frame_cost;
  Time arrival = from.core_free + local_latency;
  Time work = frame_cost + time_for(bytes, copy_bytes_per_ns);
  if (from.number / ranks_per_node_ != to.number / ranks_per_node_) {
    Time& card_free = cards_free_[from.number / ranks_per_node_];
    card_free = std::max(card_free, from.core_free) + time_for(bytes, network_bytes_per_ns);
    arrival = card_free + network_latency;
    work = frame_cost;
  }

  if (to.is_dead && !to.is_silent) {
    post(from.number, arrival - now() + network_latency,
         [&from, &to] { from.node.link_failed(to.number, "it has exited"); });
  }

  Link& link = network_.link(from.number, to.number);
  Action receive = [this, &link, &from, &to, frame = std::move(frame), hops = from.hops + 1] {
    if (to.is_dead) return;
    to.hops = hops;
    ++to.traffic.frames_received;
    to.traffic.bytes_received += frame.head.size() + frame.body.size();
    to.node.receive(from.number, link.land(frame));
    advance(to);
  };
  agenda_.at(link.keep_order(arrival), [this, &to, work, receive = std::move(receive)] {
    to.core_free = std::max(to.core_free, agenda_.now()) + work;
    agenda_.at(to.core_free, receive);
  });
}

std::size_t Machine::free_ranks() {
  const std::size_t before = mallinfo2().uordblks;
  ranks_.clear();
  return before - mallinfo2().uordblks;
}

}  // namespace skipring::sim
