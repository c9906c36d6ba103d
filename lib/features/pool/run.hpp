// One rank's part in one run of a pool, from the root's Begin to its End.
#pragma once

#include "features/pool/recovery.hpp"
#include "features/pool/stealing.hpp"
#include "features/pool/termination.hpp"

namespace skipring::features::pool {

/// A call of run().
struct Attendance {
  int workers = 1;
  std::uint64_t roots = 0;
  std::optional<RunLabel> label{};  ///< if it is to be saved
};

class Run {
 public:
  Run(const Channel& channel, std::optional<RunLabel> label)
      : channel_(channel), label_(std::move(label)) {}
  /// For a rank that joins. The run does not wait for its call, which may lie behind others that
  /// the rest have long made.
  Run(const Channel& channel, std::optional<RunLabel> label,
      std::shared_ptr<const protocol::Layout> basis)
      : channel_(channel),
        label_(std::move(label)),
        recovery_(channel_, journal_, std::move(basis)),
        is_excused_(true) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  // The workers' side. It sends nothing: advance() has to follow.

  void attend(const Attendance& attendance);
  Crew& crew() { return crew_; }
  const Crew& crew() const { return crew_; }
  Order next(int worker, std::optional<std::int64_t> own);
  bool has_order_for_idle() const;
  void combined(std::uint64_t ticket, Result result);
  /// Ends the run with that fault on all ranks, unless another was first.
  void fail(Fault fault);

  // The protocol's side.

  /// Also for the view in which it begins.
  void enter_view();
  /// False if the message has overtaken Resume, and must be given again after it.
  bool receive(int from, message::Body& body);
  void advance(Time now);
  Time next_deadline() const;
  /// On a rank that is leaving: true once the heirs have been sent everything.
  bool hand_over(std::span<const int> heirs);

  const std::optional<RunLabel>& label() const { return label_; }
  void on_share(const Share& share) { recovery_.start(share); }
  /// None if the run is not saved, or its jobs are not yet settled in this view.
  std::optional<Excerpt> excerpt() const;

  const std::shared_ptr<const protocol::Layout>& basis() const { return recovery_.basis(); }
  protocol::Clue follow() const;

 private:
  bool is_running() const { return recovery_.is_over() && !has_handed_over_; }
  void resume();
  void receive_running(int from, message::Body& body);
  void answer_pass();

  const Channel channel_;
  const std::optional<RunLabel> label_;
  Journal journal_{channel_};
  Crew crew_{channel_, journal_};
  Recovery recovery_{channel_, journal_, nullptr};
  std::optional<Stealing> stealing_;  // these two from Resume to the end of the view
  std::optional<Termination> termination_;
  std::uint64_t roots_ = 0;
  std::optional<Fault> fault_;
  bool fault_is_known_ = false;  // to all
  bool has_handed_over_ = false;
  const bool is_excused_ = false;
};

}  // namespace skipring::features::pool
