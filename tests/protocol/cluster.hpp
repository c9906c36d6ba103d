// A few Nodes, and a network that a test moves by hand.
#pragma once

#include "../../tools/sim/link.hpp"
#include "../../tools/sim/plain_host.hpp"
#include "features/gather/gather.hpp"
#include "features/steps/polls.hpp"

#include <list>
#include <set>

namespace skipring::test {

/// A process's features, with listeners that do the least they may.
struct PlainFeatures : features::steps::Polls::Listener, features::gather::Gather::Listener {
  virtual ~PlainFeatures() = default;

  std::int64_t answer(const wire::Slice&) override { return 1; }
  void learn(const wire::Slice&, std::int64_t) override {}
  void begin_view(std::uint64_t) override {}
  void gathered(features::gather::Gather::Result result) override {
    gathers.push_back(std::move(result));
  }

  std::vector<features::gather::Gather::Result> gathers;
  features::steps::Polls polls{*this};
  features::gather::Gather gather{*this};
  const std::array<protocol::Feature*, 2> all_features{&polls, &gather};
};

class Cluster {
 public:
  struct Transit {
    int from, to;
    wire::Frame frame;
  };

  /// The process `late` is not started.
  Cluster(const protocol::Config& config, int processes, int spares = 0, int late = -1) {
    const auto layout = std::make_shared<const protocol::Layout>(
        protocol::Roster::first(std::vector<int>(processes), spares), config);
    for (int number = 0; number < processes; ++number) {
      processes_.push_back(std::make_unique<Process>(*this, config, number));
      if (number == late) continue;
      processes_.back()->node.start(layout);
      processes_.back()->advance({});
    }
  }

  struct Process final : PlainFeatures, sim::PlainHost {
    Process(Cluster& owner, const protocol::Config& config, int process)
        : PlainHost(config, process, all_features), cluster(owner), number(process) {}

    void transmit(int to, wire::Frame frame) override {
      cluster.in_transit_.push_back(
          {number, to, cluster.network_.link(number, to).land(std::move(frame))});
    }
    void deliver(const protocol::Delivery& delivery) override {
      PlainHost::deliver(delivery);
      const bool is_handled = node.config().handled_channels[delivery.channel];
      delivery.for_each([&](wire::Bytes bytes) {
        tell((is_handled ? "handles " : "receives ") +
             std::string(wire::share(delivery.bytes, bytes).text()) + " of view " +
             std::to_string(delivery.view_epoch));
      });
    }
    void handle(int channel, std::vector<protocol::Delivery> deliveries) override {
      if (!dawdles) return PlainHost::handle(channel, std::move(deliveries));
      tell("is slow to handle");
      resume = [this, channel, deliveries] {
        dawdles = false;
        PlainHost::handle(channel, deliveries);
      };
    }
    void enter_view(const protocol::ViewChange& change) override {
      PlainHost::enter_view(change);
      if (change.view.epoch > 0) tell("enters view " + std::to_string(change.view.epoch));
    }
    void pass_view(const protocol::ViewBarrier& barrier) override {
      PlainHost::pass_view(barrier);
      if (barrier.load_state) tell("runs load_state");
      if (barrier.save_state) tell("runs save_state");
      if (barrier.change.view.epoch > 0) tell("runs on_view");
    }
    void prepare_resize(const View& next) override {
      if (number > next.members.back()) node.shutdown();  // as a program does once it is closed
      PlainHost::prepare_resize(next);
    }
    void judge(const protocol::ProposalState& proposal) override {
      if (!dawdles) PlainHost::judge(proposal);
    }
    void report_stall(const std::string& text) override { tell("logs " + text); }
    void flushed() override { ++flushes; }
    void resize_ended(std::uint64_t token, const std::optional<Error>&) override {
      resizes.push_back(token);
    }

    void tell(const std::string& event) {
      cluster.transcript_ += "\n" + std::to_string(number) + " " + event;
    }

    Cluster& cluster;
    int number;
    bool dawdles = false;  ///< its judges never return, and its next handler waits for resume()
    std::function<void()> resume;
    int flushes = 0;
    std::vector<std::uint64_t> resizes;
  };

  Process& operator[](int number) { return *processes_[number]; }
  int size() const { return static_cast<int>(processes_.size()); }

  /// The oldest frame for a process that is not stopped.
  std::optional<Transit> take() {
    const auto next = std::ranges::find_if(
        in_transit_, [this](const Transit& transit) { return !stopped.contains(transit.to); });
    if (next == in_transit_.end()) return std::nullopt;
    Transit transit = std::move(*next);
    in_transit_.erase(next);
    return transit;
  }
  void deliver(const Transit& transit) {
    Process& receiver = *processes_.at(transit.to);
    receiver.node.receive(transit.from, transit.frame);
    receiver.advance(now);
  }
  /// Lets the processes that are not stopped run until `done`, or until nothing more happens.
  void run(const std::function<bool()>& done = [] { return false; }) {
    for (const auto& process : processes_) {
      if (!stopped.contains(process->number)) process->advance(now);
    }
    while (!done()) {
      const auto transit = take();
      if (!transit) return;
      deliver(*transit);
    }
  }

  /// Runs, and returns what applications have seen since the last call: a line for each event,
  /// after the number of its process.
  std::string transcript() {
    run();
    return std::exchange(transcript_, {});
  }

  std::set<int> stopped;
  protocol::Time now{};

 private:
  std::vector<std::unique_ptr<Process>> processes_;
  sim::Network network_;
  std::string transcript_;
  std::list<Transit> in_transit_;
};

}  // namespace skipring::test
