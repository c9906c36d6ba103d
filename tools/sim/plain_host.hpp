#pragma once

#include "protocol/node.hpp"

#include <functional>

namespace skipring::sim {

/// A Node with the least that it needs around it: judges approve, inboxes are never full, and
/// callbacks return at the next advance(). Whoever derives from it moves the frames.
class PlainHost : public protocol::LinkHost,
                  public protocol::MessageHost,
                  public protocol::ProposalHost,
                  public protocol::EndingHost,
                  public protocol::ViewHost {
 public:
  PlainHost(const protocol::Config& config, int process,
            std::span<protocol::Feature* const> features = {})
      : node(config, {*this, *this, *this, *this, *this}, process, features) {}
  virtual ~PlainHost() = default;

  void advance(protocol::Time now) {
    do {
      for (const auto& answer : std::exchange(answers_, {})) {
        if (!node.ended()) answer();
      }
      node.advance(now);
    } while (!answers_.empty());
  }

  void deliver(const protocol::Delivery& delivery) override {
    delivery.for_each([&](protocol::Bytes bytes) {
      ++messages;
      message_bytes += bytes.size();
    });
  }
  void handle(int channel, std::vector<protocol::Delivery> deliveries) override {
    answers_.emplace_back([this, channel, run = std::move(deliveries)] {
      for (const protocol::Delivery& delivery : run) deliver(delivery);
      node.handled(channel);
    });
  }
  bool inbox_full(int) override { return false; }
  void release_window(int, std::uint64_t) override {}
  bool sender_waits(int) override { return false; }
  void flushed() override {}
  void judge(const protocol::ProposalState& proposal) override {
    answers_.emplace_back([this, id = proposal.id()] { node.judged(id, true); });
  }
  void skip_judge(ProposalId) override {}
  bool report(const protocol::ProposalState& proposal) override {
    outcomes.push_back(proposal.verdict().outcome);
    return true;
  }
  void settle(const protocol::ProposalState&) override {}
  std::optional<int> awaited_inbox() override { return std::nullopt; }
  void quiet_round_ended(bool) override {}
  void quiesced() override {}
  void finished() override { has_finished = true; }
  void failed(Errc code, const std::string& what) override { failure.emplace(code, what); }
  void report_stall(const std::string&) override {}
  void enter_view(const protocol::ViewChange& change) override { layout = change.layout; }
  void pass_view(const protocol::ViewBarrier&) override {
    answers_.emplace_back([this] { node.view_passed({}); });
  }
  void prepare_resize(const View&) override {
    answers_.emplace_back([this] { node.resize_prepared(); });
  }
  void resize_ended(std::uint64_t, const std::optional<Error>&) override {}
  void spawn(int) override {
    answers_.emplace_back([this] { node.spawned({}, "this host cannot spawn"); });
  }

  protocol::Node node;
  std::size_t messages = 0;
  std::size_t message_bytes = 0;
  std::vector<Outcome> outcomes;
  std::shared_ptr<const protocol::Layout> layout;
  bool has_finished = false;
  std::optional<Error> failure;

 private:
  std::vector<std::function<void()>> answers_;
};

}  // namespace skipring::sim
