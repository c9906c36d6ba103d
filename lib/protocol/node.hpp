#pragma once

#include "protocol/views/views.hpp"
#include "protocol/watchdog.hpp"

namespace skipring::protocol {

/// All protocols of one process: events come in through these functions, and actions go out through
/// the hosts. It does no I/O and reads no clock. One thread owns it.
///
/// Events only note what has happened; advance() acts on them, so that their frames are shared.
class Node : private Receiver::Sink {
 public:
  /// All processes list the same kinds of `features` in the same order. They must outlive the Node.
  Node(const Config& config, Hosts hosts, int process, std::span<Feature* const> features = {});

  /// Begins with the job's first roster. A spawned process has none, and waits to be sent one.
  void start(std::shared_ptr<const Layout> layout) {
    if (layout) views_.start(std::move(layout));
  }
  /// Call it after any events, and at next_deadline().
  void advance(Time now);
  Time next_deadline() const;

  /// Throws wire::Malformed, after which the only sound step is abort().
  void receive(int process, const wire::Frame& frame);
  /// Sending to the process has failed.
  void link_failed(int process, const std::string& why);

  /// `what` is a message, as Bytes or a Slice, or a Batch of them.
  template <class What>
  void send(const Address& to, What&& what, Generation cause) {
    member_.sender.append(to, std::forward<What>(what), context_.workload.note(cause));
  }
  void flush() { member_.sender.flush(); }
  void inbox_drained(int channel) { member_.receiver.recheck(channel); }
  void handled(int channel) {
    member_.handlers.handled(channel);
    member_.receiver.recheck(channel);
  }

  /// The number that the next proposal will get.
  std::uint64_t next_number() const { return member_.voting.next_number(); }
  void propose(ProposalRequest request, Generation cause) {
    member_.voting.propose(std::move(request), cause);
  }
  void judged(ProposalId id, const Vote& vote) { member_.voting.judged(id, vote); }
  void reported(ProposalId id) { member_.voting.reported(id); }

  /// For holds and for callbacks that the protocols did not start. Touch it when a thread begins
  /// to wait in pop_until_quiet().
  Workload& workload() { return context_.workload; }
  void quiesce() { member_.endings.quiesce(); }
  void shutdown();
  /// Fails the service on every process.
  void abort(Errc code, const std::string& what);

  /// ViewHost::resize_ended() follows, with the same token.
  void resize(std::uint64_t token, int size, Generation cause) {
    views_.resizer().request(token, size, cause);
  }
  /// `saved_state` answers ViewBarrier::save_state.
  void view_passed(const Slice& saved_state) { views_.view_passed(saved_state); }
  void resize_prepared() { views_.resizer().prepared(); }
  /// The nodes of the new processes, which are numbered on from the last; none if it failed.
  void spawned(std::vector<int> nodes, const std::string& failure) {
    views_.paxos().spawned(std::move(nodes), failure);
  }

  const Config& config() const { return context_.config; }
  /// The current roster; a spawned process has none at first.
  const std::shared_ptr<const Layout>& layout() const { return context_.links.shared_layout(); }
  /// Whether EndingHost::finished() or failed() has been called.
  bool ended() const { return ended_; }
  std::size_t open_proposals() const { return member_.voting.unfinished(); }
  std::uint64_t batches_sent() const { return member_.sender.batches_sent(); }
  /// Whether nothing is left of any message or proposal.
  bool idle() const {
    return member_.sender.idle() && open_proposals() == 0 && !context_.workload.busy();
  }
  /// The trees and streams that this process keeps for origins it has heard from.
  std::size_t origins_kept() const {
    return context_.links.trees_kept() + member_.receiver.streams_kept();
  }

 private:
  void deliver(Delivery delivery) override;
  bool is_full(int channel) override;

  void read_early_frames();
  void read(int process, const wire::Frame& frame);
  void on_record(int process, const wire::Record& record, const wire::Frame& frame);
  void end(std::optional<std::string> loss);
  Lead follow(const Subject& subject) const;
  std::vector<Watchdog::Wait> waits() const;

  Context context_;
  Member member_;
  Views views_;
  Watchdog watchdog_;
  std::list<std::pair<int, wire::Frame>> early_;  // sent under a roster that is yet to come
  std::uint64_t early_since_ = 0;  // the epoch under which they were last found early
  bool ended_ = false;
};

}  // namespace skipring::protocol
