#pragma once

#include "runtime/parts.hpp"
#include "runtime/progress.hpp"

namespace skipring::runtime {

/// A service's turn on the progress thread: it feeds submissions and frames to the protocols, and
/// winds the service down when they have ended. That thread owns it.
class Engine final : public Driven, transport::Mesh::Listener {
 public:
  explicit Engine(Parts& parts);

  /// Any thread. Whether the progress thread has nothing more to do for this service.
  bool is_done() const { return done_; }

 private:
  Turn turn(Clock::time_point now) noexcept override;
  bool has_news() const noexcept override;
  void on_frame(int process, wire::Frame frame) override;
  void on_link_error(int process, const std::string& why) override;

  template <class Step>
  void guarded(Step step) noexcept;
  void abort(Errc code, const std::string& cause);
  void take(Submission& submission);
  void refuse(Submission& submission);
  bool advance(Clock::time_point now, bool has_submissions);
  void take_growth();
  void wind_down(Clock::time_point now);
  bool has_parted() const;

  Parts& parts_;
  Gate& gate_;
  observe::Counters& counters_;
  protocol::Node& node_;
  transport::Network& network_;
  std::size_t bundled_ = 0;       // proposals and messages of features, in this turn
  Clock::time_point deadline_{};  // the node's, which only its events change
  bool winding_down_ = false;
  bool was_expecting_ = false;  // the last turn has asked to be polled for a frame
  std::atomic<bool> done_ = false;
};

}  // namespace skipring::runtime
