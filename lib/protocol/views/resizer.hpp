// From a request to resize to the moment at which the roster may end without losing anything.
//
// A request is a proposal, so every member queues the same requests in the same order, and judges
// each against the same view. For one that changes something, the members first let all open
// proposals end, then let the leavers hand over, and then deliver all messages.
#pragma once

#include "protocol/member.hpp"
#include "protocol/views/succession.hpp"

namespace skipring::protocol {

class Resizer {
 public:
  Resizer(Context& context, Member& member);

  void request(std::uint64_t token, int size, Generation cause);
  /// A request has reached its turn in the order, or has failed.
  void on_decided(const ProposalState& proposal);
  void prepared();
  /// Whether no handler may start, because hand_over is due or running.
  bool holds_handlers() const { return stage_ == Stage::clearing || preparations_ > 0; }
  /// Whether this rank has been told to close, for a resize that is still to remove it.
  bool is_leaving() const { return leaves_for_.has_value(); }
  /// Whether it can then neither leave nor go on, because all ranks that were to stay have died.
  bool is_stranded() const;

  /// Call it only while the view passed last is the current one.
  void advance();
  void on_probe(const WaveProbe& probe) { wave(probe.kind).on_probe(probe); }
  void on_reply(int from, const WaveReply& reply) { wave(reply.kind).on_reply(from, reply); }
  /// The size to change to, and how; once, when all members have paused.
  std::optional<std::pair<int, ResizePlan>> take_ready();

  /// A new roster has been adopted, with this process as a member.
  void restart();
  /// The callbacks have passed into the view of `settlement`.
  void pass(const Settlement& settlement, std::shared_ptr<const Layout> layout);
  /// The requests that remain after `settlement`, for a rank that joins with it ...
  std::vector<ResizeRequest> queue_after(const Settlement& settlement) const;
  /// ... and how that rank takes them.
  void load(const std::vector<ResizeRequest>& queue);

  /// The wave that the first request waits for, if there is one.
  std::optional<Subject> awaited() const;
  Lead follow(WaveKind kind) const;

 private:
  enum class Stage { draining, clearing, preparing, pausing, ready };

  Wave& wave(WaveKind kind) { return kind == WaveKind::drain ? drain_ : pause_; }
  void submit_first();
  void end_first(const std::optional<Error>& error);
  void review();

  Context& context_;
  Member& member_;
  Wave drain_, pause_;
  // This rank's requests that are not yet approved. Only the first is proposed: a death may fail
  // it, and a later one must not overtake its second try.
  std::list<std::pair<ResizeRequest, Generation>> own_;
  std::list<ResizeRequest> queue_;
  bool loaded_ = false;  // the queue already reflects the next settlement
  bool active_ = false;
  std::optional<int> leaves_for_;  // the size that this rank has prepared to leave for
  Stage stage_ = Stage::draining;
  std::size_t preparations_ = 0;  // that the host has yet to answer
  std::shared_ptr<const Layout> layout_;
  std::uint64_t view_epoch_ = 0;
  ResizePlan plan_;
};

}  // namespace skipring::protocol
