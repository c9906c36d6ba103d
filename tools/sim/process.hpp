#pragma once

#include "application.hpp"
#include "protocol/node.hpp"
#include "world.hpp"

#include <list>
#include <set>

namespace skipring::sim {

/// One process: the library's own Node, and around it what the runtime would be. Threads are chains
/// of events, each of which comes after a random delay.
class Process final : public protocol::LinkHost,
                      public protocol::MessageHost,
                      public protocol::ProposalHost,
                      public protocol::EndingHost,
                      public protocol::ViewHost {
 public:
  Process(World& world, int number);

  void start(std::shared_ptr<const protocol::Layout> layout);
  /// Runs `action` in this process after `delay`, unless it has ended by then.
  void post(Time delay, Action action);
  /// The same, at once.
  void run(const Action& action);
  /// Runs `action` after a callback's delay, but not while an on_decision blocks.
  void post_callback(Action action);
  /// Like SIGSTOP, and SIGCONT after `duration`.
  void stop(Time duration);
  void check_ending();
  std::string describe();

  // For the application and the actors.
  Application& application() { return application_; }
  const std::vector<std::unique_ptr<Actor>>& actors() const { return actors_; }
  protocol::Node& node() { return node_; }
  bool runs_view_callback() const { return view_callbacks_ > 0; }
  bool window_open(int channel) {
    return channel_of(channel).charged < config_.window_among(node_.layout()->members().size());
  }
  void charge(const protocol::Address& to, std::uint64_t charge) {
    channel_of(to.channel).charged += to.to_self ? 2 * charge : charge;
  }
  /// False if the inbox is empty.
  bool pop(int channel);
  /// The limits are lifted, or all windows have been opened.
  void forget_overflows();

  void transmit(int process, wire::Frame frame) override;
  void deliver(const protocol::Delivery& delivery) override;
  void handle(int channel, std::vector<protocol::Delivery> deliveries) override;
  bool inbox_full(int channel) override;
  void release_window(int channel, std::uint64_t charge) override;
  bool sender_waits(int channel) override { return application_.waits_to_send(channel); }
  void flushed() override { application_.flushed(); }
  void judge(const protocol::ProposalState& proposal) override;
  void skip_judge(ProposalId id) override;
  bool report(const protocol::ProposalState& proposal) override;
  void settle(const protocol::ProposalState& proposal) override;
  std::optional<int> awaited_inbox() override { return standing_.awaited_inbox; }
  void quiet_round_ended(bool mismatch) override;
  void quiesced() override;
  void finished() override;
  void failed(Errc code, const std::string& what) override;
  void report_stall(const std::string& text) override { world_.stall_reported(text); }
  void enter_view(const protocol::ViewChange& change) override;
  void pass_view(const protocol::ViewBarrier& barrier) override;
  void prepare_resize(const View& next) override;
  void resize_ended(std::uint64_t token, const std::optional<Error>& error) override;
  void spawn(int count) override;

 private:
  struct Channel {
    std::uint64_t charged = 0;                                ///< against this rank's window
    std::list<std::pair<std::uint32_t, wire::Slice>> unread;  ///< with their numbers
    std::uint64_t unread_charge = 0;
    bool closed = false;
    bool owes_drained = false;
    bool reader_due = false;
    std::map<int, std::uint64_t> overflow;  ///< by origin: what came while the inbox was full
  };
  struct Unhandled {
    protocol::Delivery delivery;
    protocol::Bytes bytes;
  };
  struct Judge {
    bool outcome_known = false;
    Action parked;  ///< the rest of a stubborn judge
  };

  void advance();
  Channel& channel_of(int channel) { return channels_[channel]; }
  bool is_full(const Channel& channel) const {
    return channel.unread_charge > world_.plan.inbox_limit_bytes;
  }
  bool limit_is_lifted() const {
    return standing_.shutting_down || standing_.quiesce_calls > standing_.quiesces_ended;
  }
  /// A sender stops once it has filled its window, so it stays below this.
  std::uint64_t most_uncredited() const {
    return config_.window_bytes + protocol::charge_of(world_.plan.largest_payload_bytes);
  }
  void wake_reader(int channel);
  void close_inbox(int channel);
  void handle_next(int channel);
  void check_backlog(const MessageLedger::Message& oldest);
  void check_open_proposals();

  bool is_doomed(const ProposalLedger::Proposal& proposal);
  void release_judge(ProposalId id);
  /// `callback` runs after those before it, and ends with end_serial().
  void queue_serial(Action callback);
  void end_serial();
  /// One that no handler may overlap.
  void queue_view_callback(Action callback);
  void on_decision(const protocol::ProposalState& shown);
  void release_blocked(ProposalLedger::Proposal& proposal);

  World& world_;
  int number_;
  Standing& standing_;
  protocol::Config config_;
  std::vector<std::unique_ptr<Actor>> actors_;
  protocol::Node node_;
  Application application_;

  bool advance_due_ = false;
  Time timer_ = protocol::never;
  std::map<int, Channel> channels_;
  std::map<int, std::list<Unhandled>> handling_;  ///< by channel: the rest of its handler's run
  std::size_t limited_from_ = 0;  ///< the first message since the limits were last lifted
  int view_callbacks_ = 0;
  std::map<ProposalId, Judge> judges_;
  std::list<Action> serial_;
  std::optional<std::uint32_t> blocked_in_;  ///< the proposal whose on_decision waits for all ranks
  std::vector<Action> held_up_;
  bool stopped_ = false;
  std::vector<Action> after_stop_;
  int spawn_calls_ = 0;
  std::optional<Error> failure_;
};

}  // namespace skipring::sim
