#pragma once

#include "protocol/node.hpp"
#include "runtime/core.hpp"
#include "runtime/growth.hpp"
#include "runtime/progress.hpp"
#include "runtime/promises.hpp"

namespace skipring::runtime {

/// One service as the progress thread sees it: it feeds submissions and frames to the protocols
/// (engine.cpp), and carries out their actions (engine_actions.cpp). That thread owns it, except
/// where a function says otherwise.
class Engine final : public Driven, protocol::Host, transport::Mesh::Listener {
 public:
  using Generation = protocol::Generation;

  Engine(detail::Core& core, Setup setup);

  // Any thread.
  bool started_as_member() const { return started_as_member_; }
  /// Whether this process has passed its first view.
  bool has_joined() const { return joined_; }
  /// Whether the progress thread has nothing more to do for this service.
  bool is_done() const { return done_; }
  MPI_Comm make_comm(const std::vector<int>& processes, std::uint64_t epoch);
  /// Once the progress thread has let go.
  void release_network();

  // For commands.
  protocol::Node& node() { return node_; }
  void flush(Promise promise, Generation cause);
  void quiesce(Promise promise);
  void resize(int size, Promise promise, Generation cause);
  void begin_hold(std::uint64_t token, Generation cause);
  void end_hold(std::uint64_t token);
  void await_quiet(const MailboxBase& mailbox, std::uint64_t arrivals, std::uint64_t round);
  void continue_with(Task task, Generation cause);
  void continuation_ended(Generation generation);
  void reported(const Decision& decision);
  void view_passed(const wire::Slice& saved_state);
  void handed_over(int next_size);

 private:
  Turn turn(Clock::time_point now) noexcept override;
  bool has_news() const noexcept override;
  void on_frame(int process, wire::Frame frame) override;
  void on_link_error(int process, const std::string& why) override;

  void transmit(int process, wire::Frame frame) override;
  void deliver(const protocol::Delivery& delivery) override;
  bool inbox_full(int channel) override;
  void release_window(int channel, std::uint64_t charge) override;
  bool sender_waits(int channel) override;
  void flushed() override;
  void judge(const protocol::Case& proposal) override;
  void skip_judge(ProposalId id) override;
  bool report(const protocol::Case& proposal) override;
  void settle(const protocol::Case& proposal) override;
  std::int64_t answer_poll(const protocol::Case& poll) override;
  void poll_ended(const protocol::Case& poll) override;
  std::optional<int> awaited_inbox() override;
  void quiet_round_ended(bool mismatch) override;
  void quiesced() override;
  void finished() override;
  void failed(Errc code, const std::string& what) override;
  void report_stall(const std::string& text) override;
  void enter_view(const protocol::ViewChange& change) override;
  void pass_view(const protocol::ViewBarrier& barrier) override;
  void prepare_resize(const View& next) override;
  void resize_ended(std::uint64_t token, const std::optional<Error>& error) override;
  void spawn(int count) override;

  template <class Step>
  void guarded(Step step) noexcept;
  void abort(Errc code, const std::string& cause);
  void take(Submission& submission);
  void refuse(Submission& submission);
  void size_windows(const protocol::Layout& layout);
  void take_growth();
  void wind_down(Clock::time_point now);
  void close_for_resize(int next_size);
  void post(Task task, bool serial);
  void resolve(const Owed& owed, detail::FutureState::Result result);
  void resolve_own(const Decision& decision);
  void publish(const Decision& decision);
  detail::FutureState::Result final_error() const;

  struct QuietWait {
    const MailboxBase* mailbox = nullptr;
    std::uint64_t arrivals = 0;
  };

  detail::Core& core_;
  Counters& counters_;
  const int process_;
  std::mutex network_in_use_;  // keeps make_comm() and release_network() apart
  std::unique_ptr<transport::Network> network_;
  std::unique_ptr<transport::Fragility> fragility_;
  Spawner spawner_;
  protocol::Node node_;
  std::shared_ptr<const protocol::Layout> layout_;

  Promises promises_;
  std::map<std::uint64_t, Generation> holds_;
  QuietWait quiet_wait_;
  Topics to_notify_ = 0;
  bool started_as_member_;
  bool handed_over_ = false;
  bool has_left_ = false;
  bool winding_down_ = false;
  // What the last turn saw, and asked the progress thread to poll for.
  bool was_pending_ = false;
  bool was_expecting_ = false;
  std::atomic<bool> joined_ = false;
  std::atomic<bool> done_ = false;
};

}  // namespace skipring::runtime
